#include "engine/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace opscope {

TimeUnit time_unit_for(double us) {
  if (us >= 999.5e3) {
    return {"s", 1e6};
  }
  return us >= 999.5 ? TimeUnit{"ms", 1e3} : TimeUnit{"µs", 1};
}

std::string format_number(double value) {
  if (value == 0 || !std::isfinite(value)) {
    return fmt::to_string(value);
  }
  // The factor makes 9.996, which rounds up, count as two digits before the point.
  const int exponent = static_cast<int>(std::floor(std::log10(std::abs(value) * 1.0005)));
  return fmt::format("{:.{}f}", value, std::clamp(2 - exponent, 0, 9));
}

std::string with_count(const std::string& name, std::int64_t count) {
  return count > 1 ? fmt::format("{} ×{}", name, count) : name;
}

std::string format_speedup(double speedup) {
  const double factor = std::max(speedup, 1 / speedup);
  if (factor < 1.005) {
    return "as fast";
  }
  const int decimals = (factor < 1.995 ? 1 : 0) + (factor < 9.95 ? 1 : 0);
  return fmt::format("{:.{}f}× {}", factor, decimals, speedup > 1 ? "faster" : "slower");
}

std::string format_speedups(double low, double high) {
  std::string first = format_speedup(high < 1 ? high : low);
  const std::string second = format_speedup(high < 1 ? low : high);
  if (const std::size_t sign = first.find("×");
      (low > 1 || high < 1) && sign != std::string::npos) {
    first.erase(sign);
  }
  return first + " – " + second;
}

std::string format_percent(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

std::string format_time(double us) {
  const TimeUnit unit = time_unit_for(us);
  return fmt::format("{} {}", format_number(us / unit.us), unit.name);
}

std::string format_bytes(std::int64_t bytes) {
  if (bytes < 1024) {
    return fmt::format("{} B", bytes);
  }
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) {
    value /= 1024;
  }
  return fmt::format("{} {}", format_number(value), units.at(unit));
}

std::string format_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::clamp(std::round(seconds), 1.0, 1e12));
  if (whole < 60) {
    return fmt::format("{} s", whole);
  }
  if (whole < 3600) {
    return fmt::format("{} min {} s", whole / 60, whole % 60);
  }
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace opscope
