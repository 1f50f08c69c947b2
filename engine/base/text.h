#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

struct Character {
  std::string_view bytes;
  int code = -1;  ///< Negative for a byte that is no UTF-8.
};
/// Removes the first from `text`.
Character take_character(std::string_view& text);

std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

std::string to_lower(std::string_view text);

/// The trimmed, non-empty pieces between separators.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

/// `text` in quotes for a message, cut short if it is long.
std::string in_quotes(std::string_view text);

/// As one word for a POSIX shell: in single quotes, unless it needs none.
std::string shell_word(std::string_view text);

/// As valid UTF-8 without control characters, so that a user's text cannot steer a terminal or
/// break a document.
std::string printable(std::string text);

/// The same, but with its tabs and line ends.
std::string printable_lines(std::string_view text);

/// At most `characters` long. What is too long ends in an ellipsis.
std::string shortened(std::string_view text, std::size_t characters);

/// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

/// FNV-1a: the same on every machine and in every release.
std::uint64_t stable_hash(std::string_view text);

/// Throws an InputError that names `what` unless `text` is a whole number in [low, high].
std::int64_t parse_integer(std::string_view text, std::string_view what, std::int64_t low,
                           std::int64_t high);

}  // namespace opscope
