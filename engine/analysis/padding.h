#pragma once

#include "engine/model/run.h"

namespace opscope {

/// A case, and one that only has more channels and yet takes less time.
struct PaddingGain {
  std::size_t slow = 0;
  std::size_t padded = 0;
  double gain = 1;  ///< The first one's time over the second's.
};

/// All that the run has measured, one for each slow case, the largest gain first.
std::vector<PaddingGain> find_padding_gains(const Run& run);

}  // namespace opscope
