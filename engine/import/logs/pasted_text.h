#pragma once

#include <string>

#include "engine/import/lines.h"

// Commands as people paste them: in scripts, terminals, prose and Markdown.
namespace opscope {

/// Walks a text's lines, with each command that is continued on the next line joined into one.
class JoinedLines {
 public:
  explicit JoinedLines(std::string_view text) : lines_(text) {}

  /// Returns false at the end.
  bool next();
  /// It lasts until the next call of `next`.
  std::string_view line() const { return line_; }
  /// Of its first part.
  std::size_t number() const { return number_; }

 private:
  void append(std::string_view part);

  Lines lines_;
  std::string joined_;
  std::string with_plain_blanks_;
  std::string_view line_;
  std::size_t number_ = 0;
};

/// Takes the next word off `line`, without the punctuation and the markup around it. An option and
/// a key keep their commas, a quoted name keeps its blanks, and a comment ends the line. The word
/// may be empty.
std::string_view take_word(std::string_view& line);

/// Whether it begins as one of our keys does: with an op, a colon and a field.
bool starts_a_key(std::string_view text);

}  // namespace opscope
