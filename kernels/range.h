#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace opscope {

/// The least and greatest of some values. A NaN takes no part.
struct Range {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();

  void include(float value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  float largest_magnitude() const { return std::max(std::abs(low), std::abs(high)); }
};

}  // namespace opscope
