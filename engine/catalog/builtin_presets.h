#pragma once

#include <string_view>
#include <vector>

#include "engine/import/preset.h"

namespace opscope {

/// The preset that is ticked on first start.
inline constexpr std::string_view starter_preset = "quick";

/// The files of resources/presets, the starter first.
const std::vector<Preset>& builtin_presets();

}  // namespace opscope
