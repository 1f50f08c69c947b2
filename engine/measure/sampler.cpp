#include "engine/measure/sampler.h"

#include <algorithm>
#include <cmath>

#include "engine/model/statistics.h"

namespace opscope {
namespace {

/// Shorter launches are batched, so that reading the clock and running the probe stay negligible.
constexpr double min_sample_us = 500;
/// Keeps a history small when the budget is large; batches grow instead.
constexpr double max_samples_per_round = 400;
constexpr double shortest_launch_us = 0.01;

constexpr double max_warm_up_us = 20e3;
constexpr double warm_up_share = 0.1;
/// Asking a GPU's driver takes a while, in which the GPU idles.
constexpr double clock_reading_interval_us = 20e3;

/// A round stops early at this relative standard error of its median...
constexpr double target_precision = 0.005;
/// ...once it has these many samples and has used this share of its budget. Less would see one
/// moment of the machine and call it precise.
constexpr std::size_t min_samples = 10;
constexpr double min_budget_share = 0.5;

std::int64_t launches_to_fill(double sample_us, double launch_us) {
  return static_cast<std::int64_t>(std::ceil(sample_us / std::max(launch_us, shortest_launch_us)));
}

/// Empty to go on.
std::string reason_to_stop(const Round& round, double spent_us, double budget_us,
                           std::size_t least_samples, bool cold) {
  const std::size_t samples = round.times_us.size();
  if (samples >= min_samples && spent_us >= min_budget_share * budget_us &&
      relative_error_of_median(round.times_us) <= target_precision) {
    return "precision";
  }
  const double last_us = round.times_us.back() * static_cast<double>(round.launches);
  if (samples >= least_samples && spent_us + last_us / 2 >= budget_us) {
    return "time";
  }
  // Cold launches cannot be batched.
  return cold && static_cast<double>(samples) >= max_samples_per_round ? "count" : "";
}

}  // namespace

Round sample_round(Device& device, Kernel& kernel, double launch_us, double budget_us,
                   const std::stop_token& stop, bool cold,
                   const std::function<void()>& between_samples) {
  const double sample_us =
      cold ? shortest_launch_us : std::max(min_sample_us, budget_us / max_samples_per_round);
  double spent_us = 0;
  double next_reading_us = 0;
  Round round;
  const auto time_batch = [&] {
    between_samples();
    kernel.restore();
    spent_us += cold ? device.evict_caches() : 0;
    device.take_wait_us();
    const auto launches = static_cast<double>(round.launches);
    const double us = std::max(kernel.time_launches(round.launches), launches * shortest_launch_us);
    spent_us += us;
    return us / launches;
  };

  // A launch that takes the whole budget warms itself up.
  const double warm_up_us =
      launch_us < budget_us ? std::min(max_warm_up_us, warm_up_share * budget_us) : 0;
  round.launches = launches_to_fill(sample_us, launch_us);
  while (spent_us < warm_up_us && !stop.stop_requested()) {
    round.launches = launches_to_fill(sample_us, time_batch());
  }

  // Where three launches fit, one that the machine stalls must not end the round and be its median.
  const std::size_t least_samples = 3 * launch_us <= budget_us ? 3 : 1;

  while (round.stop.empty()) {
    if (stop.stop_requested()) {
      round.stop = "stopped";
      break;
    }
    const double us = time_batch();
    round.times_us.push_back(static_cast<float>(us));
    if (const std::optional<double> wait = device.take_wait_us()) {
      round.waits_us.push_back(
          static_cast<float>(std::min(*wait / static_cast<double>(round.launches), us)));
    }
    if (const std::optional<double> probe = device.pace_probe_us()) {
      round.probes_us.push_back(static_cast<float>(*probe));
      spent_us += *probe;
    }
    if (spent_us >= next_reading_us) {
      keep_worst(round.clocks, device.clocks());
      next_reading_us = spent_us + clock_reading_interval_us;
    }
    round.stop = reason_to_stop(round, spent_us, budget_us, least_samples, cold);
  }
  return round;
}

double quick_time_us(Kernel& kernel, const std::stop_token& stop, double best_us) {
  constexpr double sample_us = 3000;
  constexpr std::int64_t longest_batch = 100;
  // The margin is for a short launch, which takes longer alone than in a batch.
  const double far_behind_us = 2 * best_us + 100;
  // This one may also load code, for any length of time, so it never rules a kernel out.
  double launch_us = kernel.time_launches(1);
  for (int i = 0; i < 3 && !stop.stop_requested(); ++i) {
    const std::int64_t launches = std::min(launches_to_fill(sample_us, launch_us), longest_batch);
    launch_us = std::min(launch_us, kernel.time_launches(launches) / static_cast<double>(launches));
    if (launch_us > far_behind_us) {
      break;
    }
  }
  return launch_us;
}

}  // namespace opscope
