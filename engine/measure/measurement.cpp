#include "engine/measure/measurement.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/measure/autotune.h"
#include "engine/measure/energy.h"
#include "engine/measure/sampler.h"

namespace opscope {
namespace {

constexpr double noisy_spread = 0.10;
constexpr std::int64_t few_samples = 10;
/// The most rounds that are taken again for want of calm samples.
constexpr std::size_t spare_rounds = 2;
/// A case that keeps killing its worker is blamed even if it never does so twice in a row.
constexpr int most_deaths = 4;

/// As in RoundPlan.
std::int64_t streamed_bytes(const Problem& problem, bool is_cold) {
  const std::int64_t bytes = is_cold ? std::numeric_limits<std::int64_t>::max() : problem.bytes();
  return problem.is_memory_bound() ? bytes : 0;
}

/// `taken` counts those that were set aside too. They are to blame if there would have been enough
/// with them, or in the time that they cost.
Warning few_samples_warning(const Result& result, std::int64_t taken, double budget_us) {
  const Timing timing = result.timing.value();
  const bool were_lost = taken > timing.samples &&
                         (taken >= few_samples || few_samples * timing.median_us <= budget_us);
  return {"few samples",
          were_lost ? fmt::format("only {} of {} count, since the others met a busy {}",
                                  timing.samples, taken, result.is_from_gpu() ? "GPU" : "CPU")
                    : fmt::format("only {}, since a launch takes {}", timing.samples,
                                  format_time(timing.median_us))};
}

}  // namespace

Measurement::Measurement(Device& device, const Case& measured, const RunSettings& settings,
                         const Footprint& room, const CalmRule& calm)
    : device_(&device),
      case_(&measured),
      is_plug_in_(std::ranges::any_of(device.info().implementations,
                                      [&](const ImplementationInfo& impl) {
                                        return impl.is_plug_in && impl.name == measured.impl;
                                      })),
      examiner_(measured.problem, settings.check_seed),
      room_(room),
      budget_us_(settings.max_time_s * 1e6),
      threads_(measured.variant.threads),
      pinned_algorithm_(measured.variant.algorithm),
      log_(calm),
      result_{.fill = fill_name(measured, settings),
              .seed = settings.seed,
              .cache = measured.variant.cache.empty() ? settings.cache : measured.variant.cache} {
  device.use_threads(threads_);
  result_.threads = device.threads();
  attempt([&] { plan(); });
}

void Measurement::attempt(const std::function<void()>& step) {
  device_->use_threads(threads_);
  for (std::string earlier_death;;) {
    try {
      step();
      if (!earlier_death.empty() && active()) {
        add_once<Warning>(failure_warnings_, {"measured again in a fresh worker", earlier_death});
      }
      return;
    } catch (const Stopped&) {
      return;
    } catch (const DeviceLost&) {
      throw;
    } catch (const WorkerDied& death) {
      if (++deaths_ >= most_deaths || !earlier_death.empty()) {
        fail({Status::error, death.what()});
        algorithm_is_to_blame_ = true;
        return;
      }
      earlier_death = death.what();
    } catch (const std::exception&) {
      fail(verdict_for_current_exception());
      return;
    }
  }
}

std::vector<std::string> Measurement::other_algorithms() const {
  if (is_plug_in_) {
    return combinations_left();
  }
  try {
    return tried_.worth_trying(device_->algorithms(case_->problem, case_->impl));
  } catch (const std::exception&) {
    return {};
  }
}

void Measurement::attempt_with_any_algorithm(const std::function<void()>& step) {
  attempt(step);
  if (active() || !algorithm_is_to_blame_ || tried_.empty() || !case_->variant.algorithm.empty()) {
    return;
  }
  try_algorithms(other_algorithms(), step);
}

bool Measurement::fall_back(const std::stop_token& stop) {
  const std::vector<std::string> names =
      tried_.reserve().empty() ? combinations_left() : std::vector{tried_.reserve()};
  if (active() || !is_failure(result_.verdict.status) || names.empty()) {
    return false;
  }
  try_algorithms(names, [&] { make_ready(stop); });
  return active();
}

void Measurement::try_algorithms(const std::vector<std::string>& names,
                                 const std::function<void()>& step) {
  Result failure = result_;
  const std::string failed = tried_.last();
  for (const std::string& name : names) {
    pinned_algorithm_ = name;
    deaths_ = most_deaths - 1;  // It gets no second try.
    tried_.begin(name);
    failure_warnings_ = {
        {"another algorithm",
         fmt::format("the first choice, {}, failed: {}", failed, failure.verdict.reason),
         Warning::Kind::failed_algorithm, failed}};
    result_.verdict = {};
    attempt(step);
    if (is_valid(result_.verdict.status)) {
      deaths_ = 0;
      return;
    }
  }
  failure.trials = std::move(result_.trials);
  result_ = std::move(failure);
}

void Measurement::plan() {
  const Problem& problem = case_->problem;
  kernel_.reset();
  is_ready_ = is_paused_ = false;
  // First without the library, which need not cope with absurd sizes.
  require_room(least_need(problem, device_->info(), room_), room_);
  kernel_ = pinned_algorithm_.empty()
                ? device_->plan(problem, case_->impl)
                : device_->plan_algorithm(problem, case_->impl, pinned_algorithm_);
  preparation_ = plan_preparation(problem, kernel_->footprint(), room_, is_plug_in_);
  require_room(kernel_->footprint() + preparation_.footprint, room_);
}

void Measurement::make_ready(const std::stop_token& stop) {
  if (!kernel_ || kernel_->is_lost()) {
    plan();
  }
  if (!is_ready_ && tune(stop)) {
    load_and_check(stop);
  }
}

void Measurement::fail(Verdict verdict) {
  // Where the kernel had candidates of its own, they have all been checked.
  algorithm_is_to_blame_ = verdict.status == Status::wrong && kernel_->candidates() == 1;
  if (kernel_) {
    tried_.add_failure(kernel_->algorithm());
  }
  kernel_.reset();
  is_ready_ = false;
  result_.verdict = std::move(verdict);
  rule_out_combination();
  result_.warnings.clear();
  log_.clear();
  passed_.clear();
  result_.rounds.clear();
  result_.metrics.erase(energy_metric);
  result_.timing.reset();
  result_.provisional = result_.disturbed = false;
  result_.waited_share = 0;
}

void Measurement::prepare(const std::stop_token& stop) {
  if (active()) {
    attempt_with_any_algorithm([&] { make_ready(stop); });
  }
}

void Measurement::take_turn(int number, int turns, double round_us, const std::stop_token& stop,
                            bool singly) {
  if (singly && !is_plug_in_) {
    add_once<Warning>(failure_warnings_,
                      {"timed singly", "each launch had events of its own, like the plug-in's"});
  }
  attempt_with_any_algorithm([&] {
    make_ready(stop);
    if (is_ready_) {
      // A round that overruns may end before its middle turn.
      const bool reads_clocks = number == 0 || number == turns / 2;
      const bool is_cold = result_.cache == "cold";
      RoundPlan plan{launch_us_,           round_us / turns,      is_cold, turns, reads_clocks,
                     log_.rule().recovery, singly && !is_plug_in_};
      if (plan.recovery > 0) {
        plan.streamed_bytes = streamed_bytes(case_->problem, is_cold);
      }
      const std::optional<Round> delegated = kernel_->delegate_round(plan);
      log_.add_turn(number, delegated ? *delegated : sample_round(*device_, *kernel_, plan, stop));
    }
  });
}

bool Measurement::end_round(std::int64_t meeting, int place, const std::stop_token& stop) {
  if (is_plug_in_ && is_ready_) {
    // A round counts only if its witnesses have passed, and they end with their worker.
    bool has_passed = false;
    attempt([&] {
      if (!kernel_->is_lost()) {
        check_witnesses(false, stop);
        has_passed = true;
      }
    });
    if (!has_passed) {
      log_.drop_open_round();
    }
  }
  if (!log_.end_round(meeting, place)) {
    return !is_valid(result_.verdict.status);
  }
  if (kernel_) {
    // It may have learnt something about itself while it was timed.
    for (const Warning& warning : kernel_->algorithm().warnings) {
      add_once(choice_warnings_, warning);
    }
  }
  result_.provisional = true;
  update_summary();
  return true;
}

double Measurement::share_of_its_rounds() const {
  const std::size_t due = launch_us_ >= budget_us_ / 2 ? rounds_per_slow_case : rounds_per_case;
  const std::size_t again = result_.disturbed
                                ? spare_rounds
                                : std::min(log_.size() - result_.rounds.size(), spare_rounds);
  return std::min(static_cast<double>(log_.size()) / static_cast<double>(due + again), 1.0);
}

void Measurement::count_energy(const std::stop_token& stop) {
  if (!result_.is_from_gpu() || budget_us_ / rounds_per_case < energy_stretch_us ||
      result_.cache != "hot" || result_.disturbed || !is_ready_ || !kernel_) {
    return;
  }
  attempt([&] {
    const std::optional<double> joules =
        kernel_->is_lost() ? std::nullopt : joules_per_launch(*device_, *kernel_, launch_us_, stop);
    if (joules) {
      result_.metrics[energy_metric] = *joules;
    }
  });
}

void Measurement::finish(const std::stop_token& stop) {
  bool is_checked = false;
  if (result_.provisional) {
    attempt([&] {
      make_ready(stop);
      if (is_ready_) {
        is_plug_in_ ? check_witnesses(true, stop) : check_again(stop);
        is_checked = true;
      }
    });
  }
  if (is_checked && result_.provisional) {
    if (log_.size() == 0) {
      return;  // A fresh worker has chosen another algorithm, whose rounds are still to come.
    }
    result_.provisional = false;
    update_summary();
  }
  kernel_.reset();
  is_paused_ = false;
}

void Measurement::pause() {
  if (is_ready_ && kernel_) {
    passed_[result_.algorithm] = result_.verdict;
  }
  is_paused_ = active();
  is_ready_ = false;
  kernel_.reset();
}

void Measurement::start_again() {
  pause();
  is_paused_ = is_valid(result_.verdict.status);
  log_.clear();
  passed_.clear();
}

void Measurement::start_again_on(int threads, double waited_share) {
  failure_warnings_.push_back(
      {"fewer threads",
       fmt::format("both sides took {} in place of {}, to leave another program room", threads,
                   result_.threads)});
  result_.threads = threads_ = threads;
  least_waited_share_ = waited_share;
  start_again();
}

void Measurement::launch_in_range() {
  attempt([&] {
    make_ready({});
    if (is_ready_) {
      kernel_->restore();
      if (result_.cache == "cold") {
        device_->evict_caches();
      }
      device_->mark(case_->key(), [&] { kernel_->time_launches(1); });
    }
  });
}

void Measurement::update_summary() {
  log_.summarise_into(result_);
  result_.waited_share = std::max(result_.waited_share, least_waited_share_);
  const Timing timing = result_.timing.value();
  launch_us_ = timing.median_us;
  result_.warnings = choice_warnings_;
  std::ranges::copy(failure_warnings_, std::back_inserter(result_.warnings));
  if (const std::optional<Warning> slowed = result_.clocks().value_or(Clocks()).warning()) {
    result_.warnings.push_back(*slowed);
  }
  if (result_.disturbed) {
    result_.warnings.push_back({"disturbed",
                                "another program left it too few calm samples, so its time is "
                                "rough, and no verdict rests on it"});
    return;
  }
  if (log_.rule().recovery == 0 && met_busy_device(result_)) {
    result_.warnings.push_back(
        {result_.is_from_gpu() ? "busy GPU" : "busy CPU",
         "its ratio to the other side holds, but the time itself may be too long"});
  }
  const double spread = (timing.high_us - timing.low_us) / timing.median_us;
  if (result_.rounds.size() > 1 && spread > noisy_spread) {
    result_.warnings.push_back(
        {"noisy", fmt::format("its rounds differ by {:.0f}%", 100 * spread), Warning::Kind::noise});
  }
  if (!result_.provisional && timing.samples < few_samples) {
    result_.warnings.push_back(few_samples_warning(result_, log_.samples(), budget_us_));
  }
}

}  // namespace opscope
