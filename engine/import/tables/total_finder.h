#pragma once

#include <vector>

#include "engine/import/tables/header.h"

namespace opscope::table_import {

/// Tells the rows that sum a spreadsheet up from its layers.
class TotalFinder {
 public:
  /// Takes each row that is not empty, in turn.
  bool is_total(const Row& row, const Header& header);

 private:
  bool has_the_sums(const Row& row) const;

  std::vector<double> sums_;  ///< Of each column so far.
};

}  // namespace opscope::table_import
