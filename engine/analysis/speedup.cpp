#include "engine/analysis/speedup.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/neighbours.h"
#include "engine/catalog/studies.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/quantize/quantize.h"
#include "engine/ops/rowwise/rowwise.h"
#include "engine/ops/table.h"
#include "engine/statistics/paired_estimate.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// Turns a case into the one that it is compared with, or returns false. An empty `impl` is any.
using Derive = std::function<bool(Case&)>;

bool to_other_op(Case& one, const Operator& op, std::initializer_list<const char*> kept) {
  Fields fields;
  for (const char* name : kept) {
    fields[name] = std::to_string(one.problem.shape.at(name));
  }
  one.problem = make_problem(op, fields, Dtype::f32);
  one.impl.clear();
  return true;
}

bool to_unfused(Case& one) {
  one.impl += "-unfused";
  return one.problem.op->is_fused;
}

bool to_f32(Case& one) {
  one.problem.types.output.reset();
  one.impl.clear();
  return std::exchange(one.problem.types.input, Dtype::f32) != Dtype::f32;
}

bool to_nchw(Case& one) {
  return std::exchange(one.problem.layout, Layout::nchw) != Layout::nchw;
}

bool to_uniform_data(Case& one) {
  return !std::exchange(one.variant.fill, "uniform").empty();
}

bool to_three_passes(Case& one) {
  return one.problem.op->family == rowwise_encode().family &&
         to_other_op(one, sub_scale_sum(), {"rows", "cols"});
}

bool to_quantizer(Case& one) {
  return one.problem.types.input == Dtype::s8 && one.problem.op == &conv_fwd() &&
         !one.problem.shape.find("d") && to_other_op(one, quantize_int8(), {"n", "c", "h", "w"});
}

struct Rule {
  const char* id;
  std::string title;
  std::string baseline_name;
  Derive baseline;
  Derive extra = nullptr;
};

const std::array<Rule, 6> rules{{
    {"fill", "Speed-up over uniform data", "uniform", to_uniform_data},
    {"fusion", "Gain from fusing", "unfused", to_unfused},
    {"dtype", "Speed-up over f32", "f32", to_f32},
    {"quantized", "INT8 speed-up, quantizing included", "f32", to_f32, to_quantizer},
    {"rowwise", "Time relative to sub_scale_sum", "sub_scale_sum", to_three_passes},
    {"layout", "Speed-up over NCHW", "nchw", to_nchw},
}};

/// Finds cases by what is measured. A name plays no part, and the first of equals is taken.
class Index {
 public:
  explicit Index(const Run& run) : run_(run) {
    for (std::size_t position = 0; position < run.cases.size(); ++position) {
      Case one = run.cases[position];
      places_.emplace(one.key() + ' ' + one.fill, position);
      one.impl.clear();
      places_.emplace(one.key() + ' ' + one.fill, position);
    }
  }

  /// Where any implementation will do, the case's own is preferred.
  std::optional<std::size_t> derived(std::size_t position, const Derive& derive) const {
    Case wanted = run_.cases[position];
    if (!derive(wanted)) {
      return std::nullopt;
    }
    for (const std::string& impl :
         {wanted.impl.empty() ? run_.cases[position].impl : wanted.impl, wanted.impl}) {
      wanted.impl = impl;
      if (const auto found = places_.find(wanted.key() + ' ' + wanted.fill);
          found != places_.end()) {
        const bool itself = run_.cases[found->second].key() == run_.cases[position].key();
        return itself ? std::nullopt : std::optional(found->second);
      }
    }
    return std::nullopt;
  }

 private:
  const Run& run_;
  std::map<std::string, std::size_t> places_;
};

std::optional<double> rough_ratio(const Run& run, const SpeedupRow& row) {
  if (row.ratio || !run.timed(row.baseline) || !run.timed(row.contender) ||
      (row.extra && !run.timed(row.extra))) {
    return std::nullopt;
  }
  const auto us = [&](std::size_t position) { return run.timed(position)->timing->median_us; };
  return us(row.baseline) / (us(row.contender) + (row.extra ? us(*row.extra) : 0));
}

void add_rough_ratios(const Run& run, Speedup& speedup) {
  std::vector<std::vector<double>> ratios(speedup.variants.size());
  for (SpeedupRow& row : speedup.rows) {
    row.rough = rough_ratio(run, row);
    if (row.rough && !speedup.variants[row.variant].geomean) {
      ratios[row.variant].push_back(*row.rough);
    }
  }
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    speedup.variants[i].rough =
        ratios[i].empty() ? std::nullopt : std::optional(geometric_mean(ratios[i]));
  }
}

void add_ratios_and_variants(const Run& run, Speedup& speedup) {
  std::vector<std::size_t> positions(speedup.rows.size());
  std::ranges::transform(speedup.rows, positions.begin(), &SpeedupRow::contender);
  const VariantLabels labels = variant_labels(run.cases, positions);
  std::vector<std::string> names;
  std::vector<std::vector<double>> ratios;
  for (std::size_t i = 0; i < speedup.rows.size(); ++i) {
    SpeedupRow& row = speedup.rows[i];
    row.ratio = ratio_of(run, row);
    row.variant =
        add_once(names, speedup.is_of_neighbours()
                            ? difference_from(run.cases[row.baseline], run.cases[row.contender])
                            : labels.full(i));
    speedup.variants.resize(names.size());
    ratios.resize(names.size());
    SpeedupVariant& variant = speedup.variants[row.variant];
    variant.name = names[row.variant];
    variant.example = variant.pairs++ == 0 ? i : variant.example;
    const bool has_no_time = run.results[row.contender] && run.timed(row.contender) == nullptr;
    variant.judged += row.ratio || (has_no_time && run.timed(row.baseline) != nullptr) ? 1 : 0;
    variant.faster += row.ratio && row.ratio->low > 1 ? 1 : 0;
    variant.slower += row.ratio && row.ratio->high < 1 ? 1 : 0;
    if (row.ratio) {
      ratios[row.variant].push_back(row.ratio->value);
      variant.inexact = variant.inexact || row.ratio->inexact;
    }
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    speedup.variants[i].matched = ratios[i].size();
    speedup.variants[i].geomean =
        ratios[i].empty() ? std::nullopt : std::optional(geometric_mean(ratios[i]));
  }
  add_rough_ratios(run, speedup);
}

Speedup apply(const Rule& rule, const Run& run, const Index& index) {
  Speedup speedup{rule.id, rule.title, rule.baseline_name};
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const auto extra = rule.extra ? index.derived(position, rule.extra) : std::nullopt;
    if (rule.extra && !extra) {
      continue;
    }
    if (const auto baseline = index.derived(position, rule.baseline)) {
      speedup.rows.push_back({*baseline, position, extra});
    }
  }
  add_ratios_and_variants(run, speedup);
  const auto is_int8 = [&](const SpeedupRow& row) {
    return run.cases[row.contender].problem.types.input == Dtype::s8;
  };
  if (speedup.id == "dtype" && std::ranges::all_of(speedup.rows, is_int8)) {
    speedup.title = "INT8 speed-up";
  }
  return speedup;
}

Speedup speedup_of_neighbours(const Run& run) {
  Speedup speedup{"neighbours", "Neighbours", "as it is"};
  std::map<std::string, std::size_t> layers;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Case& one = run.cases[position];
    const std::optional<std::int64_t> place = place_on(one, neighbour_axis);
    if (place == 0) {
      layers[one.origin.layer] = position;
    } else if (place && layers.contains(one.origin.layer)) {
      speedup.rows.push_back({layers[one.origin.layer], position});
    }
  }
  add_ratios_and_variants(run, speedup);
  return speedup;
}

/// Empty if implementations are not to be compared.
std::string baseline_of(const Run& run) {
  const RunSettings& settings = run.info.settings;
  const PlugIns& plug_ins = settings.device.plug_ins;
  if (!settings.baseline_impl.empty() || plug_ins.files.empty()) {
    return settings.baseline_impl;
  }
  const std::vector<std::string> names = possible_baselines(run);
  // A library, else a definition's reference or torch, else the first kernel.
  const auto best = std::ranges::min_element(names, {}, [&](const std::string& name) {
    return std::tuple(plug_ins.find(name) != nullptr, name != reference_plug_in,
                      name != torch_plug_in);
  });
  return best == names.end() ? "" : *best;
}

}  // namespace

std::optional<Ratio> ratio_of(const Run& run, const SpeedupRow& row) {
  std::vector<const Result*> sides;  // The baseline, then the parts of the contender.
  for (const std::optional<std::size_t> position :
       {std::optional(row.baseline), std::optional(row.contender), row.extra}) {
    if (position && !run.trusted(position)) {
      return std::nullopt;
    }
    if (position) {
      sides.push_back(&*run.results[*position]);
    }
  }
  const auto quotient = [&](const auto& of_baseline, const auto& of_contender) {
    return of_baseline(*sides[0]) /
           (of_contender(*sides[1]) + (row.extra ? of_contender(*sides[2]) : 0));
  };
  const auto middle = [](const Result& result) { return result.timing->median_us; };
  const auto low = [](const Result& result) { return result.timing->low_us; };
  const auto high = [](const Result& result) { return result.timing->high_us; };
  Ratio ratio{quotient(middle, middle), quotient(low, high), quotient(high, low),
              std::ranges::any_of(sides, &Result::is_inexact)};

  // The sides took turns, or else ran next to each other, so a slow spell of the machine cancels.
  std::vector<double> by_round;
  for (const TurnRatio& own : turn_ratios(*sides[1], *sides[0])) {
    // The extra step is another op, which took no turns with them.
    for (const double extra_us :
         {row.extra ? low(*sides[2]) : 0, row.extra ? high(*sides[2]) : 0}) {
      by_round.push_back(1 / (std::exp(-own.log_ratio) + extra_us / middle(*sides[0])));
    }
  }
  const std::size_t rounds = sides[0]->rounds.size();
  const auto has_as_many = [&](const Result* side) { return side->rounds.size() == rounds; };
  if (by_round.empty() && std::ranges::all_of(sides, has_as_many)) {
    for (std::size_t i = 0; i < rounds; ++i) {
      const auto in_round = [i](const Result& result) { return median(result.rounds[i].times_us); };
      by_round.push_back(quotient(in_round, in_round));
    }
  }
  ratio.is_repeated =
      std::ranges::all_of(sides, [](const Result* side) { return side->rounds.size() > 1; });
  if (rounds > 1 && !by_round.empty()) {
    ratio.low = std::min(ratio.value, std::ranges::min(by_round));
    ratio.high = std::max(ratio.value, std::ranges::max(by_round));
  }
  return ratio;
}

std::string Speedup::describe(const SpeedupVariant& variant) const {
  const std::string share =
      is_of_implementations() && variant.judged > 0
          ? fmt::format("right and faster on {} of {} ({}%); ", variant.faster, variant.judged,
                        100 * variant.faster / variant.judged)
          : "";
  if (!variant.geomean) {
    return share + "no valid pair";
  }
  return fmt::format("{}geomean {} over {}{}{}", share, format_speedup(*variant.geomean),
                     variant.matched < variant.pairs ? fmt::format("{} of ", variant.matched) : "",
                     counted(variant.pairs, "pair"), variant.inexact ? ", inexact" : "");
}

Speedup speedup_over(const Run& run, const std::string& baseline) {
  const auto to_baseline = [&](Case& one) {
    one.impl = baseline;
    return true;
  };
  return apply({"impl", "Speed-up over " + baseline, baseline, to_baseline}, run, Index(run));
}

std::vector<std::string> possible_baselines(const Run& run) {
  std::map<std::string, const Case*> first_with;
  std::vector<std::string> names;
  for (const Case& one : run.cases) {
    const Case& first =
        *first_with.try_emplace(one.problem.key() + one.variant.key(), &one).first->second;
    if (first.impl != one.impl) {
      add_once(names, first.impl);
      add_once(names, one.impl);
    }
  }
  return names;
}

std::vector<Speedup> find_speedups(const Run& run) {
  if (Speedup neighbours = speedup_of_neighbours(run); !neighbours.rows.empty()) {
    return {std::move(neighbours)};
  }
  const Index index(run);
  std::vector<Speedup> speedups;
  if (const std::string baseline = baseline_of(run); !baseline.empty()) {
    speedups.push_back(speedup_over(run, baseline));
  }
  for (const Rule& rule : rules) {
    speedups.push_back(apply(rule, run, index));
  }
  std::erase_if(speedups, [](const Speedup& speedup) { return speedup.rows.empty(); });
  return speedups;
}

std::string missing_reason(const Run& run, const Speedup& speedup, const SpeedupRow& row) {
  for (const std::size_t side : {row.contender, row.baseline, row.extra.value_or(row.contender)}) {
    if (const std::optional<Result>& result = run.results[side]; result && !run.trusted(side)) {
      const std::string other = side == row.baseline ? speedup.baseline_name + " " : "quantizing ";
      return (side == row.contender ? "" : other) +
             std::string(result->timing ? "disturbed" : name_of(result->verdict.status));
    }
  }
  return "";
}

}  // namespace opscope
