#pragma once

#include "engine/backends/cuda/gpu/gpu.h"
#include "engine/model/warning.h"

namespace opscope {

/// Times one algorithm's launches on a held stream, so that the host's time to queue them does not
/// count. Make a new one for each algorithm.
class LaunchTimer {
 public:
  /// A stream's queue is finite, and a launch that found it full would wait for the hold.
  static constexpr std::int64_t most_launches_per_hold = 64;

  explicit LaunchTimer(Gpu& gpu) : gpu_(&gpu) {}

  /// `prelude` comes before each batch, and is held but not timed.
  double time_us(
      std::int64_t count, const std::function<void()>& launch,
      const std::function<void()>& prelude = [] {});
  /// Says so if launch gaps count after all.
  std::vector<Warning> warnings() const;

 private:
  Gpu* gpu_;
  bool has_launched_ = false;
  int expired_holds_ = 0;  ///< In a row.
};

}  // namespace opscope
