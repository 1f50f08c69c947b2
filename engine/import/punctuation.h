#pragma once

#include <string>
#include <string_view>

namespace opscope {

inline constexpr std::string_view quote_marks = "\"'";

/// With each of the `marks` taken out.
inline std::string without_marks(std::string_view text, std::string_view marks) {
  std::string rest(text);
  std::erase_if(rest, [&](char letter) { return marks.find(letter) != std::string_view::npos; });
  return rest;
}

}  // namespace opscope
