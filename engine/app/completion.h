#pragma once

#include <array>
#include <string>
#include <vector>

#include "engine/app/options.h"

namespace opscope {

inline constexpr std::array output_formats{"table", "csv", "json", "gbench", "html"};

/// What a shell may put in place of the last of the `words`, which follow the program's name.
/// Empty where it is to offer files.
std::vector<std::string> completions(const CLI::App& app, std::vector<std::string> words);

}  // namespace opscope
