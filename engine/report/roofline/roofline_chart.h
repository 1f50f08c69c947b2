#pragma once

#include "engine/document/chart.h"
#include "engine/model/run.h"

namespace opscope {

/// A case that is to be a point of a roofline.
struct RoofedCase {
  std::size_t position = 0;            ///< In its run.
  std::size_t row = 0;                 ///< Of the table beside the chart.
  std::optional<std::size_t> earlier;  ///< Its position in the run that is laid under it.
  bool has_moved = false;              ///< Since then, clearly.
};

bool has_roofs(const Run& run);

/// Rate against intensity, under the run's ceilings. Each op has its marker, whose area goes with
/// the case's time. The cases of an `earlier` run are grey, with an arrow from each that has moved.
Chart roofline_chart(const Run& run, std::span<const RoofedCase> cases,
                     const Run* earlier = nullptr);

}  // namespace opscope
