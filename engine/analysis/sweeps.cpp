#include "engine/analysis/sweeps.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/catalog/studies.h"
#include "engine/model/operator.h"
#include "engine/wording/labels.h"

namespace opscope {

std::vector<SweptAxis> swept_axes(const Run& run) {
  std::map<std::string, std::set<std::int64_t>> values;
  for (const Case& one : run.cases) {
    for (const auto& [axis, value] : one.origin.swept) {
      if (!has_no_order(axis)) {
        values[axis].insert(value);
      }
    }
  }
  auto axes = mapped<SweptAxis>(values, [&](const auto& item) {
    const auto& [name, own] = item;
    return SweptAxis{name, {own.begin(), own.end()}};
  });
  std::ranges::stable_sort(axes, std::greater(),
                           [](const SweptAxis& axis) { return axis.values.size(); });
  return axes;
}

std::vector<SweptSeries> series_along(const Run& run, const std::vector<std::string>& axes) {
  std::vector<std::size_t> positions;
  std::vector<Case> cases;  // Without what the axes change in their labels.
  std::set<std::string> layers;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Case& one = run.cases[position];
    if (std::ranges::all_of(
            axes, [&](const std::string& axis) { return place_on(one, axis).has_value(); })) {
      positions.push_back(position);
      cases.push_back({.problem = one.problem, .impl = one.impl, .variant = one.variant});
      cases.back().variant.threads = contains(axes, "threads") ? 0 : one.variant.threads;
      layers.insert(one.origin.layer);
    }
  }
  const VariantLabels labels = variant_labels(cases);
  std::vector<SweptSeries> all;
  std::map<std::string, std::size_t> numbers;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Origin& origin = run.cases[positions[i]].origin;
    std::string name = layers.size() > 1 ? origin.layer : "";
    for (const auto& [other, value] : origin.swept) {
      const bool is_said = contains(axes, other) || other == "threads" || has_no_order(other);
      name += is_said ? "" : fmt::format(" {}={}", other, value);
    }
    name = trim(fmt::format("{} {}", name, plain_words(labels.each[i])));
    const std::size_t number = numbers.try_emplace(name, all.size()).first->second;
    all.resize(numbers.size(), {name});
    all[number].positions.push_back(positions[i]);
  }
  return all;
}

RateUnit rate_unit_for(const Run& run, std::span<const std::size_t> positions) {
  const bool moves_bytes = std::ranges::all_of(
      positions, [&](std::size_t position) { return run.cases[position].problem.op->is_light; });
  return moves_bytes ? RateUnit{"GB/s", gbytes_per_second} : RateUnit{"GFLOP/s", gflops};
}

}  // namespace opscope
