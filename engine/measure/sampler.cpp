#include "engine/measure/sampler.h"

#include <algorithm>
#include <cmath>

#include "engine/statistics/calm.h"
#include "engine/statistics/statistics.h"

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

/// Samples that are not calm may take this long however short the budget is: a few time slices.
constexpr double least_time_to_lose_us = 10e3;
/// And with a cold cache, as long as it takes to empty it this often.
constexpr double least_cold_samples_to_lose = 4;

/// A round stops early at this relative standard error of its median...
constexpr double target_precision = 0.005;
/// ...once it has these many samples and has used this share of its budget. Less would see one
/// moment of the machine and call it precise.
constexpr std::size_t min_samples = 10;
constexpr double min_budget_share = 0.5;

std::int64_t launches_to_fill(double sample_us, double launch_us) {
  return static_cast<std::int64_t>(std::ceil(sample_us / std::max(launch_us, shortest_launch_us)));
}

class Sampler {
 public:
  Sampler(Device& device, Kernel& kernel, const RoundPlan& plan,
          const std::function<void()>& between_samples)
      : device_(device),
        kernel_(kernel),
        plan_(plan),
        between_samples_(between_samples),
        filter_(plan.recovery) {}

  Round take(const std::stop_token& stop) {
    warm_up(stop);
    while (round_.stop.empty()) {
      if (stop.stop_requested()) {
        round_.stop = "stopped";
        break;
      }
      add_sample();
      round_.stop = reason_to_stop();
    }
    // A GPU cannot say which of its samples have waited, so all of them share the blame.
    if (const std::optional<double> share = device_.others_share()) {
      for (const float us : round_.times_us) {
        round_.waits_us.push_back(static_cast<float>(*share * us));
      }
    }
    return std::move(round_);
  }

 private:
  /// For one launch of a batch.
  struct Sample {
    double us;
    std::optional<double> wait_us;
    double overhead_us;
  };

  double launches() const { return static_cast<double>(round_.launches); }
  double most_samples() const { return max_samples_per_round / plan_.turns; }

  double time_launches() {
    if (!plan_.singly) {
      return kernel_.time_launches(round_.launches);
    }
    double us = 0;
    for (std::int64_t i = 0; i < round_.launches; ++i) {
      us += kernel_.time_launches(1);
    }
    return us;
  }

  bool is_crowded() { return plan_.streamed_bytes && device_.is_crowded(*plan_.streamed_bytes); }

  Sample time_batch() {
    between_samples_();
    kernel_.restore();
    evicting_us_ = plan_.cold ? device_.evict_caches() : 0;
    spent_us_ += evicting_us_;
    const bool was_crowded = is_crowded();
    device_.take_wait_us();
    const double us = std::max(time_launches() / launches(), shortest_launch_us);
    const double overhead_us = kernel_.take_overhead_us();
    spent_us_ += overhead_us;
    std::optional<double> wait_us = device_.take_wait_us();
    // What ran for a moment, as the system's own threads do, is not there both times.
    if (wait_us && was_crowded && is_crowded()) {
      wait_us = us * launches();
    }
    return {us, wait_us ? std::optional(std::min(*wait_us / launches(), us)) : std::nullopt,
            overhead_us / launches()};
  }

  /// Also sizes the batches.
  void warm_up(const std::stop_token& stop) {
    const double sample_us =
        plan_.cold ? shortest_launch_us : std::max(min_sample_us, plan_.budget_us / most_samples());
    // A launch that takes the whole budget warms itself up.
    const double warm_up_us = plan_.launch_us < plan_.budget_us
                                  ? std::min(max_warm_up_us, warm_up_share * plan_.budget_us)
                                  : 0;
    round_.launches = launches_to_fill(sample_us, plan_.launch_us);
    while (spent_us_ < warm_up_us && !stop.stop_requested()) {
      const auto [us, wait_us, overhead_us] = time_batch();
      const double launch_us =
          has_waited(us, wait_us.value_or(0)) ? std::min(us, plan_.launch_us) : us;
      spent_us_ += launches() * std::max(launch_us, shortest_launch_us);
      round_.launches = launches_to_fill(sample_us, launch_us + overhead_us);
    }
  }

  void add_sample() {
    const auto [us, wait_us, overhead_us] = time_batch();
    round_.times_us.push_back(static_cast<float>(us));
    if (wait_us) {
      round_.waits_us.push_back(static_cast<float>(*wait_us));
    }
    const std::optional<double> probe_us = device_.pace_probe_us();
    if (probe_us) {
      round_.probes_us.push_back(static_cast<float>(*probe_us));
    }
    const bool calm = filter_.admits(launches() * us, launches() * wait_us.value_or(0));
    if (calm) {
      calm_us_.push_back(static_cast<float>(us));
    } else {
      lost_us_ += evicting_us_;
    }
    (calm ? spent_us_ : lost_us_) += launches() * us + probe_us.value_or(0);
    if (plan_.reads_clocks && spent_us_ >= next_reading_us_) {
      keep_worst(round_.clocks, device_.clocks());
      next_reading_us_ = spent_us_ + clock_reading_interval_us;
    }
  }

  /// Empty to go on.
  std::string reason_to_stop() const {
    const double budget_us = plan_.budget_us;
    const std::size_t samples = calm_us_.size();
    if (samples >= min_samples && spent_us_ >= min_budget_share * budget_us &&
        relative_error_of_median(calm_us_) <= target_precision) {
      return "precision";
    }
    // Where three launches fit, one that the machine stalls must not be the whole round's median.
    const std::size_t least_samples = plan_.turns == 1 && 3 * plan_.launch_us <= budget_us ? 3 : 1;
    if ((samples >= least_samples && spent_us_ + launches() * calm_us_.back() / 2 >= budget_us) ||
        lost_us_ >= std::max({budget_us, least_time_to_lose_us,
                              least_cold_samples_to_lose * evicting_us_})) {
      return "time";
    }
    // Cold launches cannot be batched.
    return plan_.cold && static_cast<double>(samples) >= most_samples() ? "count" : "";
  }

  Device& device_;
  Kernel& kernel_;
  const RoundPlan& plan_;
  const std::function<void()>& between_samples_;
  CalmFilter filter_;
  Round round_;
  std::vector<float> calm_us_;
  double spent_us_ = 0;
  double lost_us_ = 0;      ///< In samples that were not calm.
  double evicting_us_ = 0;  ///< For the last sample.
  double next_reading_us_ = 0;
};

}  // namespace

Round sample_round(Device& device, Kernel& kernel, const RoundPlan& plan,
                   const std::stop_token& stop, const std::function<void()>& between_samples) {
  return Sampler(device, kernel, plan, between_samples).take(stop);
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
