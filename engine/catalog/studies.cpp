#include "engine/catalog/studies.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {

std::optional<std::int64_t> place_on(const Case& one, std::string_view axis) {
  const auto found = std::ranges::find(one.origin.swept, axis, &SweptValue::first);
  return found == one.origin.swept.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Case> each_algorithm(
    const std::function<std::vector<std::string>(const Case&)>& algorithms,
    const std::vector<Case>& cases) {
  constexpr std::size_t most_cases = 12;
  if (cases.size() > most_cases) {
    throw InputError(
        fmt::format("the algorithms of up to {} cases can be explored at once, and {} are selected",
                    most_cases, cases.size()));
  }
  std::vector<Case> explored;
  for (Case one : cases) {
    one.origin = {};
    one.variant.algorithm.clear();
    const std::vector<std::string> names = algorithms(one);
    if (names.empty()) {
      one.origin.swept = {{std::string(algorithm_axis), 0}};
      explored.push_back(one);
    }
    for (std::int64_t rank = 0; const std::string& name : names) {
      one.variant.algorithm = name;
      one.origin.swept = {{std::string(algorithm_axis), rank++}};
      explored.push_back(one);
    }
  }
  return explored;
}

Sweep fill_sweep() {
  return {"fill", {"zeros", "constant", "small-integers", "uniform", "normal"}};
}

Selection selection_of(std::span<const Case> cases) {
  Preset preset{.name = cases.front().preset};
  for (const Case& one : cases) {
    if (one.problem.op->is_defined()) {
      add_once(preset.defined, one.problem.owner);
    }
    preset.layers.push_back({one.name, 1,
                             parse_key_fields(one.problem.key() + ",impl=" + one.impl +
                                              Variant{.cache = one.variant.cache}.key()),
                             one.fill});
  }
  return {.presets = {{cases.front().name, {}, std::make_shared<const Preset>(std::move(preset))}}};
}

}  // namespace opscope
