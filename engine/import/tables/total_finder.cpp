#include "engine/import/tables/total_finder.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>

#include "engine/import/layer_list.h"
#include "engine/import/tables/row_layer.h"

namespace opscope::table_import {
namespace {

/// 0 if it begins with none.
double leading_integer(const std::string& cell) {
  std::int64_t number = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return static_cast<double>(number);
}

bool is_valid_layer(const Row& row, const Header& header) {
  try {
    LayerList trial;
    for (const Layer& layer : read_row(header, row).layers) {
      trial.add(layer);
    }
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

bool TotalFinder::is_total(const Row& row, const Header& header) {
  static const RE2 total(R"((?i)\**((grand |sub-?)?totals?\b.*|gesamt|summe)\**)");
  static const RE2 statistic("(?i)(sum|average|mean|geomean):?");
  const std::string& first = *std::ranges::find_if_not(row, &std::string::empty);
  const auto op =
      static_cast<std::size_t>(std::ranges::find(header.names, "op") - header.names.begin());
  const bool has_op = op < std::min(row.size(), header.names.size()) && !row[op].empty();
  // "Sum" and "mean" could also be the names of layers.
  if (header.dialect != Dialect::our_export && !has_op &&
      (RE2::FullMatch(first, total) ||
       (RE2::FullMatch(first, statistic) && (has_the_sums(row) || !is_valid_layer(row, header))))) {
    return true;
  }
  sums_.resize(std::max(sums_.size(), row.size()));
  for (std::size_t i = 0; i < row.size(); ++i) {
    sums_[i] += leading_integer(row[i]);
  }
  return false;
}

/// In nearly all of the columns that have numbers.
bool TotalFinder::has_the_sums(const Row& row) const {
  int numbers = 0;
  int sums = 0;
  for (std::size_t i = 0; i < std::min(row.size(), sums_.size()); ++i) {
    const double number = leading_integer(row[i]);
    numbers += number > 0 ? 1 : 0;
    sums += number > 0 && number == sums_[i] ? 1 : 0;
  }
  return sums > 0.9 * numbers;
}

}  // namespace opscope::table_import
