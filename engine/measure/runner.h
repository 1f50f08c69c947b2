#pragma once

#include <functional>
#include <span>
#include <stop_token>

#include "engine/backends/device.h"
#include "engine/model/result.h"
#include "engine/model/set_up/settings.h"

namespace opscope {

struct Progress {
  double fraction = 0;  ///< Of the estimated work.
  double seconds_left = 0;
  std::size_t position = 0;  ///< The case about to be sampled.
  int round = 0;             ///< From 1.
};

/// Called on the measuring thread, between rounds and so outside any timing.
struct RunObserver {
  /// Once per round: each call replaces the earlier result of the case at `position`.
  std::function<void(std::size_t position, const Result&)> on_result = [](auto, const auto&) {};
  std::function<void(const Progress&)> on_progress = [](const auto&) {};
};

/// Checks and times the cases. Returns false if `stop` cut it short.
///
/// As many cases as fit in the memory budget are prepared and kept, and then visited in rounds, so
/// that each is sampled at moments spread over the run. Cases of one op and shape, which get
/// compared with each other, are kept together and take turns. Identical cases are measured once.
bool measure_cases(Device& device, std::span<const Case> cases, const RunSettings& settings,
                   const RunObserver& observer, const std::stop_token& stop);

}  // namespace opscope
