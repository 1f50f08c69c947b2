#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opscope {

inline constexpr std::int64_t mebibyte = std::int64_t{1} << 20;
inline constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

struct TimeUnit {
  std::string_view name;
  double us;
};

/// µs, ms or s: whichever suits a time of this size.
TimeUnit time_unit_for(double us);

/// Three significant digits, without an exponent: "0.0123", "1.20", "1234".
std::string format_number(double value);
/// "conv2 ×3", or the name alone for what occurs once.
std::string with_count(const std::string& name, std::int64_t count);
/// "2.0× faster" for 2, and "2.0× slower" for 0.5.
std::string format_speedup(double speedup);
/// "1.9 – 2.2× faster", or "1.03× slower – 1.05× faster".
std::string format_speedups(double low, double high);
/// "12.3 ms".
std::string format_time(double us);
/// "1.50 GiB".
std::string format_bytes(std::int64_t bytes);
/// "12.3%" for 0.123.
std::string format_percent(double share);
/// Rounded for people who are waiting: "12 s", "3 min 20 s", "1 h 5 min".
std::string format_duration(double seconds);

}  // namespace opscope
