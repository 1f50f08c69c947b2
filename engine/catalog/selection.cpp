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
  Preset preset{.defaults = {own("op"), own("dtype"), own("layout"), own("impl")}};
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
        asked_{lowered(selection.choices.ops), lowered(selection.choices.dtypes),
               lowered(selection.choices.layouts), lowered(selection.choices.impls)},
        batches_(selection.batches) {
    // A mistyped name is an error even if it would select nothing.
    std::ranges::for_each(asked_.ops, find_operator);
    std::ranges::for_each(asked_.dtypes, parse_dtype);
    std::ranges::for_each(asked_.layouts, parse_layout);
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
    const Names possible = preset.possible_ops();
    const Names& ops = own_ops.empty() ? asked_.ops : own_ops;
    for (const Layer& layer : preset.layers) {
      for (Fields& fields : with_each_batch(layer.fields)) {
        for (const std::string& op : resolve(fields, "op", ops, preset.defaults.ops, "")) {
          if (contains(possible, to_lower(op))) {
            Case base{{&find_operator(op)}, "", layer.name, layer.count, preset.name, preset.fill};
            // Where the batch was replaced, a name may no longer tell layers apart.
            if (batches_.size() > 1 && !base.name.empty() && fields.contains("n")) {
              base.name += " n" + fields.at("n");
            }
            add_variants(std::move(base), fields, preset.defaults);
          }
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
  std::vector<Fields> with_each_batch(const Fields& fields) const {
    if (batches_.empty()) {
      return {fields};
    }
    std::vector<Fields> all;
    for (const std::int64_t batch : batches_) {
      all.emplace_back(fields)["n"] = std::to_string(batch);
    }
    return all;
  }

  void add_variants(Case one, Fields fields, const Choices& defaults) {
    const Operator& op = *one.problem.op;
    const Names dtypes = resolve(fields, "dtype", asked_.dtypes, defaults.dtypes,
                                 std::string(name_of(op.dtypes().front())));
    const Names layouts = resolve(fields, "layout", asked_.layouts, defaults.layouts, "native");
    const Names& impls = asked_.impls.empty() ? defaults.impls : asked_.impls;
    one.problem.shape = op.make_shape(std::move(fields));
    one.name = one.name.empty() ? op.describe(one.problem.shape) : one.name;
    for (const std::string& layout : layouts) {
      one.problem.layout = parse_layout(layout);
      for (const std::string& dtype : dtypes) {
        one.problem.dtype = parse_dtype(dtype);
        if (contains(op.dtypes(), one.problem.dtype)) {
          for (const std::string& impl : implementations_for(one.problem, impls)) {
            one.impl = impl;
            keep(one);
          }
        }
      }
    }
  }

  /// Those that cover the problem. If none does, the first that knows the op, to give its reason.
  Names implementations_for(const Problem& problem, const Names& wanted) const {
    Names covering;
    Names knowing;
    for (const std::string& name :
         wanted.empty() ? names_of(device_.implementations, &ImplementationInfo::name) : wanted) {
      const ImplementationInfo& impl = find_implementation(device_, name);
      if (impl.covers(problem)) {
        covering.push_back(impl.name);
      } else if (knowing.empty() && contains(impl.ops, problem.op->name())) {
        knowing.push_back(impl.name);
      }
    }
    return covering.empty() ? knowing : covering;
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
