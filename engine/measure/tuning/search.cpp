#include "engine/measure/tuning/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/names.h"
#include "engine/measure/autotune.h"
#include "engine/measure/sampler.h"
#include "engine/statistics/calm.h"
#include "engine/statistics/statistics.h"

namespace opscope {
namespace {

/// Of the time that measuring one in full takes.
constexpr double visit_share = 0.01;
/// Of the time that measuring all in full takes. It is spent on passes after the least number.
constexpr double search_share = 0.06;
constexpr int least_passes = 3;
constexpr int most_passes = 30;

/// One is dropped whose best visit is behind by this share. Its first few may have been unlucky.
double margin_after(int pass) {
  return 1 / (pass - 0.5);
}

struct Contender {
  Trial trial;
  std::vector<float> times_us;  ///< Of its visits, ascending, at the speed of the first pass.
  double launch_us = 0;         ///< The last that was seen.
  bool is_dropped = false;

  bool is_in() const { return is_valid(trial.status) && !is_dropped; }
};

class Race {
 public:
  Race(const Search& search, std::span<const std::string> combinations, const std::stop_token& stop)
      : search_(search),
        stop_(stop),
        all_(mapped<Contender>(combinations,
                               [](const std::string& name) { return Contender{{name}}; })) {}

  Searched run() {
    const double budget_us = search_share * search_.budget_us * static_cast<double>(all_.size());
    for (int pass = 1; pass <= most_passes && (pass <= least_passes || spent_us_ < budget_us);
         ++pass) {
      take_pass(pass % 2 == 0);
      if (pass == 1) {
        check_all_again();
      }
      drop_those_behind(pass);
      if (std::ranges::count_if(all_, &Contender::is_in) < 2) {
        break;
      }
    }
    std::vector<Trial> trials = mapped<Trial>(all_, &Contender::trial);
    std::ranges::stable_sort(
        trials, {}, [](const Trial& one) { return std::pair(!is_valid(one.status), one.us); });
    return {std::move(trials), first_failure_};
  }

 private:
  /// A change of the machine's speed since the earlier passes meets all alike, and is taken out.
  void take_pass(bool backwards) {
    std::vector<Contender*> visited;
    std::vector<float> drifts;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      Contender& one = all_[backwards ? all_.size() - 1 - i : i];
      if (one.is_in() && passes(one, &Race::check_and_time)) {
        visited.push_back(&one);
        drifts.push_back(
            static_cast<float>(one.times_us.empty() ? 1 : one.launch_us / one.trial.us));
      }
    }
    if (drifts.empty()) {
      return;
    }
    // Only what most of them agree on, since a few may have been unlucky.
    std::ranges::sort(drifts);
    const std::size_t quarter = (drifts.size() - 1) / 4;
    drift_ = std::clamp(drift_, drifts[quarter], drifts[drifts.size() - 1 - quarter]);
    for (Contender* one : visited) {
      std::vector<float>& times = one->times_us;
      times.push_back(static_cast<float>(one->launch_us / drift_));
      std::ranges::sort(times);
      one->trial.us = times[(times.size() - 1) / 2];
      ++one->trial.visits;
    }
  }

  /// Before any is dropped, since each may still be the best single one for several shapes.
  void check_all_again() {
    for (Contender& one : all_) {
      if (one.is_in()) {
        passes(one, &Race::check_on_other_inputs);
      }
    }
  }

  void drop_those_behind(int pass) {
    double best_us = INFINITY;
    for (const Contender& one : all_) {
      best_us = one.is_in() ? std::min(best_us, one.trial.us) : best_us;
    }
    for (Contender& one : all_) {
      // One short visit can fall wholly into a disturbance, and a second costs little.
      const bool gets_a_second = pass == 1 && one.launch_us < visit_share * search_.budget_us;
      one.is_dropped = !one.is_in() || (!gets_a_second &&
                                        one.times_us.front() > (1 + margin_after(pass)) * best_us);
    }
  }

  bool passes(Contender& one, Verdict (Race::*step)(Contender&)) {
    Verdict verdict;
    try {
      verdict = (this->*step)(one);
    } catch (const Stopped&) {
      throw;
    } catch (const DeviceLost&) {
      throw;
    } catch (const std::exception&) {
      verdict = verdict_for_current_exception();
    }
    if (!is_valid(verdict.status)) {
      one.trial = {one.trial.combination, verdict.status, verdict.reason};
      if (!is_failure(first_failure_.status)) {
        first_failure_ = verdict;
        first_failure_.reason = "with " + one.trial.combination + ", " + verdict.reason;
      }
    }
    return is_valid(verdict.status);
  }

  /// Each visit has memory of its own, so that no combination keeps a lucky place.
  std::unique_ptr<Kernel> loaded(const Contender& one, const Tensors& inputs) const {
    if (stop_.stop_requested()) {
      throw Stopped();
    }
    std::unique_ptr<Kernel> kernel = search_.device.plan_algorithm(
        search_.tuned.problem, search_.tuned.impl, one.trial.combination);
    kernel->load(inputs);
    return kernel;
  }

  Verdict check_on_other_inputs(Contender& one) {
    const std::unique_ptr<Kernel> kernel = loaded(one, search_.other_inputs);
    return search_.examiner.judge(*kernel, search_.other_inputs,
                                  launch_poisoned(*kernel, search_.tuned.problem), stop_);
  }

  Verdict check_and_time(Contender& one) {
    const Problem& problem = search_.tuned.problem;
    const std::unique_ptr<Kernel> kernel = loaded(one, search_.inputs);
    if (one.times_us.empty()) {
      const CheckedLaunch launch = launch_poisoned(*kernel, problem);
      Verdict verdict = search_.examiner.judge(*kernel, search_.inputs, launch, stop_);
      if (!is_valid(verdict.status)) {
        return verdict;
      }
      one.trial.status = verdict.status;
      one.launch_us = launch.us;
    } else {
      spent_us_ += kernel->time_launches(1);  // It touches the output's pages.
    }
    constexpr int as_one_of_several_turns = 5;
    const RoundPlan plan{one.launch_us, visit_share * search_.budget_us, search_.is_cold,
                         as_one_of_several_turns, false};
    const std::optional<Round> delegated = kernel->delegate_round(plan);
    const Round round = delegated ? *delegated : sample_round(search_.device, *kernel, plan, {});
    const Round calm = calm_part(round, calm_for_times);
    one.launch_us = median(calm.times_us.empty() ? round.times_us : calm.times_us);
    spent_us_ += static_cast<double>(round.launches) *
                 std::reduce(round.times_us.begin(), round.times_us.end());
    return {};
  }

  const Search& search_;
  const std::stop_token& stop_;
  std::vector<Contender> all_;
  Verdict first_failure_;
  double spent_us_ = 0;
  float drift_ = 1;
};

}  // namespace

Searched search_combinations(const Search& search, std::span<const std::string> combinations,
                             const std::stop_token& stop) {
  return Race(search, combinations, stop).run();
}

}  // namespace opscope
