#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/model/warning.h"

namespace opscope {

/// What a GPU's driver says of its state. A figure that it does not give is 0.
struct Clocks {
  int sm_mhz = 0;
  int max_sm_mhz = 0;
  int memory_mhz = 0;
  double power_w = 0;
  int temperature_c = 0;
  std::vector<std::string> throttles;  ///< Why the clock is held down: "power cap".

  /// One for throttling, or for a clock far below its maximum. Empty if all is well.
  std::optional<Warning> warning() const;
  /// "1410 of 1980 MHz, memory 2619 MHz, 350 W, 61 °C".
  std::string describe() const;

  bool operator==(const Clocks&) const = default;
};

/// A counter of the energy that a device has used, and when it was read.
struct EnergyReading {
  double joules = 0;
  double seconds = 0;
};

/// Keeps the lower clocks, the higher power and temperature, and every reason.
void keep_worst(std::optional<Clocks>& worst, const std::optional<Clocks>& reading);

}  // namespace opscope
