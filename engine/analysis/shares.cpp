#include "engine/analysis/shares.h"

#include <fmt/format.h>

namespace opscope {
namespace {

using Shares = std::vector<std::optional<double>>;

void add_shares_of(const Run& run, const StackSum& sum, Shares& shares) {
  const double total_us = sum.totals[sum.whole()]->timing.median_us;
  for (const NetworkLayer& layer : sum.layers) {
    for (const std::optional<std::size_t>& best : layer.best) {
      // A layer that stays in floats is in several sums. That of its own dtype counts.
      if (best && (!shares[*best] || run.cases[*best].problem.types.input == sum.element_type)) {
        shares[*best] = counted_time_us(run, *best) / total_us;
      }
    }
  }
}

}  // namespace

std::string whole_of(const Case& one) {
  if (one.origin.network || !one.origin.swept.empty()) {
    return "";
  }
  return fmt::format("{} {} {} {} {}", one.preset, one.problem.dtype_label(),
                     name_of(one.problem.layout), one.impl, one.variant.key());
}

double counted_time_us(const Run& run, std::size_t position) {
  const Result* const result = run.timed(position);
  return result == nullptr
             ? 0
             : static_cast<double>(run.cases[position].count) * result->timing->median_us;
}

Shares time_shares(const Run& run, std::span<const StackSum> sums) {
  Shares shares(run.cases.size());
  for (const StackSum& sum : sums) {
    add_shares_of(run, sum, shares);
  }
  std::map<std::string, std::vector<std::size_t>> wholes;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    if (const std::string whole = whole_of(run.cases[position]);
        !whole.empty() && run.timed(position) != nullptr) {
      wholes[whole].push_back(position);
    }
  }
  for (const auto& [whole, positions] : wholes) {
    double total_us = 0;
    for (const std::size_t position : positions) {
      total_us += counted_time_us(run, position);
    }
    for (const std::size_t position : positions) {
      if (positions.size() > 1) {
        shares[position] = counted_time_us(run, position) / total_us;
      }
    }
  }
  return shares;
}

std::optional<std::size_t> costliest_case(const Run& run, std::span<const StackSum> sums) {
  // Of a network, only what it would run counts, and not a slower implementation.
  const Shares shares = sums.empty() ? Shares() : time_shares(run, sums.first(1));
  std::optional<std::size_t> costliest;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    if (run.timed(position) != nullptr && (sums.empty() || shares[position]) &&
        (!costliest || counted_time_us(run, position) > counted_time_us(run, *costliest))) {
      costliest = position;
    }
  }
  return costliest;
}

}  // namespace opscope
