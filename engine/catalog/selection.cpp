#include "engine/catalog/selection.h"

#include <fmt/format.h>

#include <regex>
#include <set>

#include "engine/base/names.h"
#include "engine/catalog/benchdnn.h"
#include "engine/catalog/preset.h"
#include "engine/problem/operator.h"

namespace opscope {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t max_text_length = 1000;

Names lowered(Names names) {
  std::ranges::transform(names, names.begin(), to_lower);
  return names;
}

/// The values that one of op, dtype, layout and impl takes for a layer. Removes it from `fields`.
/// Empty if the layer's own value is not among those asked for.
Names resolve(Fields& fields, std::string_view field, const Names& asked, const Names& defaults,
              const std::string& fallback) {
  if (const std::optional<std::string> own = take(fields, field)) {
    return asked.empty() || contains(asked, *own) ? Names{*own} : Names{};
  }
  if (!asked.empty()) {
    return asked;
  }
  return defaults.empty() ? Names{fallback} : defaults;
}

/// A preset of one layer. What a key says besides the shape becomes its defaults.
Preset preset_for_shape(std::string_view text) {
  if (text.size() > max_text_length) {
    throw InputError(fmt::format("it is longer than {} characters", max_text_length));
  }
  const bool is_key = text.find('=') < text.find_first_of("\"#");
  Layer layer = is_key ? Layer{.fields = parse_key_fields(text)} : parse_benchdnn(text);
  const auto own = [&](std::string_view field) {
    const std::optional<std::string> value = take(layer.fields, field);
    return value ? Names{*value} : Names{};
  };
  Preset preset{
      .defaults = {own("op"), own("dtype"), own("layout"), own("impl"), {}, own("out_dtype")}};
  if (preset.defaults.ops.empty()) {
    preset.defaults.ops = {"conv_fwd"};
  }
  preset.layers = {layer};
  return preset;
}

class Expander {
 public:
  Expander(const Selection& selection, const DeviceInfo& device)
      : device_(device),
        asked_{lowered(selection.choices.ops),     lowered(selection.choices.dtypes),
               lowered(selection.choices.layouts), lowered(selection.choices.impls),
               lowered(selection.choices.tags),    lowered(selection.choices.out_dtypes)},
        batches_(selection.batches) {
    // A mistyped name is an error even if it would select nothing.
    std::ranges::for_each(asked_.ops, find_operator);
    std::ranges::for_each(asked_.dtypes, parse_dtype);
    std::ranges::for_each(asked_.out_dtypes, parse_dtype);
    std::ranges::for_each(asked_.layouts, parse_layout);
    for (const std::string& tag : asked_.tags) {
      find_named(preset_tags(), tag, "tag");
    }
    for (const std::string& impl : asked_.impls) {
      find_implementation(device, impl);
    }
    if (selection.filter.size() > max_text_length) {
      throw InputError(fmt::format("the filter is longer than {} characters", max_text_length));
    }
    try {
      filter_.assign(selection.filter, std::regex::icase);
    } catch (const std::regex_error& error) {
      throw InputError(fmt::format("the filter {} is not a regular expression: {}",
                                   in_quotes(selection.filter), error.what()));
    }
  }

  void add(const Preset& preset, const Names& own_ops) {
    for (const Layer& layer : preset.layers) {
      Fields fields = layer.fields;
      const std::optional<std::string> tag = take(fields, "tag");
      if (tag && !asked_.tags.empty() && !contains(asked_.tags, *tag)) {
        continue;
      }
      const std::string usual =
          fields.contains("op") ? fields.at("op") : preset.defaults.ops.front();
      for (const std::string& name :
           resolve(fields, "op", own_ops.empty() ? asked_.ops : own_ops, preset.defaults.ops, "")) {
        const Operator& op = find_operator(name);
        if (op.family() == find_operator(usual).family()) {
          add_batches({{&op}, "", layer.name, layer.count, preset.name, preset.fill}, fields,
                      preset.defaults, tag ? " (" + *tag + ")" : "");
        }
      }
    }
  }

  std::vector<Case> finish(const Selection& selection) {
    if (cases_.empty() && considered_ > 0) {
      throw InputError(fmt::format("the filter {} matches none of the {}",
                                   in_quotes(selection.filter), counted(considered_, "case")));
    }
    if (cases_.empty()) {
      throw InputError(
          "none of the chosen shapes can be run with the chosen ops, dtypes, layouts "
          "and implementations");
    }
    return std::move(cases_);
  }

 private:
  void add_batches(const Case& base, Fields fields, const Choices& defaults,
                   const std::string& suffix) {
    if (batches_.empty() || !base.problem.op->has_batch()) {
      add_variants(base, fields, defaults, suffix);
      return;
    }
    for (const std::int64_t batch : batches_) {
      fields["n"] = std::to_string(batch);
      // A given name does not tell batches apart.
      const bool say_batch = batches_.size() > 1 && !base.name.empty();
      add_variants(base, fields, defaults, (say_batch ? " n" + fields["n"] : "") + suffix);
    }
  }

  void add_variants(const Case& base, Fields fields, const Choices& defaults,
                    const std::string& suffix) {
    const Operator& op = *base.problem.op;
    const std::string first_dtype(name_of(op.dtypes().front()));
    // An op with only one dtype keeps it, so that choosing s8 does not drop the step that makes s8.
    const Names dtypes = op.dtypes().size() == 1 ? Names{first_dtype}
                                                 : resolve(fields, "dtype", asked_.dtypes,
                                                           defaults.dtypes, first_dtype);
    const Names layouts =
        op.has_layout() ? resolve(fields, "layout", asked_.layouts, defaults.layouts, "native")
                        : Names{"native"};
    Case one = base;
    for (const std::string& layout : layouts) {
      one.problem.layout = parse_layout(layout);
      for (const std::string& dtype : dtypes) {
        one.problem.dtype = parse_dtype(dtype);
        if (!contains(op.dtypes(), one.problem.dtype)) {
          continue;
        }
        one.problem.shape = op.make_shape(fields, one.problem.dtype);
        one.name = (base.name.empty() ? op.describe(one.problem.shape) : base.name) + suffix;
        add_outputs(one, defaults);
      }
    }
  }

  void add_outputs(Case one, const Choices& defaults) {
    const Names& impls = asked_.impls.empty() ? defaults.impls : asked_.impls;
    Names outputs = asked_.out_dtypes.empty() ? defaults.out_dtypes : asked_.out_dtypes;
    if (outputs.empty() || !one.problem.op->can_requantize(one.problem.dtype)) {
      outputs = {std::string(name_of(one.problem.out_dtype()))};
    }
    for (const std::string& output : outputs) {
      if (!one.problem.set_out_dtype(output)) {
        continue;
      }
      for (const std::string& impl : implementations_for(one.problem, impls)) {
        one.impl = impl;
        // Beside the usual output, the other one is only for devices that have it.
        if (!one.problem.requantized || outputs.size() == 1 ||
            find_implementation(device_, impl).covers(one.problem)) {
          keep(one);
        }
      }
    }
  }

  /// Those that cover the problem. If none does, one to give the reason: the first that knows the
  /// op, or, unless some were named, the device's first.
  Names implementations_for(const Problem& problem, const Names& wanted) const {
    Names takers;
    Names refusers;
    for (const std::string& name :
         wanted.empty() ? names_of(device_.implementations, &ImplementationInfo::name) : wanted) {
      const ImplementationInfo& impl = find_implementation(device_, name);
      if (impl.knows(problem)) {
        (impl.covers(problem) ? takers : refusers).push_back(impl.name);
      }
    }
    if (wanted.empty()) {
      refusers.push_back(device_.implementations.front().name);
    }
    return takers.empty() && !refusers.empty() ? Names{refusers.front()} : takers;
  }

  void keep(const Case& one) {
    if (++considered_ > max_cases) {
      throw InputError(fmt::format("the selection is past the limit of {} cases", max_cases));
    }
    const std::string key = one.key();
    if ((std::regex_search(one.name, filter_) || std::regex_search(key, filter_)) &&
        seen_.insert(key + ' ' + one.preset + ' ' + one.name).second) {
      cases_.push_back(one);
    }
  }

  const DeviceInfo& device_;
  Choices asked_;
  std::vector<std::int64_t> batches_;
  std::regex filter_;
  std::size_t considered_ = 0;
  std::set<std::string> seen_;
  std::vector<Case> cases_;
};

}  // namespace

const ImplementationInfo& find_implementation(const DeviceInfo& device, std::string_view name) {
  return find_named(device.implementations, name, device.id + " implementation",
                    &ImplementationInfo::name);
}

std::vector<Case> select_cases(const Selection& selection, const DeviceInfo& device) {
  if (selection.presets.empty() && selection.shapes.empty()) {
    throw InputError("nothing is selected: choose a preset (--preset) or a shape (--shape)");
  }
  Expander expander(selection, device);
  for (const PresetChoice& choice : selection.presets) {
    expander.add(find_preset(choice.name), choice.ops);
  }
  for (const std::string& text : selection.shapes) {
    try {
      expander.add(preset_for_shape(text), {});
    } catch (const InputError& error) {
      throw InputError(fmt::format("shape {}: {}", in_quotes(text), error.what()));
    }
  }
  return expander.finish(selection);
}

}  // namespace opscope
