#include "engine/catalog/builtin_presets.h"

#include <algorithm>

#include "engine/base/names.h"
#include "engine/import/preset_file.h"

namespace opscope {
namespace {

std::vector<Preset> read_builtin_presets() {
  const std::vector<std::pair<std::string_view, std::string_view>> files{
#include "embedded_presets.inc"
  };
  auto presets = mapped<Preset>(files, [&](const auto& item) {
    const auto& [name, text] = item;
    return parse_preset(name, text);
  });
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
