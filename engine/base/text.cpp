#include "engine/base/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "engine/base/errors.h"

namespace opscope {
namespace {

/// Controls, what turns the direction of writing or ends a line, and what XML forbids.
bool steers(utf8proc_int32_t letter) {
  const utf8proc_property_t* const property = utf8proc_get_property(letter);
  constexpr std::array categories{UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_ZL, UTF8PROC_CATEGORY_ZP};
  constexpr std::array directions{
      UTF8PROC_BIDI_CLASS_LRE, UTF8PROC_BIDI_CLASS_LRO, UTF8PROC_BIDI_CLASS_RLE,
      UTF8PROC_BIDI_CLASS_RLO, UTF8PROC_BIDI_CLASS_PDF, UTF8PROC_BIDI_CLASS_LRI,
      UTF8PROC_BIDI_CLASS_RLI, UTF8PROC_BIDI_CLASS_FSI, UTF8PROC_BIDI_CLASS_PDI};
  return std::ranges::count(categories, property->category) > 0 ||
         std::ranges::count(directions, property->bidi_class) > 0 || letter == 0xFFFE ||
         letter == 0xFFFF;
}

std::string without_controls(std::string_view text, std::string_view kept) {
  std::string clean;
  clean.reserve(text.size());
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (code < 0) {
      clean += "\uFFFD";
    } else {
      clean += steers(code) && kept.find(bytes) == std::string_view::npos ? " " : bytes;
    }
  }
  return clean;
}

}  // namespace

Character take_character(std::string_view& text) {
  utf8proc_int32_t code = -1;
  const utf8proc_ssize_t length = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const std::string_view bytes = text.substr(0, std::max<utf8proc_ssize_t>(length, 1));
  text.remove_prefix(bytes.size());
  return {bytes, code};
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    if (const std::string_view piece = trim(text.substr(begin, end - begin)); !piece.empty()) {
      pieces.emplace_back(piece);
    }
    begin = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 160;
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./@%").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return word + '\'';
}

std::string printable(std::string text) {
  text = without_controls(text, "");
  return text;
}

std::string printable_lines(std::string_view text) {
  return without_controls(text, "\t\r\n");
}

std::string shortened(std::string_view text, std::size_t characters) {
  std::string_view rest = text;
  for (std::size_t seen = 1; seen < characters && !rest.empty(); ++seen) {
    take_character(rest);
  }
  const std::string_view kept = text.substr(0, text.size() - rest.size());
  take_character(rest);
  return rest.empty() ? std::string(text) : std::string(kept) + "…";
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3;
  }
  return hash;
}

std::int64_t parse_integer(std::string_view text, std::string_view what, std::int64_t low,
                           std::int64_t high) {
  std::int64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.begin(), end, value);
  if (error != std::errc() || stop != end || value < low || value > high) {
    throw InputError(fmt::format("{} must be a whole number from {} to {}, not {}", what, low, high,
                                 in_quotes(text)));
  }
  return value;
}

}  // namespace opscope
