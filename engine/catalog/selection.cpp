#include "engine/catalog/selection.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>
#include <unordered_map>

#include "engine/base/host_limits.h"
#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/catalog/layer_cases.h"
#include "engine/catalog/layer_points.h"
#include "engine/catalog/neighbours.h"
#include "engine/catalog/selected_networks.h"
#include "engine/catalog/sources.h"
#include "engine/catalog/studies.h"
#include "engine/model/operator.h"
#include "engine/model/set_up/fill.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

std::unique_ptr<const RE2> compiled_filter(const std::string& text) {
  if (text.size() > max_text_length) {
    throw InputError(fmt::format("the filter is longer than {} characters", max_text_length));
  }
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  auto filter = std::make_unique<const RE2>(text, options);
  if (!filter->ok()) {
    throw InputError(fmt::format("the filter {} is not a regular expression in RE2's syntax: {}",
                                 in_quotes(text), filter->error()));
  }
  return filter;
}

using Names = std::vector<std::string>;

/// A mistyped name is an error even if it would select nothing.
Choices checked_choices(const Choices& given, const std::vector<Source>& sources,
                        const DeviceInfo& device) {
  Choices asked;
  for (const auto list : {&Choices::ops, &Choices::layouts, &Choices::impls, &Choices::tags}) {
    asked.*list = names_of(given.*list, to_lower);
  }
  asked.dtypes = names_of(given.dtypes, canonical_dtype_name);
  asked.out_dtypes = names_of(given.out_dtypes, canonical_dtype_name);
  for (const std::string& op : asked.ops) {
    find_operator_among(device.defined, op);
  }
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

std::int64_t memory_of(const DeviceInfo& device) {
  if (device.memory_bytes > 0) {
    return device.memory_bytes;
  }
  return device.host.empty() ? available_host_memory() : device.host_memory_bytes;
}

/// Whether two rows name different ways to run a layer, and so are not two layers.
bool are_alternatives(const Layer& one, const Layer& other) {
  return std::ranges::any_of(std::array{"dtype", "out_dtype", "layout", "impl"}, [&](auto field) {
    return one.fields.contains(field) && other.fields.contains(field) &&
           one.fields.at(field) != other.fields.at(field);
  });
}

class Expander {
 public:
  Expander(const Selection& selection, const DeviceInfo& device)
      : selection_(selection),
        device_(device),
        sources_(sources_of(selection, device.defined)),
        asked_(checked_choices(selection.choices, sources_, device)),
        filter_(compiled_filter(selection.filter)),
        networks_(memory_of(device)) {
    if (selection.tries_every_configuration) {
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
        in_context(source.context, [&] { add_layer(source, layer); });
      }
    }
    networks_.mark_what_is_lacking();
    if (cases_.empty()) {
      throw InputError(considered > 0
                           ? fmt::format("the filter {} matches none of the {}",
                                         in_quotes(selection_.filter), counted(considered, "case"))
                           : "none of the chosen shapes can be run with the chosen ops, dtypes, "
                             "layouts and implementations");
    }
    require_use_of_choices();
    add_refusals();
    return std::move(cases_);
  }

 private:
  /// Where a case came from.
  struct Row {
    const Source* source;
    const Layer* layer;
    bool is_derived;  ///< A gradient that training adds.
  };

  /// A choice that gave no case would be ignored in silence.
  void require_use_of_choices() const {
    if (selection_.training && !used_.contains("training")) {
      throw InputError("none of the chosen ops has gradients, so there is no training to time");
    }
    if (selection_.quantizes && !used_.contains("quantizing")) {
      throw InputError(
          "there is nothing to quantize: that needs a network's convolutions or matmuls in s8");
    }
    for (const Names* chosen : {&asked_.dtypes, &asked_.layouts, &asked_.out_dtypes}) {
      for (const std::string& name : selection_.tries_every_configuration ? Names() : *chosen) {
        if (!used_.contains(name)) {
          throw InputError(fmt::format("none of the chosen shapes can be run in {}", name));
        }
      }
    }
  }

  /// An implementation that is named and takes none of the cases gets one, to say why.
  void add_refusals() {
    for (const std::string& impl :
         selection_.tries_every_configuration || !selection_.filter.empty() ? Names()
                                                                            : asked_.impls) {
      const auto known = std::ranges::find_if(
          cases_, [&](const Case& one) { return device_.implementation(impl).knows(one.problem); });
      if (known != cases_.end() && std::ranges::count(cases_, impl, &Case::impl) == 0) {
        Case refused = *known;
        refused.impl = impl;
        cases_.push_back(std::move(refused));
      }
    }
  }

  std::vector<const Operator*> ops_for(const Source& source, const Layer& layer,
                                       bool with_gradients) const {
    const auto tag = layer.fields.find("tag");
    const bool has_tag = tag != layer.fields.end();
    const auto quick = layer.fields.find("quick");
    const bool is_long =
        quick == layer.fields.end() ? has_tag && tag->second == "long" : quick->second == "0";
    if (asked_.tags.empty() ? selection_.is_quick && is_long
                            : has_tag && !contains(asked_.tags, tag->second)) {
      return {};
    }
    const std::string_view family = source.preset->usual_op(layer).family;
    std::vector<const Operator*> ops;
    for (const std::string& name :
         resolve(layer.fields, "op", source.ops.empty() ? asked_.ops : source.ops,
                 source.preset->defaults.ops, "")) {
      const Operator& op = find_operator_among(device_.defined, name);
      if (op.family == family) {
        add_once(ops, &op);
        for (const Operator* gradient : with_gradients ? op.gradients() : decltype(ops)()) {
          add_once(ops, gradient);
        }
      }
    }
    // A gradient may be asked for without the op that its layer names.
    for (const Operator* gradient :
         with_gradients ? source.preset->usual_op(layer).gradients() : decltype(ops)()) {
      if (contains(source.ops.empty() ? asked_.ops : source.ops, gradient->name)) {
        add_once(ops, gradient);
      }
    }
    return ops;
  }

  std::vector<Case> cases_at(const Case& base, const LayerPoint& point,
                             const Preset& preset) const {
    if (!selection_.tries_every_configuration) {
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
        for (const Operator* op : ops_for(source, layer, source.adds_gradients)) {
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
    if (total > 0 && !selection_.batches.empty() && !used.contains("batch")) {
      throw InputError("none of the chosen shapes has a batch to set");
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
    networks_.begin_layer(preset, layer, source.sweeps);
    const std::string tag = layer.fields.contains("tag") ? " (" + layer.fields.at("tag") + ")" : "";
    for (const Operator* op : ops_for(source, layer, source.adds_gradients)) {
      const Row row{&source, &layer, !contains(ops_for(source, layer, false), op)};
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
                            {networks_.network_at(point), point.batch, "", point.swept}};
            for (Case& one : cases_at(base, point, preset)) {
              const std::string name = layer.name.empty() ? one.problem.label() : layer.name;
              unswept_name = unswept_name.empty() ? name : unswept_name;
              one.name.append(name).append(point.suffix).append(tag);
              one.origin.layer = point.swept.empty() ? "" : unswept_name;
              keep(std::move(one), row, point);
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
    if (variant.algorithm != printable(variant.algorithm) ||
        (variant.algorithm.find(',') != std::string::npos &&
         parameters_in(variant.algorithm).empty())) {
      throw InputError(
          fmt::format("the algorithm {} has a comma or a control character in its name",
                      in_quotes(variant.algorithm)));
    }
    if (variant.threads > 0 && device_.id != "cpu") {
      throw InputError("threads can be pinned or swept only on the CPU");
    }
    return variant;
  }

  void keep(Case one, const Row& row, const LayerPoint& point) {
    const std::string key = one.key();
    const Problem& problem = one.problem;
    std::vector<Case> steps = selection_.quantizes || row.source->quantizes_aside
                                  ? quantizing_cases(one, asked_.impls, device_)
                                  : std::vector<Case>();
    used_.insert({name_of(problem.types.input), name_of(problem.out_dtype()),
                  name_of(problem.layout), steps.empty() ? "" : "quantizing",
                  problem.op->gradients().empty() && !row.is_derived ? "" : "training"});
    if (!RE2::PartialMatch(one.name, *filter_) && !RE2::PartialMatch(key, *filter_)) {
      return;
    }
    networks_.note_case_at(point);
    keep_once(key, std::move(one), row);
    for (Case& step : steps) {
      step.origin.is_aside = !selection_.quantizes;
      keep_once(step.key(), step, row);
    }
  }

  /// Layers that have become alike, as under one batch, are one case with all their counts. A row
  /// for a gradient says better how often it occurs than its forward pass does.
  void keep_once(const std::string& key, Case one, const Row& row) {
    const auto [seen, is_new] = seen_.try_emplace(key + ' ' + one.place(), cases_.size(), row);
    if (is_new) {
      cases_.push_back(std::move(one));
      return;
    }
    auto& [position, last] = seen->second;
    if (last.source != row.source || last.layer == row.layer ||
        are_alternatives(*last.layer, *row.layer) || (row.is_derived && !last.is_derived)) {
      return;
    }
    std::int64_t& count = cases_[position].count;
    count = one.count + (last.is_derived == row.is_derived ? count : 0);
    last = row;
  }

  const Selection& selection_;
  const DeviceInfo& device_;
  std::vector<Source> sources_;
  Choices asked_;
  std::unique_ptr<const RE2> filter_;
  SelectedNetworks networks_;
  /// Each case's position, and the last row that went into it.
  std::unordered_map<std::string, std::pair<std::size_t, Row>> seen_;
  std::vector<Case> cases_;
  std::set<std::string_view> used_;  ///< The choices that have given a case, before the filter.
};

}  // namespace

std::vector<Case> select_cases(const Selection& selection, const DeviceInfo& device) {
  if (selection.presets.empty() && selection.shapes.empty()) {
    throw InputError(
        "nothing is selected: choose a preset (--preset), a file (--shapes) or a shape (--shape)");
  }
  if (selection.tries_neighbours && selection.tries_every_configuration) {
    throw InputError("choose between trying the neighbours and trying every configuration");
  }
  Expander expander(selection, device);
  return selection.tries_neighbours ? with_neighbours(expander.expand(), device)
                                    : expander.expand();
}

}  // namespace opscope
