#include "engine/render/drawing/text_width.h"

#include <array>

#include "engine/base/text.h"

namespace opscope {
namespace {

/// From the space to the tilde, in hundredths of the font's size, rounded up.
constexpr std::array<unsigned char, 95> ascii_widths{
    32, 41, 46, 84, 64, 96, 78, 28, 40,  40, 50, 84, 32, 37, 32, 34, 64, 64, 64, 64, 64, 64, 64, 64,
    64, 64, 34, 34, 84, 84, 84, 54, 100, 69, 69, 70, 77, 64, 58, 78, 76, 30, 30, 66, 56, 87, 75, 79,
    61, 79, 70, 64, 62, 74, 69, 99, 69,  62, 69, 40, 34, 40, 84, 50, 50, 62, 64, 55, 64, 62, 36, 64,
    64, 28, 28, 58, 28, 98, 64, 62, 64,  64, 42, 53, 40, 64, 60, 82, 60, 60, 53, 64, 34, 64, 84};

/// Those from U+0800 on may be ideographs.
int width_of_character(int code) {
  if (code >= ' ' && code <= '~') {
    return ascii_widths[code - ' '];
  }
  return code >= 0x800 ? 100 : 84;
}

}  // namespace

double text_width(std::string_view text, double size, bool is_bold) {
  double hundredths = 0;
  while (!text.empty()) {
    hundredths += width_of_character(take_character(text).code);
  }
  return hundredths / 100 * size * (is_bold ? 1.15 : 1);
}

std::string elided(std::string_view text, double room, double size, bool is_bold) {
  if (text_width(text, size, is_bold) <= room) {
    return std::string(text);
  }
  const double half = (room - text_width("…", size, is_bold)) / 2;
  std::string head;
  std::string tail;
  double used = 0;
  for (double left = text_width(text, size, is_bold); !text.empty();) {
    const std::string_view character = take_character(text).bytes;
    const double width = text_width(character, size, is_bold);
    used += width;
    head += used <= half ? character : "";
    tail += used > half && left <= half ? character : "";
    left -= width;
  }
  return head + "…" + tail;
}

std::vector<std::string> wrapped(std::string_view text, double room, double size, bool is_bold,
                                 std::size_t most_lines) {
  std::vector<std::string> lines;
  for (const std::string& word : split(text, ' ')) {
    if (lines.empty() || (lines.size() < most_lines &&
                          text_width(lines.back() + ' ' + word, size, is_bold) > room)) {
      lines.push_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  for (std::string& line : lines) {
    line = elided(line, room, size, is_bold);
  }
  return lines;
}

}  // namespace opscope
