#include "engine/measure/energy.h"

#include <cmath>

namespace opscope {
namespace {

constexpr double batch_us = 20e3;
constexpr double least_busy_share = 0.8;

/// A moment at which the counter was seen to have moved, and the work up to it.
struct Tick {
  EnergyReading reading;
  double launches = 0;
  double busy_us = 0;
};

}  // namespace

std::optional<double> joules_per_launch(Device& device, Kernel& kernel, double launch_us,
                                        const std::stop_token& stop) {
  std::optional<EnergyReading> reading = device.energy();
  const double batch = std::ceil(batch_us / launch_us);
  std::optional<Tick> first;
  Tick last;
  for (Tick now; reading && now.busy_us < energy_stretch_us && !stop.stop_requested();) {
    const double joules_before = reading->joules;
    kernel.restore();
    now.busy_us += std::max(kernel.time_launches(static_cast<std::int64_t>(batch)), 1.0);
    now.launches += batch;
    reading = device.energy();
    // Between two ticks, the counter's delay cancels.
    if (reading && reading->joules != joules_before) {
      now.reading = *reading;
      first = first.value_or(now);
      last = now;
    }
  }
  if (!first || last.busy_us - first->busy_us < energy_stretch_us / 2 ||
      last.busy_us - first->busy_us <
          least_busy_share * 1e6 * (last.reading.seconds - first->reading.seconds)) {
    return std::nullopt;
  }
  return (last.reading.joules - first->reading.joules) / (last.launches - first->launches);
}

}  // namespace opscope
