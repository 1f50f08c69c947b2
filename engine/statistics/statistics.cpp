#include "engine/statistics/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace opscope {

double quantile(std::vector<float> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(double{values[below]}, double{values[above]},
                   position - static_cast<double>(below));
}

double relative_error_of_median(const std::vector<float>& values) {
  // For normal noise, σ is IQR / 1.349, and the median's standard error is 1.253 σ / √n.
  const double sigma = (quantile(values, 0.75) - quantile(values, 0.25)) / 1.349;
  return 1.253 * sigma / std::sqrt(static_cast<double>(values.size())) / median(values);
}

double geometric_mean(std::span<const double> values) {
  double logs = 0;
  for (const double value : values) {
    logs += std::log(value);
  }
  return std::exp(logs / static_cast<double>(values.size()));
}

double student_factor(double confidence, int degrees_of_freedom) {
  return boost::math::quantile(boost::math::students_t(degrees_of_freedom), (1 + confidence) / 2);
}

void keep_only_median(Round& round) {
  if (!round.times_us.empty()) {
    round.times_us = std::vector{static_cast<float>(median(round.times_us))};
  }
  round.probes_us = std::vector<float>();
  round.waits_us = std::vector<float>();
}

Timing summarise(std::span<const Round> rounds) {
  std::vector<float> times;
  std::vector<float> paced;
  std::vector<double> bounds;
  for (const Round& round : rounds) {
    times.insert(times.end(), round.times_us.begin(), round.times_us.end());
    for (std::size_t i = 0; i < round.probes_us.size(); ++i) {
      paced.push_back(round.times_us[i] / round.probes_us[i]);
    }
    bounds.push_back(median(round.times_us));
  }
  if (rounds.size() == 1) {
    bounds = {quantile(times, 0.25), quantile(times, 0.75)};
  }
  const double middle = median(times);
  bounds.push_back(middle);
  return {middle, std::ranges::min(bounds), std::ranges::max(bounds),
          paced.empty() ? std::nullopt : std::optional(median(paced)), std::ssize(times)};
}

}  // namespace opscope
