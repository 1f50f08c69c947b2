#pragma once

// For reading what other tools and people have written.

#include <algorithm>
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

inline bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool has_any_part(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has_part(text, part); });
}

}  // namespace opscope
