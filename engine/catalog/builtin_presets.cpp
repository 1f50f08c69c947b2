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
  std::ranges::stable_sort(presets, {}, [](const Preset& preset) {
    return std::ranges::find(builtin_groups, preset.group, &PresetGroup::name);
  });
  return presets;
}

}  // namespace

const std::vector<Preset>& builtin_presets() {
  static const std::vector<Preset> presets = read_builtin_presets();
  return presets;
}

}  // namespace opscope
