#include "engine/render/terminal.h"

#include <algorithm>

#include "engine/base/text.h"

namespace opscope {
namespace {

constexpr std::size_t longest_cell = 300;
/// A wider cell pushes the rest of its own row aside, and leaves the other rows as they are.
constexpr std::size_t widest_column = 200;

std::size_t width_of(std::string_view text) {
  std::size_t characters = 0;
  for (; !text.empty(); ++characters) {
    take_character(text);
  }
  return characters;
}

}  // namespace

std::string to_text(const Table& table) {
  std::vector<std::string> lines(table.rows.size() + 1);
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    std::vector<std::string> texts{table.columns[column].title};
    for (const std::vector<Cell>& row : table.rows) {
      texts.push_back(shortened(printable(row[column].text), longest_cell));
    }
    std::size_t width = 0;
    for (const std::string& text : texts) {
      width = width_of(text) > widest_column ? width : std::max(width, width_of(text));
    }
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string padding(width - std::min(width, width_of(texts[i])), ' ');
      lines[i] += (table.columns[column].numeric ? padding + texts[i] : texts[i] + padding) + "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines) {
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string to_text(const Answer& answer) {
  constexpr std::size_t longest_line = 600;  // A layer's name may have any length.
  std::string text;
  for (const std::string& sentence : answer.findings) {
    text += shortened(printable(sentence), longest_line) + '\n';
  }
  for (const std::string& sentence : answer.advice) {
    text += "Advice: " + shortened(printable(sentence), longest_line) + '\n';
  }
  return text;
}

std::string to_text(const Section& section) {
  return (section.above.empty() ? "" : '\n' + section.above) +
         (section.table ? '\n' + to_text(*section.table) : "") + section.below;
}

}  // namespace opscope
