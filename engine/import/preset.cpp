#include "engine/import/preset.h"

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {

const Operator& Preset::usual_op(const Layer& layer) const {
  if (const auto own = layer.fields.find("op"); own != layer.fields.end()) {
    return find_operator_among(defined, own->second);
  }
  const auto family = layer.fields.find("family");
  for (const std::string& op : defaults.ops) {
    if (family == layer.fields.end() || find_operator_among(defined, op).family == family->second) {
      return find_operator_among(defined, op);
    }
  }
  throw InputError("it has no op, and the preset's ops have none for it");
}

std::vector<std::string> Preset::default_ops() const {
  std::vector<std::string> ops = defaults.ops;
  for (const Layer& layer : layers) {
    add_once(ops, usual_op(layer).name);
  }
  return ops;
}

std::vector<std::string> Preset::possible_ops() const {
  const std::vector<std::string> usual = default_ops();
  const std::vector<std::string> families = names_of(
      defaults.ops, [&](const std::string& op) { return find_operator_among(defined, op).family; });
  std::vector<std::string> ops;
  for (const Operator* op : operators_with(defined)) {
    if (contains(families, op->family) || contains(usual, op->name)) {
      ops.emplace_back(op->name);
    }
  }
  return ops;
}

std::vector<std::string> tags_of(std::span<const Preset> presets) {
  std::vector<std::string> tags;
  for (const Preset& preset : presets) {
    for (const Layer& layer : preset.layers) {
      if (layer.fields.contains("tag")) {
        add_once(tags, layer.fields.at("tag"));
      }
    }
  }
  return tags;
}

}  // namespace opscope
