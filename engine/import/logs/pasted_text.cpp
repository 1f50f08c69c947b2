#include "engine/import/logs/pasted_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "engine/base/names.h"
#include "engine/import/benchdnn.h"
#include "engine/import/foreign_text.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view ends_of_options = " \t`";
constexpr std::string_view ends_of_keys = " \t`|;&<>()[]\"'#";
constexpr std::string_view ends_of_words = " \t`|;&<>()[]\"'#,";

/// By a shell's backslash, the caret of Windows, or the backtick of PowerShell.
bool is_continued(std::string_view line) {
  line = trim(line);
  return line.ends_with('\\') || line.ends_with(" ^") || line.ends_with(" `");
}

/// As in "-p 1" or "--in_layout NHWC", where a long command was only wrapped.
bool starts_with_driver_flag(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t>"), line.size()));
  line = trim(line);
  const std::string_view flag = line.substr(0, line.find(' '));
  return flag.size() < line.size() &&
         (flag.starts_with("--") ? has_part(flag, "_") && !has_part(flag, "=")
                                 : flag.size() == 2 && flag[0] == '-');
}

/// As in "6 -y 5", where a terminal broke a command before or inside a number.
bool starts_with_driver_value(std::string_view line) {
  const std::size_t end = line.find_first_not_of("0123456789");
  return end > 0 && end != std::string_view::npos && line[end] == ' ' &&
         starts_with_driver_flag(line.substr(end));
}

/// The place of the quote that closes the one at `at`, or `at` if that opens no name and no value.
std::size_t end_of_quote(std::string_view word, std::size_t at) {
  constexpr std::size_t longest = 1000;
  const char quote = word[at];
  const char before = at > 0 ? word[at - 1] : ' ';
  const bool opens = (quote == '"' && (before == 'n' || before == '\\' || before == '=')) ||
                     (quote == '\'' && before == '=');
  const std::size_t length = opens ? word.substr(at + 1, longest).find(quote) : std::string::npos;
  return length == std::string::npos ? at : at + 1 + length;
}

std::size_t length_of_word(std::string_view text, std::string_view ends) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (std::isalnum(static_cast<unsigned char>(text[at])) != 0) {
      continue;
    }
    const std::size_t closing = end_of_quote(text, at);
    if (closing == at && contains(ends, text[at])) {
      return at;
    }
    at = closing;
  }
  return text.size();
}

}  // namespace

bool JoinedLines::next() {
  if (!lines_.next()) {
    return false;
  }
  number_ = lines_.number();
  line_ = lines_.line();
  // A web page's blanks may be no-break spaces.
  if (has_part(line_, "\u00A0")) {
    static const RE2 no_break_space(R"(\x{A0})");
    with_plain_blanks_ = line_;
    RE2::GlobalReplace(&with_plain_blanks_, no_break_space, " ");
    line_ = with_plain_blanks_;
  }
  const bool is_drivers = has_part(line_, "MIOpenDriver");
  if (!is_drivers && (!is_continued(line_) || trim(line_).starts_with('#'))) {
    return true;
  }
  joined_ = trim(line_);
  for (Lines ahead = lines_; ahead.next(); lines_ = ahead) {
    if (is_drivers && !is_continued(joined_) && starts_with_driver_value(ahead.line())) {
      joined_.append(std::isdigit(static_cast<unsigned char>(joined_.back())) != 0 ? "" : " ");
      joined_.append(trim(ahead.line()));
      continue;
    }
    if (!is_continued(joined_) && !(is_drivers && starts_with_driver_flag(ahead.line()))) {
      break;
    }
    if (!trim(ahead.line()).starts_with('#')) {
      append(ahead.line());
    }
  }
  static const RE2 typographic_dash(R"( [\x{2013}\x{2212}])");
  RE2::GlobalReplace(&joined_, typographic_dash, " -");
  line_ = std::string_view(joined_).substr(0, joined_.size() - (is_continued(joined_) ? 1 : 0));
  return true;
}

void JoinedLines::append(std::string_view part) {
  const bool has_mark = is_continued(joined_);
  joined_.resize(joined_.size() - (has_mark ? 1 : 0));
  const std::size_t length = joined_.find_last_not_of(blanks) + 1;
  const bool splits_a_word =
      has_mark && length == joined_.size() && trim(part).data() == part.data();
  joined_.resize(length);
  part = trim(part);
  part = part.starts_with("> ") ? trim(part.substr(1)) : part;  // A terminal's second prompt.
  // benchdnn's files break their lists anywhere.
  const bool splits_a_list = length > 0 && contains(std::string_view(",+=:"), joined_.back());
  const bool is_glued = (splits_a_word || splits_a_list) && !part.starts_with('-');
  joined_.append(is_glued || part.empty() ? "" : " ").append(part);
}

bool starts_a_key(std::string_view text) {
  constexpr std::size_t longest_names = 48;
  text = text.substr(0, longest_names);
  const std::size_t colon = text.find(':');
  return colon != std::string_view::npos && text.find('=', colon) < text.find(' ') &&
         std::ranges::count(all_operators(), text.substr(0, colon), &Operator::name) > 0;
}

std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t*"), line.size()));
  if (line.starts_with('#')) {
    return line = {};
  }
  const bool is_option = line.starts_with("--");
  const std::string_view ends = starts_a_key(line) ? ends_of_keys : ends_of_words;
  std::string_view word = line.substr(0, length_of_word(line, is_option ? ends_of_options : ends));
  // A descriptor's name may have brackets, and its count comes after them.
  if (word.size() < line.size() && contains(std::string_view("<(["), line[word.size()]) &&
      contains(word, 'n') && looks_like_benchdnn(word)) {
    word = line.substr(0, length_of_word(line, " \t`|;&"));
  }
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  // A # that follows no blank ends a prompt.
  if (word.empty() && line.starts_with('#')) {
    line.remove_prefix(1);
  }
  return word.substr(0, word.find_last_not_of(is_option ? ";)" : ".,:*?!") + 1);
}

}  // namespace opscope
