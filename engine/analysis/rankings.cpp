#include "engine/analysis/rankings.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/analysis/tunings.h"
#include "engine/base/text.h"
#include "engine/catalog/studies.h"
#include "engine/model/operator.h"
#include "engine/wording/labels.h"

namespace opscope {

double time_or_infinity(const Run& run, std::size_t position) {
  const Result* const result = run.trusted(position);
  return result ? result->timing->median_us : INFINITY;
}

bool is_first_choice(const Case& one) {
  return !one.variant.algorithm.empty() && place_on(one, algorithm_axis) == 0;
}

std::vector<Ranking> find_rankings(const Run& run) {
  std::vector<Ranking> rankings;
  std::map<std::string, std::size_t> numbers;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    Case one = run.cases[position];
    // Beside a kernel's combinations, a case that has no choice would be a ranking of one.
    const bool is_of_a_tuning =
        is_a_combination(run, one) ||
        (one.variant.algorithm.empty() && !run.info.settings.device.plug_ins.tuning.empty());
    const bool of_algorithms = place_on(one, algorithm_axis).has_value() && !is_of_a_tuning;
    if (!of_algorithms && !place_on(one, configuration_axis)) {
      continue;
    }
    one.variant.algorithm.clear();
    const std::string title =
        of_algorithms ? fmt::format("Algorithms for {}, {}", one.name, case_label(one))
                      : fmt::format("Configurations for {}, {}", one.name,
                                    trim(one.problem.op->name + ' ' + one.variant.label()));
    const auto [number, is_new] =
        numbers.try_emplace(title + one.problem.full_shape().key(), rankings.size());
    if (is_new) {
      rankings.push_back({title, of_algorithms});
    }
    rankings[number->second].positions.push_back(position);
  }
  for (Ranking& ranking : rankings) {
    std::ranges::stable_sort(ranking.positions, {},
                             [&](std::size_t position) { return time_or_infinity(run, position); });
    const VariantLabels labels = variant_labels(run.cases, ranking.positions);
    for (std::size_t i = 0; i < ranking.positions.size(); ++i) {
      ranking.labels.push_back(labels.full(i));
    }
  }
  return rankings;
}

}  // namespace opscope
