#pragma once

#include <string_view>

namespace opscope::cpu {

/// Stored with every run. Paced times are comparable only under one name, so any change to the
/// probe's work needs a new one.
inline constexpr std::string_view pace_probe_name = "load-fma-1";

/// Runs a fixed load-and-multiply-add loop, about 50 µs long, on every OpenMP thread at once.
/// Returns the slowest thread's time in µs: how fast the machine is going just now.
double pace_probe_us();

}  // namespace opscope::cpu
