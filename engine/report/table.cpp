#include "engine/report/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"

namespace opscope {
namespace {

constexpr std::size_t longest_cell = 300;
/// A wider cell pushes the rest of its own row aside, and leaves the other rows as they are.
constexpr std::size_t widest_column = 200;

/// Characters, not bytes: UTF-8's continuation bytes do not count.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace

void Combined::add(double value, std::int64_t count) {
  const double weight = way_ == Combine::counted_sum ? static_cast<double>(count) : 1;
  total_ += way_ == Combine::geomean ? std::log(value) : weight * value;
  ++size_;
}

double Combined::value() const {
  return way_ == Combine::geomean ? std::exp(total_ / static_cast<double>(size_)) : total_;
}

std::optional<std::size_t> Table::column_of(std::string_view title) const {
  const auto found = std::ranges::find(columns, title, &Column::title);
  return found == columns.end() ? std::nullopt : std::optional(found - columns.begin());
}

void Table::remove_column(std::string_view title) {
  const auto index = static_cast<std::ptrdiff_t>(column_of(title).value());
  columns.erase(columns.begin() + index);
  for (std::vector<Cell>& row : rows) {
    row.erase(row.begin() + index);
  }
}

void Table::sort(std::vector<std::size_t>& order, std::size_t column, bool descending) const {
  std::ranges::stable_sort(order, [&](std::size_t first, std::size_t second) {
    const Cell& a = rows[first][column];
    const Cell& b = rows[second][column];
    if (!columns[column].numeric) {
      return descending ? b.text < a.text : a.text < b.text;
    }
    if (!a.number || !b.number) {
      return a.number.has_value();
    }
    return descending ? b.number < a.number : a.number < b.number;
  });
}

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

}  // namespace opscope
