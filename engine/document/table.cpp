#include "engine/document/table.h"

#include <algorithm>
#include <cmath>

namespace opscope {

void Combined::add(double value, std::int64_t count) {
  const double weight = way_ == Combine::counted_sum ? static_cast<double>(count) : 1;
  total_ += way_ == Combine::geomean ? std::log(value) : weight * value;
  ++size_;
}

double Combined::value() const {
  return way_ == Combine::geomean ? std::exp(total_ / static_cast<double>(size_)) : total_;
}

std::optional<std::size_t> Table::column_of(std::string_view id) const {
  const auto found = std::ranges::find(columns, id, &Column::id);
  return found == columns.end() ? std::nullopt : std::optional(found - columns.begin());
}

void Table::remove_column(std::string_view id) {
  const auto index = static_cast<std::ptrdiff_t>(column_of(id).value());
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

}  // namespace opscope
