#include <algorithm>
#include <cmath>

#include "engine/analysis/comparing/change.h"
#include "engine/statistics/calm.h"
#include "engine/statistics/paired_estimate.h"
#include "engine/statistics/statistics.h"

// All sizes of change here are logarithms of ratios.
namespace opscope {
namespace {

/// One figure over a result's rounds.
struct Level {
  double mean = 0;
  std::vector<double> distances;  ///< Of each round from the mean.
  double deviation = 0;

  double error() const { return deviation / std::sqrt(distances.size()); }
};

/// A round that lies far above the others is pulled in, so that one stall does not decide. One far
/// below is not: it shows that the others were slowed.
Level level_of(std::vector<float> rounds) {
  const double middle = median(rounds);
  std::vector<float> distances(rounds.size());
  std::ranges::transform(rounds, distances.begin(),
                         [&](float value) { return std::abs(value - middle); });
  const double reach = 3 * 1.4826 * median(distances) + 0.02;
  const auto count = static_cast<double>(rounds.size());
  Level level;
  for (float& value : rounds) {
    value = static_cast<float>(std::min<double>(value, middle + reach));
    level.mean += value / count;
  }
  double squares = 0;
  for (const float value : rounds) {
    squares += std::pow(level.distances.emplace_back(value - level.mean), 2);
  }
  level.deviation = std::sqrt(squares / std::max(count - 1, 1.0));
  return level;
}

/// Method 1 kept the samples that waited. If too few others are left of a result that is not
/// disturbed, its threads outnumbered the CPUs, and their waits are a part of its time.
std::vector<Round> rounds_that_count(const Result& result) {
  const std::vector<Round> calm = calm_rounds(result.rounds, calm_for_times);
  return are_too_few(calm.size(), result.rounds.size()) ? result.rounds : calm;
}

/// What one result's calm rounds say.
struct Evidence {
  double median_us = 0;
  double time = 0;
  double probe = 0;
  Level paced;
  double calmest = 0;  ///< Paced, from its lowest time and probe.

  Evidence(const Result& result, bool uses_probe, const StoredRule& rule) {
    std::vector<float> times;
    std::vector<float> probes;
    const std::vector<Round> rounds = rounds_that_count(result);
    median_us = summarise(rounds).median_us;
    for (const Round& round : rounds) {
      const bool has_probe = uses_probe && !round.probes_us.empty();
      times.push_back(static_cast<float>(std::log(median(round.times_us))));
      probes.push_back(has_probe ? static_cast<float>(std::log(median(round.probes_us))) : 0);
    }
    const auto highest_probe = static_cast<float>(median(probes)) + rule.stalled_probe;
    std::vector<float> paces(times.size());
    std::ranges::transform(times, probes, paces.begin(), [&](float own, float pace) {
      return static_cast<float>(own - rule.pace_share * std::min(pace, highest_probe));
    });
    time = level_of(times).mean;
    probe = level_of(probes).mean;
    paced = level_of(paces);
    calmest = std::ranges::min(times) - rule.pace_share * std::ranges::min(probes);
  }
};

/// How much of a slow-down a GPU's lower clock could account for.
double clock_change(const Result& a, const Result& b) {
  const int before = a.clocks().value_or(Clocks()).sm_mhz;
  const int after = b.clocks().value_or(Clocks()).sm_mhz;
  return before > 0 && after > 0 ? std::log(static_cast<double>(before) / after) : 0;
}

/// The part of a margin that the rounds account for.
double margin_of_rounds(const Level& before, const Level& after, const Drift& drift,
                        const StoredRule& rule) {
  const double of_rounds =
      std::min(rule.round_deviations * drift.of_rounds, rule.most_drift_from_rounds);
  return std::max(rule.standard_errors * std::hypot(before.error(), after.error()),
                  drift.runs_suffice ? 0 : of_rounds);
}

/// Cases stray together as far as their rounds of one number did. `shared` is of one cause for all.
ErrorParts split_error(const Level& before, const Level& after, double margin, double shared) {
  ErrorParts parts;
  for (std::int64_t run = 0; const Level* level : {&before, &after}) {
    for (std::int64_t cause = --run; const double distance : level->distances) {
      parts[cause] = distance;
      cause -= 2;
    }
  }
  const double whole = half_width(parts);
  for (auto& [cause, part] : parts) {
    part *= whole > 0 ? margin / whole : 0;
  }
  parts[0] = whole > 0 ? std::sqrt(shared * (shared + 2 * margin)) : margin + shared;
  return parts;
}

}  // namespace

double round_spread(const Result& a, const Result& b, bool same_device, const StoredRule& rule) {
  return std::hypot(Evidence(a, same_device, rule).paced.deviation,
                    Evidence(b, same_device, rule).paced.deviation);
}

// Neighbours, so that a real change somewhere among the runs is only one step of many.
std::optional<double> usual_step(std::span<const Timing> runs, const StoredRule& rule) {
  const auto level = [&](const Timing& run) {
    return std::lerp(std::log(run.median_us), std::log(run.paced.value_or(run.median_us)),
                     rule.pace_share);
  };
  std::vector<float> steps;
  for (std::size_t i = 1; i < runs.size(); ++i) {
    steps.push_back(static_cast<float>(std::abs(level(runs[i]) - level(runs[i - 1]))));
  }
  return runs.size() < rule.least_precedents ? std::nullopt : std::optional(median(steps));
}

Judgement judge_change(const Result& a, const Result& b, bool same_device, double threshold,
                       const Drift& drift, const StoredRule& rule) {
  if (a.disturbed || b.disturbed) {
    return without_verdict(a, b, "disturbed");
  }
  if (std::min(a.rounds.size(), b.rounds.size()) < least_calm_rounds) {
    return without_verdict(a, b, "too few rounds");
  }
  const Evidence before(a, same_device, rule);
  const Evidence after(b, same_device, rule);
  const double ratio = after.median_us / before.median_us;
  const double raw = std::log(ratio);
  const double change = after.paced.mean - before.paced.mean;
  const double of_rounds = margin_of_rounds(before.paced, after.paced, drift, rule);
  const double pace = rule.pace_share_doubt * std::abs(after.probe - before.probe);
  const double margin = std::hypot(
      std::max(of_rounds, rule.usual_steps * drift.of_runs.value_or(0)) + rule.unseen_drift, pace);
  const double clock = same_device ? clock_change(a, b) : 0;
  const double low = change - margin - std::max(clock, 0.0);
  const double high = change + margin - std::min(clock, 0.0);
  Judgement judged{
      .ratio = ratio,
      .low = std::exp(std::min(low, raw)),
      .high = std::exp(std::max(high, raw)),
      .error = split_error(before.paced, after.paced, of_rounds, (high - low) / 2 - of_rounds),
      .correction = (low + high) / 2 - raw};

  const double least = std::log1p(threshold);
  const auto [smallest, largest] =
      std::minmax({raw, change, after.time - before.time, after.calmest - before.calmest});
  constexpr double worth_saying = 0.03;
  if (std::max({high, -low, std::abs(raw)}) <= least) {
    judged.change = Change::same;
  } else if (low > 0 && smallest > least) {
    judged.change = Change::slower;
  } else if (high < 0 && largest < -least) {
    judged.change = Change::faster;
  } else if (std::abs(clock) > worth_saying) {
    judged.doubt = "the GPU's clock differed";
  } else if (pace > worth_saying) {
    judged.doubt = "the machine's speed differed";
  }
  return judged;
}

}  // namespace opscope
