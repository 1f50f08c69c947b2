#include "engine/import/layer_list.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/model/sweep.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

constexpr std::size_t max_kinds_left_out = 200;

/// Layers of the forward pass then take their family's gradients too, if those are asked for.
void hoist_ops(Preset& preset) {
  std::map<std::string_view, std::set<std::string>> ops;
  for (const Layer& layer : preset.layers) {
    ops[find_operator(layer.fields.at("op")).family()].insert(layer.fields.at("op"));
  }
  for (Layer& layer : preset.layers) {
    const Operator& op = find_operator(layer.fields.at("op"));
    if (!op.is_memory_bound() && ops.at(op.family()).size() == 1) {
      add_once(preset.defaults.ops, *take(layer.fields, "op"));
      layer.fields["family"] = op.family();
    }
  }
}

void hoist(Preset& preset, const char* field, std::vector<std::string>& defaults,
           bool (*applies)(const Operator&)) {
  std::set<std::string> values;
  for (const Layer& layer : preset.layers) {
    if (applies(find_operator(layer.fields.at("op")))) {
      values.insert(layer.fields.contains(field) ? layer.fields.at(field) : "");
    }
  }
  if (values.size() == 1 && !values.contains("")) {
    defaults = {*values.begin()};
    for (Layer& layer : preset.layers) {
      layer.fields.erase(field);
    }
  }
}

}  // namespace

Fields shape_fields(Fields fields) {
  for (const char* name : {"op", "family", "dtype", "out_dtype", "layout", "impl", "threads",
                           "fill", "cache", "algorithm", "tag", "spelt_out"}) {
    fields.erase(name);
  }
  return fields;
}

void hoist_defaults(Preset& preset) {
  hoist(preset, "dtype", preset.defaults.dtypes,
        [](const Operator& op) { return op.dtypes().size() > 1; });
  hoist(preset, "layout", preset.defaults.layouts,
        [](const Operator& op) { return op.has_layout(); });
  hoist_ops(preset);
}

std::size_t LayerList::add(Layer layer, bool by_name) {
  Fields& fields = layer.fields;
  const Operator& op = find_operator(fields.at("op"));
  const Dtype dtype =
      fields.contains("dtype") ? parse_dtype(fields.at("dtype")) : op.dtypes().front();
  if (!contains(op.dtypes(), dtype)) {
    throw InputError(fmt::format("dtype: {} has no {}", op.name(), name_of(dtype)));
  }
  if (fields.contains("layout")) {
    parse_layout(fields.at("layout"));
  }
  // In the form of a key, so that one layer reads the same from every source.
  const Fields given = shape_fields(fields);
  const Shape shape = op.make_shape(given, dtype);
  std::erase_if(fields, [&](const auto& field) { return given.contains(field.first); });
  for (auto& [name, value] : fields) {
    value = name == "algorithm" ? value : to_lower(value);
  }
  fields.merge(parse_key_fields(shape.key()));

  std::string identity = fmt::format("{}\n{} {}\n", by_name ? layer.name : "",
                                     layer.origin.batch.field, layer.origin.batch.size);
  for (const auto& [name, value] : fields) {
    identity.append(name).append("=").append(value).append(",");
  }
  const auto [found, is_new] = numbers_.try_emplace(identity, layers_.size());
  if (!is_new) {
    repeat(found->second, layer.count);
  } else if (layers_.size() == max_cases) {
    throw InputError(fmt::format("it is past the limit of {} different layers", max_cases));
  } else {
    layers_.push_back(std::move(layer));
  }
  return found->second;
}

void LayerList::repeat(std::size_t number, std::int64_t count) {
  layers_[number].count += count;
  if (layers_[number].count > max_dimension) {
    throw InputError(fmt::format("the layer's count is past the limit of {}", max_dimension));
  }
}

void LayerList::leave_out(const std::string& what, Cost cost, std::int64_t count) {
  left_out_[left_out_.size() < max_kinds_left_out || left_out_.contains(what) ? what : "others"] +=
      count;
  lacks_costly_work_ = lacks_costly_work_ || cost == Cost::high;
}

Preset LayerList::finish(const std::string& name, bool is_network, std::string_view hint) && {
  Preset preset{.name = name, .title = name, .source = name, .layers = std::move(layers_)};
  for (const auto& [what, count] : left_out_) {
    preset.left_out.push_back(count > 1 ? fmt::format("{} ×{}", what, count) : what);
  }
  if (preset.layers.empty()) {
    constexpr std::size_t most_said = 12;
    constexpr std::size_t longest = 200;
    preset.left_out.resize(std::min(preset.left_out.size(), most_said));
    for (std::string& line : preset.left_out) {
      line = line.size() > longest ? line.substr(0, longest) + "..." : line;
    }
    throw InputError(
        fmt::format("it has no layer to time; {}{}", hint,
                    preset.left_out.empty() ? "" : ". Left out: " + join(preset.left_out, "; ")));
  }
  preset.description = counted(preset.layers.size(), "different layer") + '.';
  const auto network =
      is_network ? std::make_shared<const Network>(Network{name, preset.left_out, std::nullopt,
                                                           lacks_costly_work_, is_recording_})
                 : nullptr;
  for (Layer& layer : preset.layers) {
    layer.origin.network = network;
  }
  hoist_defaults(preset);
  return preset;
}

}  // namespace opscope
