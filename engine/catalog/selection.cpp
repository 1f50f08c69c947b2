#include "engine/catalog/selection.h"

#include <fmt/format.h>

#include <regex>
#include <set>
#include <unordered_set>

#include "engine/base/host_limits.h"
#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/catalog/layer_cases.h"
#include "engine/catalog/layer_points.h"
#include "engine/catalog/spelt_out.h"
#include "engine/catalog/studies.h"
#include "engine/import/benchdnn.h"
#include "engine/import/log_line.h"
#include "engine/import/shape_log.h"
#include "engine/model/fill.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/ops/transformer/linear.h"

namespace opscope {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t max_text_length = 1000;

/// A preset with what the selection says of it alone.
struct Source {
  std::shared_ptr<const Preset> preset;
  Names ops;
  std::vector<Sweep> sweeps;
  std::string context;  ///< For an error.
};

std::string likely_op(const Fields& fields) {
  if (fields.contains("q_len")) {
    return "attention";
  }
  if (fields.contains("weights")) {
    return "linear";
  }
  return fields.contains("m") ? "matmul" : "conv_fwd";
}

/// What a key says besides the shape becomes the defaults, and its ranges become sweeps.
Source source_for_shape(std::string_view text) {
  if (text.size() > max_text_length) {
    throw InputError(fmt::format("it is longer than {} characters", max_text_length));
  }
  if (find_onednn_call(text) || find_miopen_call(text) ||
      trim(text).find('\n') != std::string_view::npos) {
    return {std::make_shared<const Preset>(read_shape_log(text, ""))};
  }
  const bool is_key = text.find('=') < text.find_first_of("\"#");
  Layer layer = is_key ? Layer{.fields = parse_key_fields(text)} : parse_benchdnn(text);
  const auto own = [&](std::string_view field) {
    return split(to_lower(take(layer.fields, field).value_or("")), ',');
  };
  Preset preset{
      .defaults = {own("op"), own("dtype"), own("layout"), own("impl"), {}, own("out_dtype")}};
  if (preset.defaults.ops.empty()) {
    preset.defaults.ops = {likely_op(layer.fields)};
  }
  Source source;
  for (const auto& [name, value] : Fields(layer.fields)) {
    if ((is_series(value) && name != "algorithm") || name.find('+') != std::string::npos) {
      const Sweep& sweep =
          source.sweeps.emplace_back(parse_sweep(fmt::format("{}={}", name, value)));
      layer.fields.erase(name);
      for (const std::string& field : split(sweep.axis, '+')) {
        layer.fields[field] = sweep.values.front();
      }
    }
  }
  preset.layers = {layer};
  source.preset = std::make_shared<const Preset>(std::move(preset));
  return source;
}

void require_agreement(const Names& dtypes, const Names& weights) {
  if (contains(dtypes, "f8")) {
    throw InputError("for a model, f8 is a format of the weights and no dtype: give --weights f8");
  }
  if (!dtypes.empty() && std::ranges::all_of(dtypes, [](const std::string& name) {
        return is_integer(parse_dtype(name));
      })) {
    throw InputError("a model's activations are floats; for integer weights, give --weights q8_0");
  }
  for (const std::string& format : dtypes.empty() ? Names() : weights) {
    if (names_a_dtype(format) && format != "f8" && !contains(dtypes, format)) {
      throw InputError(fmt::format(
          "{0} weights run the whole model in {0}, which is not among the chosen dtypes", format));
    }
  }
}

bool has_model(const Source& source) {
  return source.preset->model.has_value();
}

bool has_linears(const Source& source) {
  return contains(source.preset->default_ops(), "linear");
}

void require_use_for_choices(const Selection& selection, const std::vector<Source>& sources) {
  const ModelChoices& model = selection.model;
  if (model.prompts.size() + model.contexts.size() + model.phases.size() > 0 &&
      std::ranges::none_of(sources, has_model)) {
    throw InputError("a prompt, a context or a phase needs a model, such as the preset gpt2");
  }
  if (!model.weights.empty() && std::ranges::none_of(sources, has_linears)) {
    throw InputError("a weight format needs a model's config, a trace or a shape of the op linear");
  }
  if (selection.training && std::ranges::all_of(sources, has_model)) {
    throw InputError(
        "a transformer's ops have no gradients, so a model cannot be timed in training");
  }
}

/// A model's layers depend on its batch and its weights in ways of their own, so those are no
/// sweeps.
void list_model_layers(const Selection& selection, Source& source) {
  ModelChoices choices = selection.model;
  std::vector<std::int64_t> batches;
  std::erase_if(source.sweeps, [&](const Sweep& sweep) {
    if (sweep.axis == "batch") {
      std::ranges::transform(sweep.values, std::back_inserter(batches), [](const std::string& n) {
        return parse_integer(n, "the batch", 1, max_dimension);
      });
    } else if (sweep.axis == "weights") {
      choices.weights = sweep.values;
    } else if (sweep.axis != "threads" && sweep.axis != "fill") {
      throw InputError(
          "a model's sizes cannot be swept; give several prompts, contexts or batches");
    }
    return sweep.axis == "batch" || sweep.axis == "weights";
  });
  require_agreement(names_of(selection.choices.dtypes, to_lower),
                    names_of(choices.weights, to_lower));
  Preset preset = *source.preset;
  preset.layers = transformer_layers(*preset.model, preset.name, choices, batches);
  source.preset = std::make_shared<const Preset>(std::move(preset));
}

std::vector<Source> sources_of(const Selection& selection) {
  std::vector<Source> sources;
  sources.reserve(selection.presets.size());
  for (const auto& [name, ops, imported] : selection.presets) {
    sources.push_back(
        {imported ? imported : std::make_shared<const Preset>(find_preset(name)), ops, {}, name});
  }
  for (const std::string& text : selection.shapes) {
    const std::string context = "shape " + in_quotes(text);
    sources.push_back(in_context(context, [&] { return source_for_shape(text); }));
    sources.back().context = context;
  }
  std::vector<Sweep> shared = selection.sweeps;
  if (!selection.batches.empty()) {
    shared.insert(
        shared.begin(),
        {"batch", names_of(selection.batches, [](std::int64_t n) { return std::to_string(n); })});
  }
  const ModelChoices& model = selection.model;
  if (!model.weights.empty()) {
    std::ranges::for_each(model.weights, parse_weight_format);
    shared.push_back({"weights", names_of(model.weights, to_lower)});
  }
  require_use_for_choices(selection, sources);
  for (Source& source : sources) {
    source.sweeps.insert(source.sweeps.begin(), shared.begin(), shared.end());
    if (!has_linears(source)) {
      std::erase_if(source.sweeps, [](const Sweep& sweep) { return sweep.axis == "weights"; });
    }
    for (const Sweep& sweep : source.sweeps) {
      if (std::ranges::count(source.sweeps, sweep.axis, &Sweep::axis) > 1) {
        throw InputError(sweep.axis + " is swept twice");
      }
    }
    if (selection.training ||
        asks_for_products(
            names_of(source.ops.empty() ? selection.choices.ops : source.ops, to_lower))) {
      source.preset = std::make_shared<const Preset>(with_attention_spelt_out(*source.preset));
    }
    if (has_model(source)) {
      in_context(source.context, [&] { list_model_layers(selection, source); });
    }
  }
  return sources;
}

/// A mistyped name is an error even if it would select nothing.
Choices checked_choices(const Choices& given, const std::vector<Source>& sources,
                        const DeviceInfo& device) {
  Choices asked;
  for (const auto list : {&Choices::ops, &Choices::dtypes, &Choices::layouts, &Choices::impls,
                          &Choices::tags, &Choices::out_dtypes}) {
    asked.*list = names_of(given.*list, to_lower);
  }
  std::ranges::for_each(asked.ops, find_operator);
  std::ranges::for_each(asked.dtypes, parse_dtype);
  std::ranges::for_each(asked.out_dtypes, parse_dtype);
  std::ranges::for_each(asked.layouts, parse_layout);
  for (const std::string& impl : asked.impls) {
    device.implementation(impl);
  }
  Names tags = tags_of(builtin_presets());
  for (const Source& source : sources) {
    for (const std::string& tag : tags_of({source.preset.get(), 1})) {
      add_once(tags, tag);
    }
  }
  for (const std::string& tag : asked.tags) {
    find_named(tags, tag, "tag");
  }
  return asked;
}

std::regex make_filter(const std::string& text) {
  if (text.size() > max_text_length) {
    throw InputError(fmt::format("the filter is longer than {} characters", max_text_length));
  }
  try {
    return std::regex(text, std::regex::icase);
  } catch (const std::regex_error& error) {
    throw InputError(fmt::format("the filter {} is not a regular expression: {}", in_quotes(text),
                                 error.what()));
  }
}

class Expander {
 public:
  Expander(const Selection& selection, const DeviceInfo& device)
      : selection_(selection),
        device_(device),
        sources_(sources_of(selection)),
        asked_(checked_choices(selection.choices, sources_, device)),
        filter_(make_filter(selection.filter)) {
    if (selection.tries_all) {
      const auto or_all = [](Names& chosen, Names all) {
        chosen = chosen.empty() ? std::move(all) : chosen;
      };
      or_all(asked_.dtypes, names_of(device.dtypes, [](Dtype dtype) { return name_of(dtype); }));
      or_all(asked_.layouts, layout_names());
      or_all(asked_.impls, names_of(device.implementations, &ImplementationInfo::name));
      or_all(asked_.out_dtypes, {"s32", "s8"});
    }
  }

  std::vector<Case> expand() {
    const std::size_t considered = count_cases();
    for (const Source& source : sources_) {
      for (const Layer& layer : source.preset->layers) {
        const std::size_t before = cases_.size();
        in_context(source.context, [&] { add_layer(source, layer); });
        if (cases_.size() == before && layer.origin.network) {
          Unselected& unselected = unselected_[layer.origin.network.get()];
          ++unselected.count;
          unselected.is_costly |= !source.preset->usual_op(layer).is_memory_bound();
        }
      }
    }
    for (const auto& [place, network] : networks_) {
      if (const auto [count, is_costly] = unselected_[place.first]; count > 0) {
        network->left_out.push_back(counted(count, "layer") + " that the selection leaves out");
        network->lacks_costly_work |= is_costly || network->phase.has_value();
      }
    }
    if (cases_.empty()) {
      throw InputError(considered > 0
                           ? fmt::format("the filter {} matches none of the {}",
                                         in_quotes(selection_.filter), counted(considered, "case"))
                           : "none of the chosen shapes can be run with the chosen ops, dtypes, "
                             "layouts and implementations");
    }
    return std::move(cases_);
  }

 private:
  struct Unselected {
    std::size_t count = 0;
    bool is_costly = false;
  };

  std::vector<const Operator*> ops_for(const Source& source, const Layer& layer) const {
    const auto tag = layer.fields.find("tag");
    if (tag != layer.fields.end() && !asked_.tags.empty() && !contains(asked_.tags, tag->second)) {
      return {};
    }
    const std::string_view family = source.preset->usual_op(layer).family();
    std::vector<const Operator*> ops;
    for (const std::string& name :
         resolve(layer.fields, "op", source.ops.empty() ? asked_.ops : source.ops,
                 source.preset->defaults.ops, "")) {
      const Operator& op = find_operator(name);
      if (op.family() == family) {
        add_once(ops, &op);
        for (const Operator* gradient : selection_.training ? op.gradients() : decltype(ops)()) {
          add_once(ops, gradient);
        }
      }
    }
    return ops;
  }

  std::vector<Case> cases_at(const Case& base, const LayerPoint& point,
                             const Preset& preset) const {
    if (!selection_.tries_all) {
      return cases_of(base, point.fields, asked_, preset.defaults, device_);
    }
    Fields sizes = shape_fields(point.fields);
    sizes.erase("shift");
    std::vector<Case> cases = cases_of(base, sizes, asked_, {}, device_);
    std::erase_if(cases, [&](const Case& one) {
      return !device_.implementation(one.impl).covers(one.problem);
    });
    for (std::int64_t number = 0; Case & one : cases) {
      one.variant.algorithm.clear();
      one.origin.swept.emplace_back(configuration_axis, number++);
    }
    return cases;
  }

  /// From each layer's first point alone, so that a sweep past the limit is refused at once.
  std::size_t count_cases() const {
    double total = 0;
    std::set<std::string> used;
    for (const Source& source : sources_) {
      if (source.preset->model) {
        used.insert({"batch", "weights"});
      }
      for (const Layer& layer : source.preset->layers) {
        for (const Operator* op : ops_for(source, layer)) {
          const std::vector<const Sweep*> sweeps = sweeps_for(layer, *op, source.sweeps);
          double points = 1;
          for (const Sweep* sweep : sweeps) {
            points *= static_cast<double>(sweep->values.size());
            used.insert(sweep->axis);
          }
          in_context(source.context, [&] {
            for_each_point(layer, *op, sweeps, [&](const LayerPoint& point) {
              total += points * static_cast<double>(cases_at({{op}}, point, *source.preset).size());
              return false;
            });
          });
          if (std::max(total, points) > max_cases) {
            throw InputError(fmt::format("the selection is past the limit of {} cases", max_cases));
          }
        }
      }
    }
    for (const Sweep& sweep : selection_.sweeps) {
      if (total > 0 && !used.contains(sweep.axis)) {
        throw InputError(fmt::format("none of the chosen shapes has a field {} to sweep",
                                     in_quotes(sweep.axis)));
      }
    }
    return static_cast<std::size_t>(total);
  }

  void add_layer(const Source& source, const Layer& layer) {
    const Preset& preset = *source.preset;
    const std::string tag = layer.fields.contains("tag") ? " (" + layer.fields.at("tag") + ")" : "";
    for (const Operator* op : ops_for(source, layer)) {
      std::string unswept_name = layer.origin.swept.empty() ? layer.name : layer.origin.layer;
      for_each_point(
          layer, *op, sweeps_for(layer, *op, source.sweeps), [&](const LayerPoint& point) {
            const Case base{{op},
                            "",
                            "",
                            layer.count,
                            preset.name,
                            layer.default_fill.empty() ? preset.fill : layer.default_fill,
                            checked_variant(point.fields),
                            {network_at(layer, point), point.batch, "", point.swept}};
            for (Case& one : cases_at(base, point, preset)) {
              const std::string name =
                  layer.name.empty() ? op->describe(one.problem.shape) : layer.name;
              unswept_name = unswept_name.empty() ? name : unswept_name;
              one.name.append(name).append(point.suffix).append(tag);
              one.origin.layer = point.swept.empty() ? "" : unswept_name;
              keep(one);
            }
            return true;
          });
    }
  }

  Variant checked_variant(Fields fields) const {
    Variant variant = Variant::take_from(fields);
    if (!variant.fill.empty()) {
      find_fill(variant.fill);
    }
    if (!variant.cache.empty()) {
      find_named(cache_modes, variant.cache, "cache mode");
    }
    if (variant.threads > 0 && device_.id != "cpu") {
      throw InputError("threads can be pinned or swept only on the CPU");
    }
    return variant;
  }

  std::int64_t device_bytes() const {
    if (device_.memory_bytes > 0) {
      return device_.memory_bytes;
    }
    return device_.host.empty() ? available_host_memory() : device_.host_memory_bytes;
  }

  /// A network is summed at each point of a sweep apart.
  std::shared_ptr<const Network> network_at(const Layer& layer, const LayerPoint& point) {
    const Network* const whole = layer.origin.network.get();
    if (!whole) {
      return nullptr;
    }
    std::shared_ptr<Network>& network = networks_[{whole, point.place}];
    if (!network) {
      network = std::make_shared<Network>(*whole);
      network->name += point.place;
      if (network->phase) {
        network->phase->model += point.place;
        network->phase->device_bytes = device_bytes();
      }
    }
    return network;
  }

  void keep(const Case& one) {
    const bool matches = selection_.filter.empty() ||
                         std::regex_search(one.name.substr(0, max_text_length), filter_) ||
                         std::regex_search(one.key(), filter_);
    if (!matches) {
      return;
    }
    keep_once(one);
    if (selection_.quantizes) {
      for (const Case& step : quantizing_cases(one, asked_.impls, device_)) {
        keep_once(step);
      }
    }
  }

  void keep_once(const Case& one) {
    if (seen_.insert(one.key() + ' ' + one.place()).second) {
      cases_.push_back(one);
    }
  }

  const Selection& selection_;
  const DeviceInfo& device_;
  std::vector<Source> sources_;
  Choices asked_;
  std::regex filter_;
  std::unordered_set<std::string> seen_;
  std::map<std::pair<const Network*, std::string>, std::shared_ptr<Network>> networks_;
  std::map<const Network*, Unselected> unselected_;
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> select_cases(const Selection& selection, const DeviceInfo& device) {
  if (selection.presets.empty() && selection.shapes.empty()) {
    throw InputError(
        "nothing is selected: choose a preset (--preset), a file (--shapes) or a shape (--shape)");
  }
  return Expander(selection, device).expand();
}

}  // namespace opscope
