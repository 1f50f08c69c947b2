#pragma once

#include <span>
#include <vector>

#include "engine/model/result.h"

namespace opscope {

/// Interpolates between neighbours. `values` must not be empty.
double quantile(std::vector<float> values, double fraction);

inline double median(std::vector<float> values) {
  return quantile(std::move(values), 0.5);
}

/// The standard error of the median, relative to it, estimated from the quartiles.
double relative_error_of_median(const std::vector<float>& values);

double geometric_mean(std::span<const double> values);

/// The factor t for which Student's distribution has `confidence` of its mass within ±t.
double student_factor(double confidence, int degrees_of_freedom);

/// Leaves the round with its median as its only sample, which is all that a run's report needs.
void keep_only_median(Round& round);

/// There must be a round, and a sample in each.
Timing summarise(std::span<const Round> rounds);

}  // namespace opscope
