// What libFuzzer calls. scripts/fuzz builds it, and runs it in an empty folder.

#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/parsers.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char* const parser = std::getenv("OPSCOPE_FUZZED_PARSER");
  opscope::test::feed_parser(parser != nullptr ? parser : "log",
                             {reinterpret_cast<const char*>(data), size}, ".");
  return 0;
}
