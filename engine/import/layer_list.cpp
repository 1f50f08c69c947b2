#include "engine/import/layer_list.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/import/sweep.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

constexpr std::size_t max_kinds_left_out = 200;

/// Layers of the forward pass then take their family's gradients too, if those are asked for.
void hoist_ops(Preset& preset) {
  std::map<std::string_view, std::set<std::string>> ops;
  for (const Layer& layer : preset.layers) {
    ops[find_operator(layer.fields.at("op")).family].insert(layer.fields.at("op"));
  }
  for (Layer& layer : preset.layers) {
    const Operator& op = find_operator(layer.fields.at("op"));
    if (!op.is_light && ops.at(op.family).size() == 1) {
      add_once(preset.defaults.ops, *take(layer.fields, "op"));
      layer.fields["family"] = op.family;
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

/// What a case says besides its shape and its pass.
std::string manner_of(const Layer& layer) {
  std::vector<std::string> words;
  if (find_operator(layer.fields.at("op")).is_fused) {
    words.emplace_back("fused");
  }
  for (const char* field : {"dtype", "layout", "cache"}) {
    if (layer.fields.contains(field)) {
      words.push_back(layer.fields.at(field));
    }
  }
  return join(words, " ");
}

Problem problem_of(const Layer& layer, const Operator& op) {
  const auto dtype = layer.fields.find("dtype");
  return make_problem(op, shape_fields(layer.fields),
                      dtype == layer.fields.end() ? op.dtypes.front() : parse_dtype(dtype->second));
}

/// A sum takes cases of one name and shape for ways to run one layer, and keeps the fastest. Where
/// they are layers of their own, their names must differ. In a table, rows that come in each dtype
/// or layout with the same counts are such ways.
void name_lookalikes_apart(std::vector<Layer>& layers, bool is_table) {
  using Occurrences = std::set<std::pair<std::string, std::int64_t>>;
  std::map<std::string, std::map<std::string, Occurrences>> groups;
  std::vector<std::string> group_names;
  for (const Layer& layer : layers) {
    const Operator& op = find_operator(layer.fields.at("op"));
    Fields sizes = shape_fields(layer.fields);
    // Another batch would make layers alike that differ in nothing else.
    const std::string batch = take(sizes, op.batch_field).value_or("");
    std::string& group = group_names.emplace_back(fmt::format(
        "{}\n{}\n", layer.name, op.is_fused || !op.gradients().empty() ? op.family : op.name));
    for (const auto& [name, value] : sizes) {
      group.append(name).append("=").append(value).append(",");
    }
    groups[group][manner_of(layer)].emplace(batch + ' ' + op.name, layer.count);
  }
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto& manners = groups.at(group_names[i]);
    const auto is_like_the_first = [&](const auto& manner) {
      return manner.second == manners.begin()->second;
    };
    if (manners.size() > 1 && !(is_table && std::ranges::all_of(manners, is_like_the_first))) {
      Layer& layer = layers[i];
      const std::string name = layer.name.empty()
                                   ? problem_of(layer, find_operator(layer.fields.at("op"))).label()
                                   : layer.name;
      layer.name = trim(name + ' ' + manner_of(layer));
    }
  }
}

}  // namespace

TooManyLayers::TooManyLayers()
    : InputError(fmt::format("it is past the limit of {} different layers", max_cases)) {}

void LayerTally::add(std::string_view text) {
  hashes_.insert(std::hash<std::string_view>()(text));
  if (hashes_.size() > max_cases) {
    throw TooManyLayers();
  }
}

double flops_of(const Layer& layer, const Operator& op) {
  try {
    return static_cast<double>(layer.count) * problem_of(layer, op).flops();
  } catch (const InputError&) {
    return 0;
  }
}

Fields shape_fields(Fields fields) {
  for (const char* name : {"op", "family", "dtype", "out_dtype", "layout", "impl", "threads",
                           "fill", "cache", "algorithm", "tag", "quick", "spelt_out"}) {
    fields.erase(name);
  }
  return fields;
}

void hoist_defaults(Preset& preset) {
  hoist(preset, "dtype", preset.defaults.dtypes,
        [](const Operator& op) { return op.dtypes.size() > 1; });
  hoist(preset, "layout", preset.defaults.layouts,
        [](const Operator& op) { return op.has_layout; });
  hoist_ops(preset);
}

void LayerList::add(Layer layer, bool by_name) {
  Fields& fields = layer.fields;
  const Operator& op = find_operator(fields.at("op"));
  const Dtype dtype =
      fields.contains("dtype") ? parse_dtype(fields.at("dtype")) : op.dtypes.front();
  if (!contains(op.dtypes, dtype)) {
    throw InputError(fmt::format("dtype: {} has no {}", op.name, name_of(dtype)));
  }
  if (fields.contains("layout")) {
    parse_layout(fields.at("layout"));
  }
  // In the form of a key, so that one layer reads the same from every source.
  const Fields given = shape_fields(fields);
  const Shape shape = make_problem(op, given, dtype).full_shape();
  std::erase_if(fields, [&](const auto& field) { return given.contains(field.first); });
  for (auto& [name, value] : fields) {
    value = name == "algorithm" ? value : to_lower(value);
    value = name.ends_with("dtype") ? canonical_dtype_name(value) : value;
  }
  fields.merge(parse_key_fields(shape.key()));

  std::string identity = fmt::format("{}\n{} {}\n", by_name ? layer.name : "",
                                     layer.origin.batch.field, layer.origin.batch.size);
  for (const auto& [name, value] : fields) {
    identity.append(name).append("=").append(value).append(",");
  }
  merges_by_name_ = by_name;
  const auto found = numbers_.find(identity);
  const bool is_new = found == numbers_.end();
  if (layer.count + (is_new ? 0 : layers_[found->second].count) > max_dimension) {
    throw InputError(fmt::format("the layer's count is past the limit of {}", max_dimension));
  }
  if (!is_new) {
    layers_[found->second].count += layer.count;
  } else if (layers_.size() == max_cases) {
    throw TooManyLayers();
  } else {
    numbers_.emplace(std::move(identity), layers_.size());
    layers_.push_back(std::move(layer));
  }
}

void LayerList::add_call(LoggedCall call, std::int64_t times) {
  for (Layer& layer : call.layers) {
    layer.count *= times;
    add(std::move(layer));
  }
  for (const std::string& what : call.left_out) {
    leave_out(what, Cost::slight, std::max<std::int64_t>(times, 1));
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
    preset.left_out.push_back(with_count(what, count));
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
  double flops = 0;
  for (Layer& layer : preset.layers) {
    layer.count = std::max<std::int64_t>(layer.count, 1);
    flops += missed_flops_ > 0 ? flops_of(layer, find_operator(layer.fields.at("op"))) : 0;
  }
  if (is_network) {
    name_lookalikes_apart(preset.layers, merges_by_name_ && !is_recording_);
    const auto network = std::make_shared<const Network>(
        Network{name, preset.left_out, std::nullopt, lacks_costly_work_, is_recording_,
                missed_flops_ > 0 ? flops / (flops + missed_flops_) : 1});
    for (Layer& layer : preset.layers) {
      layer.origin.network = network;
    }
  }
  hoist_defaults(preset);
  return preset;
}

}  // namespace opscope
