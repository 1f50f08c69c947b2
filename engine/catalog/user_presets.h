#pragma once

#include <filesystem>
#include <span>

#include "engine/import/preset.h"

namespace opscope {

struct PresetShelf {
  std::vector<Preset> presets;        ///< The built-in ones, then the user's by name.
  std::vector<std::string> problems;  ///< One for each of the user's files that cannot be used.
};

PresetShelf all_presets();

// These throw an InputError.
/// Built in, or the user's.
Preset find_preset(std::string_view name);
/// A preset that gives these cases again. It names their implementations only if `pins_impls`, so
/// that it otherwise runs on any device.
Preset preset_of_cases(std::string_view name, std::span<const Case> cases, bool pins_impls);
/// Returns the file. An existing one is an error unless `replace`.
std::filesystem::path save_user_preset(const Preset& preset, bool replace);
void delete_user_preset(std::string_view name);
bool is_user_preset(std::string_view name);

}  // namespace opscope
