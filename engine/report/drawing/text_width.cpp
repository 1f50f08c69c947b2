#include "engine/report/drawing/text_width.h"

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

bool continues_a_character(unsigned char byte) {
  return (byte & 0xC0U) == 0x80U;
}

/// A character beyond ASCII counts at its first byte. Those of three bytes may be ideographs.
int width_of_byte(unsigned char byte) {
  if (byte >= ' ' && byte <= '~') {
    return ascii_widths[byte - ' '];
  }
  if (continues_a_character(byte)) {
    return 0;
  }
  return byte < 0xE0U ? 84 : 100;
}

}  // namespace

double text_width(std::string_view text, double size, bool is_bold) {
  double hundredths = 0;
  for (const unsigned char byte : text) {
    hundredths += width_of_byte(byte);
  }
  return hundredths / 100 * size * (is_bold ? 1.15 : 1);
}

std::string elided(std::string_view text, double room, double size, bool is_bold) {
  if (text_width(text, size, is_bold) <= room) {
    return std::string(text);
  }
  const double half = (room - text_width("…", size, is_bold)) / 2;
  const auto width_at = [&](std::size_t i) { return text_width(text.substr(i, 1), size, is_bold); };
  std::size_t head = 0;
  for (double used = 0; head < text.size() && used + width_at(head) <= half; ++head) {
    used += width_at(head);
  }
  std::size_t tail = text.size();
  for (double used = 0; tail > head && used + width_at(tail - 1) <= half; --tail) {
    used += width_at(tail - 1);
  }
  while (tail < text.size() && continues_a_character(text[tail])) {
    ++tail;
  }
  return std::string(text.substr(0, head)).append("…").append(text.substr(tail));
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
