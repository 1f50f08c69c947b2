#include "engine/statistics/steps.h"

#include <algorithm>
#include <cmath>

#include "engine/statistics/statistics.h"

namespace opscope {
namespace {

constexpr std::size_t shortest_level = 2;

/// From 0 to the count: the levels with the least sum of squared distances, plus `penalty` for
/// each.
std::vector<std::size_t> level_bounds(const std::vector<float>& values, double penalty) {
  std::vector<double> sums{0};
  for (const float value : values) {
    sums.push_back(sums.back() + value - values[0]);
  }
  // The sum of the values' squares is the same for all choices, and is left out.
  std::vector<double> costs(sums.size(), INFINITY);
  std::vector<std::size_t> starts(sums.size());
  costs[0] = 0;
  for (std::size_t end = shortest_level; end < sums.size(); ++end) {
    for (std::size_t start = 0; start + shortest_level <= end; ++start) {
      const double sum = sums[end] - sums[start];
      if (const double cost = costs[start] + penalty - sum * sum / static_cast<double>(end - start);
          cost < costs[end]) {
        costs[end] = cost;
        starts[end] = start;
      }
    }
  }
  std::vector<std::size_t> bounds{values.size()};
  while (bounds.front() > 0) {
    bounds.insert(bounds.begin(), starts[bounds.front()]);
  }
  return bounds;
}

}  // namespace

std::vector<Step> find_steps(std::span<const double> times) {
  constexpr double least_noise = 0.01;
  constexpr double least_step = 0.03;
  if (times.size() < 2 * shortest_level) {
    return {};
  }
  std::vector<float> logs(times.size());
  std::ranges::transform(times, logs.begin(),
                         [](double us) { return static_cast<float>(std::log(us)); });
  std::vector<float> moves;
  std::vector<float> smooth = logs;
  for (std::size_t i = 1; i < logs.size(); ++i) {
    moves.push_back(std::abs(logs[i] - logs[i - 1]));
  }
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const std::size_t middle = std::clamp<std::size_t>(i, 1, logs.size() - 2);
    smooth[i] = static_cast<float>(median({logs[middle - 1], logs[middle], logs[middle + 1]}));
  }
  // For normal noise, the median distance between two draws is 0.95 standard deviations.
  const double noise = std::max(median(moves) / 0.95, least_noise);
  const std::vector<std::size_t> bounds =
      level_bounds(smooth, 8 * noise * noise * std::log(static_cast<double>(times.size()) + 8));
  const auto level = [&](std::size_t i) {
    return median({logs.data() + bounds[i], logs.data() + bounds[i + 1]});
  };
  std::vector<Step> steps;
  for (std::size_t i = 1; i + 1 < bounds.size(); ++i) {
    if (const double change = level(i) - level(i - 1); std::abs(change) >= std::log1p(least_step)) {
      steps.push_back({bounds[i], std::exp(change)});
    }
  }
  return steps;
}

}  // namespace opscope
