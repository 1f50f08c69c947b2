#pragma once

#include <string_view>
#include <vector>

#include "engine/import/preset.h"

namespace opscope {

/// The preset that is ticked on first start.
inline constexpr std::string_view starter_preset = "quick";

/// A heading in the list of presets.
struct PresetGroup {
  std::string_view name;
  std::string_view title;
};

inline constexpr std::array<PresetGroup, 4> builtin_groups{{{"start", "Start here"},
                                                            {"classic", "Classic suites"},
                                                            {"vision", "Vision"},
                                                            {"language", "Language"}}};
inline constexpr PresetGroup users_group{"yours", "Yours"};

/// The files of resources/presets, in the order of their groups.
const std::vector<Preset>& builtin_presets();

}  // namespace opscope
