#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// Names the measuring method, and is stored with every run. It changes whenever samples are taken
/// or kept in another way.
inline constexpr int method_version = 3;

inline constexpr int rounds_per_case = 5;
/// A case whose one launch takes half of its time budget gets only these.
inline constexpr int rounds_per_slow_case = 3;

inline constexpr double min_max_time_s = 0.001;
inline constexpr double max_max_time_s = 3600;

/// Cold pushes a case's data out of the caches before each launch.
inline constexpr std::array<std::string_view, 2> cache_modes{"hot", "cold"};

struct RunSettings {
  DeviceOptions device;
  double max_time_s = 1;  ///< Sampling time per case, over all its rounds.
  std::string fill;       ///< Empty: the preset's own, else the default.
  std::int64_t seed = 1;
  std::int64_t memory_budget = 0;  ///< Host bytes; 0 for the default.
  std::string cache = "hot";
  std::int64_t check_seed = 0;  ///< 0 for a fresh one in each case.
  std::string baseline_impl;    ///< The one that the others are set against. It may be empty.
};

}  // namespace opscope
