#pragma once

#include <memory>

#include "engine/report/grouping.h"
#include "engine/report/table.h"

namespace opscope {

/// How a reader has filtered, grouped, sorted and cut the cases. It holds for table and chart
/// alike.
struct Arrangement {
  std::string words;  ///< Each must be in a case's row, in any letter case.
  Grouping grouping = Grouping::none;
  std::string opened;   ///< The group whose cases are shown in place of all groups, if any.
  std::string sort_by;  ///< A column's title. Empty for the table's own order.
  bool descending = true;
  std::size_t top = 0;  ///< Only so many layers or groups. 0 for all.

  bool is_summary() const { return grouping != Grouping::none && opened.empty(); }
};

/// A table, as an arrangement leaves it.
struct Listing {
  Arrangement arrangement;
  /// The one that was given, or for a summary one with a row for each group and variant.
  std::shared_ptr<const Table> table;
  std::vector<std::size_t> order;  ///< The rows that are shown.
  /// For each case, the place in `order` of the row that has it.
  std::vector<std::optional<std::size_t>> places;
  std::vector<std::string> groups;  ///< For each case, if they are grouped.
  std::string note;                 ///< "Top 10 of 53 layers". Empty if nothing is left out.
};

/// Row i of the table is about case i.
Listing arrange(const std::shared_ptr<const Table>& table, RowCases cases,
                const Arrangement& arrangement);

/// Whether it has each of the filter's words.
bool matches(std::string_view text, const Arrangement& arrangement);

}  // namespace opscope
