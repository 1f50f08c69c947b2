#include <fmt/format.h>

#include <utility>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/neighbours.h"
#include "engine/model/operator.h"
#include "engine/report/speedups/speedup_words.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// The price of a narrower dtype: the largest error of the contenders that have a ratio.
std::string accuracy_condition(const Run& run, std::span<const SpeedupRow> rows) {
  std::optional<double> worst;
  for (const SpeedupRow& row : rows) {
    if (row.ratio && run.timed(row.contender)->metrics.contains("error_vs_f32")) {
      worst = std::max(worst.value_or(0), run.timed(row.contender)->metrics.at("error_vs_f32"));
    }
  }
  return worst ? fmt::format(
                     "if an error of {}{}% in a layer's output, on random data, is acceptable",
                     rows.size() > 1 ? "up to " : "", format_number(100 * *worst))
               : "if its accuracy is enough";
}

/// For each layer, the best of its other layouts and the best of its other dtypes.
void advise_on_neighbours(const Run& run, const Speedup& speedup, std::vector<std::string>& out) {
  std::map<std::pair<std::size_t, bool>, const SpeedupRow*> best;
  for (const SpeedupRow& row : speedup.rows) {
    const Problem& before = run.cases[row.baseline].problem;
    const Problem& after = run.cases[row.contender].problem;
    const bool is_dtype = after.types.input != before.types.input;
    if (row.ratio && is_clear_gain(*row.ratio) &&
        is_deployable(stack_of(run.cases[row.contender].impl)) &&
        (is_dtype || after.layout != before.layout)) {
      const SpeedupRow*& own = best[{row.baseline, is_dtype}];
      own = own == nullptr || row.ratio->value > own->ratio->value ? &row : own;
    }
  }
  for (const auto& [kind, row] : best) {
    const Case& layer = run.cases[kind.first];
    const Case& other = run.cases[row->contender];
    out.push_back(fmt::format(
        "{} is {} in {}{}{}: {}.", layer.name, format_speedup(row->ratio->value),
        other.problem.layout == Layout::native && !kind.second ? "the " : "",
        difference_from(layer, other),
        other.impl == layer.impl ? "" : " with " + plain_words(other.impl),
        kind.second ? "use it " + accuracy_condition(run, {row, 1}) : "change its layout"));
  }
}

/// Where the user's kernel is farthest behind.
void advise_on_kernels(const Run& run, const Speedup& speedup, std::vector<std::string>& out) {
  std::map<std::string, const SpeedupRow*> worst;
  for (const SpeedupRow& row : speedup.rows) {
    const std::string& impl = run.cases[row.contender].impl;
    if (row.ratio && row.ratio->is_repeated && row.ratio->high < 1 &&
        row.ratio->value < 1 / least_gain && speedup.variants[row.variant].matched > 1 &&
        is_users(run.info, impl)) {
      const SpeedupRow*& own = worst[impl];
      own = own == nullptr || row.ratio->value < own->ratio->value ? &row : own;
    }
  }
  for (const auto& [impl, row] : worst) {
    out.push_back(fmt::format("{} loses most on {}, where it is {}: tune that shape first.", impl,
                              run.cases[row->contender].name, format_speedup(row->ratio->value)));
  }
}

/// The same variant's gain with its inputs quantized, or 0 if the run has not timed that.
double gain_with_quantizing(std::span<const Speedup> speedups, std::span<const SpeedupRow> rows) {
  const auto found = std::ranges::find(speedups, "quantized", &Speedup::id);
  if (found == speedups.end()) {
    return 0;
  }
  const auto same = std::ranges::find_first_of(found->rows, rows, {}, &SpeedupRow::contender,
                                               &SpeedupRow::contender);
  return same == found->rows.end() ? 0 : found->variants[same->variant].geomean.value_or(0);
}

/// For a dtype, a layout or fusing, if nearly all layers agree and none has failed.
void advise_on_choice(const RunAnalysis& analysis, const Speedup& speedup,
                      std::vector<std::string>& out) {
  const Run& run = analysis.run;
  // What holds for a network's one pooling is no advice for the network.
  std::size_t most = 0;
  for (const SpeedupVariant& one : speedup.variants) {
    const bool is_light = run.cases[speedup.rows[one.example].contender].problem.op->is_light;
    most = std::max(most, is_light && !analysis.sums.empty() ? 0 : one.judged);
  }
  const SpeedupVariant best =
      std::ranges::max(speedup.variants, {}, [&](const SpeedupVariant& one) {
        const bool is_light = run.cases[speedup.rows[one.example].contender].problem.op->is_light;
        return std::tuple(!is_light || analysis.sums.empty(), 2 * one.judged > most,
                          can_be_deployed(run, speedup, one), one.geomean);
      });
  std::vector<SpeedupRow> rows = speedup.rows;
  std::erase_if(rows, [&](const SpeedupRow& row) {
    return row.variant != speedup.rows[best.example].variant;
  });
  const auto is_in_doubt = [&](const SpeedupRow& row) {
    const std::optional<Result>& result = run.results[row.contender];
    return row.ratio ? !row.ratio->is_repeated : result && is_failure(result->verdict.status);
  };
  const auto is_disturbed = [&](std::size_t position) {
    return run.results[position] && run.results[position]->disturbed;
  };
  const auto disturbed = std::ranges::count_if(speedup.rows, [&](const SpeedupRow& row) {
    return is_disturbed(row.baseline) || is_disturbed(row.contender);
  });
  if (!best.geomean || std::cmp_greater(disturbed, best.judged) ||
      !can_be_deployed(run, speedup, best) || std::ranges::any_of(rows, is_in_doubt)) {
    return;
  }
  const auto is_nearly_all = [&](std::size_t count) { return 4 * count >= 3 * best.judged; };
  const bool is_dtype = speedup.id == "dtype";
  const std::string name = variant_words(run, speedup, best);
  const double quantized = is_dtype ? gain_with_quantizing(analysis.speedups, rows) : 0;
  std::string caveat;
  if (is_dtype && run.cases[rows.front().contender].problem.types.input == Dtype::s8) {
    caveat = quantized > 0 ? fmt::format(", and is {} with quantizing", format_speedup(quantized))
                           : ", without quantizing";
  }
  if (*best.geomean >= least_gain && is_nearly_all(best.faster) &&
      (quantized == 0 || quantized >= least_gain)) {
    out.push_back(fmt::format("Use {}{}. It won every round against {} on {} of {}{}.", name,
                              is_dtype ? ' ' + accuracy_condition(run, rows) : "",
                              baseline_words(speedup), best.faster, counted(best.judged, "case"),
                              caveat));
  } else if (*best.geomean <= 1 / least_gain && is_nearly_all(best.slower)) {
    out.push_back(fmt::format(
        "For speed on this device, stay with {}. It won every round against {} on {} of {}.",
        baseline_words(speedup), name, best.slower, counted(best.judged, "case")));
  }
}

}  // namespace

void advise_on_speedups(const RunAnalysis& analysis, std::vector<std::string>& out) {
  for (const Speedup& speedup : analysis.speedups) {
    if (speedup.is_of_neighbours()) {
      advise_on_neighbours(analysis.run, speedup, out);
    } else if (speedup.is_of_implementations()) {
      advise_on_kernels(analysis.run, speedup, out);
    } else if (analysis.rankings.empty() &&
               (speedup.id == "dtype" || speedup.id == "layout" || speedup.id == "fusion")) {
      advise_on_choice(analysis, speedup, out);
    }
  }
}

}  // namespace opscope
