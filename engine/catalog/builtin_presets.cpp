#include "engine/catalog/builtin_presets.h"

#include <algorithm>

#include "engine/import/preset_file.h"

namespace opscope {
namespace {

std::vector<Preset> read_builtin_presets() {
  const std::vector<std::pair<std::string_view, std::string_view>> files{
#include "embedded_presets.inc"
  };
  std::vector<Preset> presets;
  presets.reserve(files.size());
  for (const auto& [name, text] : files) {
    presets.push_back(parse_preset(name, text));
  }
  // The starter, the suites, and then the networks.
  std::ranges::stable_sort(presets, {}, [](const Preset& preset) {
    return std::pair(preset.name != starter_preset,
                     preset.layers.front().origin.network != nullptr);
  });
  return presets;
}

}  // namespace

const std::vector<Preset>& builtin_presets() {
  static const std::vector<Preset> presets = read_builtin_presets();
  return presets;
}

}  // namespace opscope
