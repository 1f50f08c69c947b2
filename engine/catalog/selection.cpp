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
#include "engine/catalog/sources.h"
#include "engine/catalog/studies.h"
#include "engine/model/fill.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

using Names = std::vector<std::string>;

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
              keep(std::move(one));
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

  void keep(Case one) {
    const std::string key = one.key();
    const bool matches = selection_.filter.empty() ||
                         std::regex_search(one.name.substr(0, max_text_length), filter_) ||
                         std::regex_search(key, filter_);
    if (!matches) {
      return;
    }
    const std::vector<Case> steps =
        selection_.quantizes ? quantizing_cases(one, asked_.impls, device_) : std::vector<Case>();
    keep_once(key, std::move(one));
    for (const Case& step : steps) {
      keep_once(step.key(), step);
    }
  }

  void keep_once(const std::string& key, Case one) {
    if (seen_.insert(key + ' ' + one.place()).second) {
      cases_.push_back(std::move(one));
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
