#pragma once

#include <optional>
#include <stop_token>

#include "engine/backends/device.h"

namespace opscope {

/// A GPU's counter of energy moves up to ten times a second, so it takes this long to read it well.
inline constexpr double energy_stretch_us = 1e6;

/// Launches without a pause for that long, and returns what the whole device has used for each
/// launch. Empty if it counts no energy, or idled for over a fifth of the time, as it does between
/// very short launches.
std::optional<double> joules_per_launch(Device& device, Kernel& kernel, double launch_us,
                                        const std::stop_token& stop);

}  // namespace opscope
