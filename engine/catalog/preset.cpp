#include "engine/catalog/preset.h"

#include <nlohmann/json.hpp>

#include "engine/base/names.h"
#include "engine/problem/operator.h"

namespace opscope {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

Layer read_layer(const Json& entry) {
  Layer layer{entry.value("name", ""), entry.value("count", std::int64_t{1})};
  for (const auto& [name, value] : entry.get_ref<const Json::object_t&>()) {
    if (name != "name" && name != "count") {
      layer.fields[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return layer;
}

Preset read_preset(std::string_view name, std::string_view text) {
  const Json file = Json::parse(text);
  Preset preset{std::string(name),
                file.at("title"),
                file.at("description"),
                file.at("source"),
                file.value("fill", ""),
                {file.value("ops", Names{}),
                 file.value("dtypes", Names{}),
                 file.value("layouts", Names{}),
                 file.value("impls", Names{}),
                 {},
                 file.value("out_dtypes", Names{})}};
  std::ranges::transform(file.at("layers"), std::back_inserter(preset.layers), read_layer);
  for (const Json& series : file.value("published", Json::array())) {
    preset.published.push_back({series.at("name"), series.at("ms")});
  }
  return preset;
}

std::vector<Preset> read_builtin_presets() {
  const std::vector<std::pair<std::string_view, std::string_view>> files{
#include "embedded_presets.inc"
  };
  std::vector<Preset> presets;
  presets.reserve(files.size());
  for (const auto& [name, text] : files) {
    presets.push_back(read_preset(name, text));
  }
  std::ranges::stable_partition(presets, [](const Preset& p) { return p.name == starter_preset; });
  return presets;
}

}  // namespace

Names Preset::default_ops() const {
  Names ops = defaults.ops;
  for (const Layer& layer : layers) {
    if (const auto op = layer.fields.find("op"); op != layer.fields.end()) {
      add_once(ops, op->second);
    }
  }
  return ops;
}

Names Preset::possible_ops() const {
  const Names usual = default_ops();
  const std::string_view family =
      defaults.ops.empty() ? "" : find_operator(defaults.ops.front()).family();
  Names ops;
  for (const Operator* op : all_operators()) {
    if (op->family() == family || contains(usual, op->name())) {
      ops.emplace_back(op->name());
    }
  }
  return ops;
}

Names preset_tags() {
  Names tags;
  for (const Preset& preset : builtin_presets()) {
    for (const Layer& layer : preset.layers) {
      if (layer.fields.contains("tag")) {
        add_once(tags, layer.fields.at("tag"));
      }
    }
  }
  return tags;
}

const std::vector<Preset>& builtin_presets() {
  static const std::vector<Preset> presets = read_builtin_presets();
  return presets;
}

const Preset& find_preset(std::string_view name) {
  return find_named(builtin_presets(), name, "preset", &Preset::name);
}

}  // namespace opscope
