#include "engine/measure/energy.h"

#include <cmath>

namespace opscope {
namespace {

constexpr double batch_us = 20e3;
constexpr double least_busy_share = 0.8;

/// A counter that stands still for this long is of no use.
constexpr double longest_tick_us = energy_stretch_us / 2;

struct Work {
  double launches = 0;
  double busy_us = 0;
};

}  // namespace

std::optional<double> joules_per_launch(Device& device, Kernel& kernel, double launch_us,
                                        const std::stop_token& stop) {
  const double batch = std::ceil(batch_us / launch_us);
  Work done;
  const auto launch_before = [&](double end_us) {
    if (done.busy_us >= end_us || stop.stop_requested()) {
      return false;
    }
    kernel.restore();
    done.busy_us += std::max(kernel.time_launches(static_cast<std::int64_t>(batch)), 1.0);
    done.launches += batch;
    return true;
  };
  // Between two moments at which the counter moves, its delay cancels.
  const auto next_tick = [&]() -> std::optional<EnergyReading> {
    const double end_us = done.busy_us + longest_tick_us;
    const std::optional<EnergyReading> before = device.energy();
    while (before && launch_before(end_us)) {
      if (const auto now = device.energy(); !now || now->joules != before->joules) {
        return now;
      }
    }
    return std::nullopt;
  };
  const std::optional<EnergyReading> first = next_tick();
  if (!first) {
    return std::nullopt;
  }
  done = {};
  // A reading leaves the GPU idle for milliseconds, whose energy would count, so none is taken
  // here.
  while (launch_before(energy_stretch_us)) {
  }
  const std::optional<EnergyReading> last = next_tick();
  if (!last || done.busy_us < least_busy_share * 1e6 * (last->seconds - first->seconds)) {
    return std::nullopt;
  }
  return (last->joules - first->joules) / done.launches;
}

}  // namespace opscope
