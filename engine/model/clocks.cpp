#include "engine/model/clocks.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.h"

namespace opscope {

void keep_worst(std::optional<Clocks>& worst, const std::optional<Clocks>& reading) {
  if (!worst || !reading) {
    worst = worst ? worst : reading;
    return;
  }
  const auto lower = [](int a, int b) { return a == 0 || b == 0 ? a + b : std::min(a, b); };
  worst->sm_mhz = lower(worst->sm_mhz, reading->sm_mhz);
  worst->memory_mhz = lower(worst->memory_mhz, reading->memory_mhz);
  worst->power_w = std::max(worst->power_w, reading->power_w);
  worst->temperature_c = std::max(worst->temperature_c, reading->temperature_c);
  for (const std::string& reason : reading->throttles) {
    add_once(worst->throttles, reason);
  }
}

std::optional<Warning> Clocks::warning() const {
  // Many GPUs never reach their nominal maximum under load.
  constexpr double low_share = 0.75;
  if (!throttles.empty()) {
    return Warning{"throttled", join(throttles) + "; " + describe()};
  }
  return sm_mhz > 0 && sm_mhz < low_share * max_sm_mhz
             ? std::optional(Warning{"low clock", describe()})
             : std::nullopt;
}

std::string Clocks::describe() const {
  std::vector<std::string> parts;
  const auto add = [&](double figure, std::string text) {
    if (figure > 0) {
      parts.push_back(std::move(text));
    }
  };
  add(sm_mhz, fmt::format("{} of {} MHz", sm_mhz, max_sm_mhz));
  add(memory_mhz, fmt::format("memory {} MHz", memory_mhz));
  add(power_w, fmt::format("{:.0f} W", power_w));
  add(temperature_c, fmt::format("{} °C", temperature_c));
  return join(parts);
}

}  // namespace opscope
