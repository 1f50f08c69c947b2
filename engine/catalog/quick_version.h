#pragma once

#include "engine/import/preset.h"

// A long preset cut down for a first look.
namespace opscope {

inline constexpr std::int64_t quick_batch = 4;
inline constexpr std::int64_t quick_prompt = 64;
inline constexpr double quick_time_s = 0.1;  ///< For sampling one case.
/// A run that takes longer is offered its quick version.
inline constexpr double long_run_s = 60;

/// With no batch above `quick_batch`.
Preset with_small_batches(Preset preset);

}  // namespace opscope
