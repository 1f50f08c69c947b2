#pragma once

#include <span>
#include <vector>

namespace opscope {

/// Where a series of times moves to another level, and stays there.
struct Step {
  std::size_t first = 0;  ///< The first time of the new level.
  double ratio = 1;       ///< Its median over that of the level before.
};

/// Fits levels of at least two times each, as few as the noise between neighbours allows. A lone
/// outlier is no step, and neither is a change of under 3%.
std::vector<Step> find_steps(std::span<const double> times);

}  // namespace opscope
