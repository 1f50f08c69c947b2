#pragma once

#include "engine/analysis/network.h"

namespace opscope {

/// What the case would give back at the roofline's limit, times its count. Empty if that is not
/// known.
std::optional<double> headroom_us(const Run& run, std::size_t position);

/// What to fix first in the run's first network, or else in the cases that run like its first.
struct Headroom {
  std::vector<std::size_t> ranked;  ///< The positions that have some, the most first.
  double total_us = 0;              ///< The time of that whole.

  /// The few that are worth a closer look.
  std::span<const std::size_t> top() const {
    return std::span(ranked).first(std::min<std::size_t>(ranked.size(), 3));
  }
};

/// `shares` are the run's `time_shares`.
Headroom find_headroom(const Run& run, std::span<const StackSum> sums,
                       std::span<const std::optional<double>> shares);

}  // namespace opscope
