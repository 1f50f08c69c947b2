#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/run.h"

namespace opscope {

/// convnet-benchmarks' names. Backward is the sum of the two gradients.
inline constexpr std::array<std::string_view, 4> pass_names{"forward", "gradInput", "gradWeight",
                                                            "backward"};

struct PassTime {
  std::optional<Timing> timing;         ///< Empty unless every part of it is valid.
  std::optional<std::size_t> position;  ///< If it is one case of the run.
  bool inexact = false;
  bool disturbed = false;
};

/// One variant of the run, or one published series.
struct PassSeries {
  std::string name;
  bool published = false;
  /// For each layer, then for their total, weighted by `count`.
  std::vector<std::array<PassTime, pass_names.size()>> rows;
};

struct Passes {
  std::vector<std::string> rows;  ///< The layers' names, then "total".
  std::vector<PassSeries> series;
};

/// The layers that the run has in all three passes of a convolution, if there are any. A preset's
/// published timings are added if all of those layers are its own, unchanged.
std::optional<Passes> find_passes(const Run& run);

}  // namespace opscope
