#pragma once

#include "engine/measure/runner.h"
#include "engine/model/pairing.h"

namespace opscope {

/// One set-up of an A/B comparison.
struct Side {
  DeviceInfo device;
  RunSettings settings;
  std::vector<Case> cases;  ///< Each is set against the other side's at the same position.
};

/// The time per case and the memory budget are side A's.
struct PairedPlan {
  Sides<Side> sides;
  Question question;
};

/// Called on the measuring thread, outside any timing.
struct PairedObserver {
  /// After each pair of workers, for each side that has something new.
  std::function<void(std::size_t side, std::size_t position, const Result&)> on_result =
      [](auto, auto, const auto&) {};
  /// Its `round` is the number of the pair of workers.
  std::function<void(const Progress&)> on_progress = [](const auto&) {};
};

/// Opens a side's device with workers of its own, which end with it.
using DeviceOpener = std::function<std::unique_ptr<Device>(const Side&)>;

/// Checks the cases, and lets the two sides take short turns at each. Returns false if `stop` cut
/// it short.
///
/// One pair of workers is one draw of where memory lies, so it gives each case only one round. Then
/// a fresh pair takes over, until each case is settled or has had its time.
bool measure_paired(const DeviceOpener& open, const PairedPlan& plan,
                    const PairedObserver& observer, const std::stop_token& stop);

}  // namespace opscope
