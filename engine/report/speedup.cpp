#include "engine/report/speedup.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/text.h"
#include "engine/measure/statistics.h"

namespace opscope {
namespace {

struct Rule {
  const char* id;
  const char* title;
  const char* baseline_name;
  /// Turns a case into the one that it is compared with.
  void (*to_baseline)(Case&);
};

constexpr std::array<Rule, 3> rules{{
    {"fusion", "Gain from fusing", "unfused", [](Case& one) { one.impl += "-unfused"; }},
    {"dtype", "Speed-up over f32", "f32", [](Case& one) { one.problem.dtype = Dtype::f32; }},
    {"layout", "Speed-up over NCHW", "nchw", [](Case& one) { one.problem.layout = Layout::nchw; }},
}};

std::string identity(const Case& one) {
  return one.key() + ' ' + one.preset + ' ' + one.name;
}

std::optional<Ratio> ratio_of(const std::optional<Result>& baseline,
                              const std::optional<Result>& contender) {
  if (!baseline || !contender || !baseline->timing || !contender->timing) {
    return std::nullopt;
  }
  const Timing& before = *baseline->timing;
  const Timing& after = *contender->timing;
  Ratio ratio{
      before.median_us / after.median_us, before.low_us / after.high_us,
      before.high_us / after.low_us,
      baseline->verdict.status == Status::inexact || contender->verdict.status == Status::inexact};
  // The two sides' rounds ran next to each other, so a slow spell of the machine cancels.
  const std::size_t rounds = baseline->rounds.size();
  if (rounds > 1 && contender->rounds.size() == rounds) {
    ratio.low = ratio.high = ratio.value;
    for (std::size_t i = 0; i < rounds; ++i) {
      const double one =
          median(baseline->rounds[i].times_us) / median(contender->rounds[i].times_us);
      ratio.low = std::min(ratio.low, one);
      ratio.high = std::max(ratio.high, one);
    }
  }
  return ratio;
}

Speedup apply(const Rule& rule, const Run& run, const std::map<std::string, std::size_t>& places) {
  Speedup speedup{rule.id, rule.title, rule.baseline_name};
  std::vector<double> ratios;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    Case wanted = run.cases[position];
    rule.to_baseline(wanted);
    const auto baseline = places.find(identity(wanted));
    if (baseline != places.end() && baseline->second != position) {
      const auto ratio = ratio_of(run.results[baseline->second], run.results[position]);
      speedup.rows.push_back({baseline->second, position, ratio});
      if (ratio) {
        ratios.push_back(ratio->value);
      }
    }
  }
  speedup.matched = ratios.size();
  speedup.geomean = ratios.empty() ? std::nullopt : std::optional(geometric_mean(ratios));
  const auto is_int8 = [&](const SpeedupRow& row) {
    return run.cases[row.contender].problem.dtype == Dtype::s8;
  };
  if (speedup.id == "dtype" && std::ranges::all_of(speedup.rows, is_int8)) {
    speedup.title = "INT8 speed-up";
  }
  return speedup;
}

}  // namespace

std::vector<Speedup> find_speedups(const Run& run) {
  std::map<std::string, std::size_t> places;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    places.emplace(identity(run.cases[position]), position);
  }
  std::vector<Speedup> speedups;
  for (const Rule& rule : rules) {
    if (Speedup speedup = apply(rule, run, places); !speedup.rows.empty()) {
      speedups.push_back(std::move(speedup));
    }
  }
  return speedups;
}

std::string format_ratio(double ratio) {
  return fmt::format("{:.{}f}×", ratio, ratio < 0.1 ? 3 : 2);
}

std::string describe_geomean(const Speedup& speedup) {
  if (!speedup.geomean) {
    return "no valid pair";
  }
  const bool partial = speedup.matched < speedup.rows.size();
  const bool inexact = std::ranges::any_of(
      speedup.rows, [](const SpeedupRow& row) { return row.ratio && row.ratio->inexact; });
  return fmt::format("geomean {} over {}{}{}", format_ratio(*speedup.geomean),
                     partial ? fmt::format("{} of ", speedup.matched) : "",
                     counted(speedup.rows.size(), "pair"), inexact ? ", inexact" : "");
}

std::string missing_reason(const Run& run, const Speedup& speedup, const SpeedupRow& row) {
  for (const std::size_t side : {row.contender, row.baseline}) {
    if (const std::optional<Result>& result = run.results[side]; result && !result->timing) {
      return (side == row.baseline ? speedup.baseline_name + " " : "") +
             std::string(name_of(result->verdict.status));
    }
  }
  return "";
}

}  // namespace opscope
