#include "engine/backends/cuda/gpu/launch_timer.h"

#include <algorithm>

namespace opscope {
namespace {

/// One expired hold may be a host that was busy. This many is a launch that waits for the stream.
constexpr int holds_to_give_up = 2;

}  // namespace

double LaunchTimer::time_us(std::int64_t count, const std::function<void()>& launch,
                            const std::function<void()>& prelude) {
  double us = 0;
  while (count > 0) {
    // A first launch may load code, which waits for an idle device and so for the hold.
    const bool held = gpu_->allows_holds() && has_launched_ && expired_holds_ < holds_to_give_up;
    const std::int64_t batch = has_launched_ ? std::min(count, most_launches_per_hold) : 1;
    const auto enqueue = [&] {
      for (std::int64_t i = 0; i < batch; ++i) {
        launch();
      }
    };
    const GpuTime time = gpu_->time_after(prelude, enqueue, held);
    if (held) {
      expired_holds_ = time.hold_expired ? expired_holds_ + 1 : 0;
    }
    has_launched_ = true;
    us += time.us;
    count -= batch;
  }
  return us;
}

std::vector<Warning> LaunchTimer::warnings() const {
  if (expired_holds_ < holds_to_give_up) {
    return {};
  }
  return {
      Warning{"includes launch gaps", "its launches wait for the stream, so that cannot be held"}};
}

}  // namespace opscope
