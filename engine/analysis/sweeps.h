#pragma once

#include "engine/model/run.h"

namespace opscope {

struct SweptAxis {
  std::string name;
  std::vector<std::int64_t> values;  ///< Ascending.
};

/// Those that have an order, the one with the most values first.
std::vector<SweptAxis> swept_axes(const Run& run);

/// The cases that differ only along some axes.
struct SweptSeries {
  std::string name;  ///< What tells it from the others. Empty if there are none.
  std::vector<std::size_t> positions;
};

/// In the run's order. Cases that are not on all of the axes are in none.
std::vector<SweptSeries> series_along(const Run& run, const std::vector<std::string>& axes);

/// Bytes or operations per second, whichever says more of some cases.
struct RateUnit {
  std::string_view name;
  double (*of)(const Problem& problem, double us);
};

RateUnit rate_unit_for(const Run& run, std::span<const std::size_t> positions);

/// A case, and one that only has more channels and yet takes less time.
struct PaddingGain {
  std::size_t slow = 0;
  std::size_t padded = 0;
  double gain = 1;  ///< The first one's time over the second's.
};

/// All that the run has measured, one for each slow case, the largest gain first.
std::vector<PaddingGain> find_padding_gains(const Run& run);

}  // namespace opscope
