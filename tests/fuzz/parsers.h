#pragma once

#include <array>
#include <filesystem>
#include <string_view>

namespace opscope::test {

/// Each has a folder of inputs in tests/data/fuzz.
inline constexpr std::array<std::string_view, 8> fuzzed_parsers{"gguf", "log",  "table",  "key",
                                                                "json", "onnx", "worker", "server"};

/// Returns whether the parser took the bytes. It throws only if the parser has failed in a way that
/// its callers do not expect. `scratch` is a folder for a parser that reads files.
bool feed_parser(std::string_view parser, std::string_view bytes,
                 const std::filesystem::path& scratch);

}  // namespace opscope::test
