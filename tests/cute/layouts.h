#pragma once

#include <map>
#include <string>
#include <vector>

namespace opscope::emulation {

/// For each lane, where each of its values lies.
using LaneTable = std::vector<std::vector<int>>;

/// Which elements of an `mma`'s matrices a lane holds. Each matrix is counted column by column: the
/// left one is rows by terms, the right one columns by terms, and the sums rows by columns.
struct MmaLayout {
  LaneTable left;
  LaneTable right;
  LaneTable sums;
};

struct CuteLayouts {
  std::map<std::string, MmaLayout> products;  ///< By shape, such as "m16n8k32".
  /// Which of the 32 rows' 16-bit elements a lane gets from `ldmatrix`.
  LaneTable loaded;
  LaneTable loaded_transposed;
};

/// Evaluated from NVIDIA's CuTe. Empty if the build did not have it.
CuteLayouts cute_layouts();

}  // namespace opscope::emulation
