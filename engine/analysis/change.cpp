#include "engine/analysis/change.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/model/settings.h"
#include "engine/model/statistics.h"

// All sizes of change here are logarithms of ratios.
namespace opscope {
namespace {

constexpr std::size_t least_rounds = rounds_per_slow_case;
constexpr double standard_errors = 2.5;
constexpr double least_margin = 0.01;
/// The probe is all arithmetic, so it feels a busy sibling thread more than most kernels do. A case
/// is taken to follow this share of its change, give or take the second.
constexpr double pace_share = 0.8;
constexpr double pace_share_doubt = 0.25;
/// A machine whose probe wavers within a run also drifts between runs, in ways that the probe does
/// not follow. These two were fitted to real runs on such a machine.
constexpr double drift_per_probe_error = 20;
constexpr double most_drift = 0.22;
/// Taking off a thread's wait can take off too much, since the other threads went on meanwhile.
constexpr double doubt_per_wait_share = 0.25;

/// Other work only ever slows a case, and some of it escapes the probe. So the calmest round counts
/// for more than the others.
constexpr double calm_weight = 1.0 / 3;
/// A round's probe that lies further above the others was itself stalled.
constexpr float stalled_probe = 0.5F;

/// A mean over rounds.
struct Estimate {
  double mean = 0;
  double variance = 0;  ///< Of the mean.

  Estimate operator-(const Estimate& other) const {
    return {mean - other.mean, variance + other.variance};
  }
  double error() const { return std::sqrt(variance); }
};

/// A round that lies far above the others is pulled in, so that one stall does not decide. One far
/// below is not: it shows that the others were disturbed.
Estimate estimate(std::vector<float> rounds) {
  const double middle = median(rounds);
  std::vector<float> distances(rounds.size());
  std::ranges::transform(rounds, distances.begin(),
                         [&](float value) { return std::abs(value - middle); });
  const double reach = 3 * 1.4826 * median(distances) + 0.02;
  const auto count = static_cast<double>(rounds.size());
  Estimate estimate;
  for (float& value : rounds) {
    value = static_cast<float>(std::min<double>(value, middle + reach));
    estimate.mean += value / count;
  }
  for (const float value : rounds) {
    estimate.variance += std::pow(value - estimate.mean, 2) / count / std::max(count - 1, 1.0);
  }
  return estimate;
}

/// What one result's rounds say.
struct Evidence {
  Estimate own;  ///< Its time without the waits for a CPU.
  Estimate probe;
  Estimate paced;
  double calm = 0;  ///< Paced, from its lowest time and probe.
  double wait_share = 0;

  explicit Evidence(const Result& result) {
    std::vector<float> owns;
    std::vector<float> probes;
    for (const Round& round : result.rounds) {
      std::vector<float> running = round.times_us;
      for (std::size_t i = 0; i < round.waits_us.size(); ++i) {
        running[i] = std::max(running[i] - round.waits_us[i], running[i] / 10);
      }
      const double typical = median(running);
      wait_share +=
          (1 - typical / median(round.times_us)) / static_cast<double>(result.rounds.size());
      owns.push_back(static_cast<float>(std::log(typical)));
      probes.push_back(
          round.probes_us.empty() ? 0 : static_cast<float>(std::log(median(round.probes_us))));
    }
    const auto highest_probe = static_cast<float>(median(probes)) + stalled_probe;
    std::vector<float> paces(owns.size());
    std::ranges::transform(owns, probes, paces.begin(), [&](float time, float pace) {
      return static_cast<float>(time - pace_share * std::min(pace, highest_probe));
    });
    own = estimate(owns);
    probe = estimate(probes);
    paced = estimate(paces);
    calm = std::ranges::min(owns) - pace_share * std::ranges::min(probes);
    paced.mean = std::lerp(paced.mean, calm, calm_weight);
  }
};

/// How much of a slow-down a GPU's lower clock could account for.
double clock_change(const Result& a, const Result& b) {
  const int before = a.clocks().value_or(Clocks()).sm_mhz;
  const int after = b.clocks().value_or(Clocks()).sm_mhz;
  return before > 0 && after > 0 ? std::log(static_cast<double>(before) / after) : 0;
}

}  // namespace

std::string_view name_of(Change change) {
  constexpr std::array<std::string_view, 5> names{"slower", "faster", "same", "unclear",
                                                  "unmatched"};
  return names.at(static_cast<std::size_t>(change));
}

Judgement judge_change(const Result& a, const Result& b, bool same_device, double threshold) {
  const double ratio = b.timing->median_us / a.timing->median_us;
  if (std::min(a.rounds.size(), b.rounds.size()) < least_rounds) {
    return {ratio, b.timing->low_us / a.timing->high_us, b.timing->high_us / a.timing->low_us,
            Change::unclear, "too few rounds"};
  }
  const Evidence before(a);
  const Evidence after(b);
  const double raw = std::log(ratio);
  const double own = (after.own - before.own).mean;
  const Estimate probe = after.probe - before.probe;
  const Estimate change = same_device ? after.paced - before.paced : after.own - before.own;
  const double calm = same_device ? after.calm - before.calm : own;
  const double least = std::log1p(threshold);
  const auto judged = [&](double low, double high, Change verdict, std::string doubt = "") {
    return Judgement{ratio, std::exp(std::min(low, raw)), std::exp(std::max(high, raw)), verdict,
                     std::move(doubt)};
  };

  const double scatter = std::max(standard_errors * change.error(), least_margin);
  if (std::max(std::abs(change.mean) + scatter, std::abs(raw)) <= least) {
    return judged(change.mean - scatter, change.mean + scatter, Change::same);
  }

  const double drift = std::min(drift_per_probe_error * probe.error(), most_drift) +
                       (same_device ? pace_share_doubt * std::abs(probe.mean) : 0);
  const double margin = std::max(scatter, change.error() / 2 + drift);
  const double waits = doubt_per_wait_share * (after.wait_share - before.wait_share);
  const double clock = same_device ? clock_change(a, b) : 0;
  const double low = change.mean - margin + std::min(waits, 0.0) - std::max(clock, 0.0);
  const double high = change.mean + margin + std::max(waits, 0.0) - std::min(clock, 0.0);
  if (low > 0 && std::min({raw, own, calm, change.mean}) > least) {
    return judged(low, high, Change::slower);
  }
  if (high < 0 && std::max({raw, own, calm, change.mean}) < -least) {
    return judged(low, high, Change::faster);
  }

  constexpr double worth_saying = 0.03;
  if (std::max(before.wait_share, after.wait_share) > worth_saying) {
    return judged(low, high, Change::unclear, "other processes took CPU time");
  }
  if (std::abs(clock) > worth_saying) {
    return judged(low, high, Change::unclear, "the GPU's clock differed");
  }
  return judged(low, high, Change::unclear,
                drift > worth_saying ? "the machine's speed wavered" : "");
}

}  // namespace opscope
