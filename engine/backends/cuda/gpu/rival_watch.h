#pragma once

#include <functional>

#include "engine/backends/cuda/gpu/nvml.h"
#include "engine/base/stopwatch.h"

namespace opscope {

/// Whether this process has numbers for processes that differ from the driver's, as in a container.
bool has_own_process_numbers();

/// Finds how much of a GPU's time other programs take. It is for a worker, and counts neither that
/// worker's supervisor, which may be the window, nor any of its other workers, nor an idle desktop.
class RivalWatch {
 public:
  /// `share_lost` spins on the GPU for a moment, and returns the share of it that others got. It is
  /// called only where NVML cannot name all processes: in a container, and on an instance of MIG.
  RivalWatch(const Nvml& nvml, std::function<double()> share_lost, bool is_contained)
      : nvml_(&nvml), share_lost_(std::move(share_lost)), is_contained_(is_contained) {}

  /// From 0 to 1. Asking takes milliseconds, so an answer is used again for a tenth of a second.
  double share();

 private:
  double look() const;

  const Nvml* nvml_;
  std::function<double()> share_lost_;
  bool is_contained_;
  std::optional<Stopwatch> since_answer_;
  double answer_ = 0;
};

}  // namespace opscope
