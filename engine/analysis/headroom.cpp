#include "engine/analysis/headroom.h"

#include <algorithm>

#include "engine/analysis/roofline.h"
#include "engine/analysis/shares.h"

namespace opscope {

std::optional<double> headroom_us(const Run& run, std::size_t position) {
  const Result* const result = run.timed(position);
  const std::optional<RoofPosition> roof =
      result ? roof_position(run.info, run.cases[position].problem, *result) : std::nullopt;
  return roof ? std::optional(counted_time_us(run, position) * std::max(1 - roof->share, 0.0))
              : std::nullopt;
}

Headroom find_headroom(const Run& run, std::span<const StackSum> sums,
                       std::span<const std::optional<double>> shares) {
  const std::vector<std::optional<double>> of_network =
      sums.empty() ? decltype(of_network)() : time_shares(run, sums.first(1));
  Headroom headroom;
  std::vector<double> amounts(run.cases.size());
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const bool belongs = sums.empty()
                             ? shares[i] && whole_of(run.cases[i]) == whole_of(run.cases[0])
                             : of_network[i] && run.cases[i].origin.network;
    if (belongs) {
      headroom.total_us += counted_time_us(run, i);
      amounts[i] = headroom_us(run, i).value_or(0);
    }
    if (amounts[i] > 0) {
      headroom.ranked.push_back(i);
    }
  }
  std::ranges::stable_sort(headroom.ranked, std::greater(),
                           [&](std::size_t i) { return amounts[i]; });
  return headroom;
}

}  // namespace opscope
