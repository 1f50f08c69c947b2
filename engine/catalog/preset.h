#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/catalog/layer.h"

namespace opscope {

struct Preset {
  std::string name;
  std::string title;
  std::string description;
  std::string source;  ///< Whose shapes these are.
  std::string fill;    ///< Empty for the default.
  Choices defaults;
  std::vector<Layer> layers;

  /// Every op that it can be run with: those of its layers, or all of its default op's family.
  std::vector<std::string> possible_ops() const;
  std::vector<std::string> default_ops() const;
};

/// The preset that is ticked on first start.
inline constexpr std::string_view starter_preset = "quick";

/// The files of resources/presets, the starter first.
const std::vector<Preset>& builtin_presets();

/// Throws an InputError that lists the known names.
const Preset& find_preset(std::string_view name);

}  // namespace opscope
