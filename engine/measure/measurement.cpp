#include "engine/measure/measurement.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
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
  constexpr double most_flops_a_byte = 8;
  const std::int64_t bytes = is_cold ? std::numeric_limits<std::int64_t>::max() : problem.bytes();
  const bool streams = problem.op->is_memory_bound() ||
                       problem.flops() < most_flops_a_byte * static_cast<double>(problem.bytes());
  return streams ? bytes : 0;
}

/// As many as fit in a seventh of the time for sampling, with what it takes to compare an output.
int launches_to_repeat(const Problem& problem, double launch_us, double budget_us) {
  constexpr double most = 300;
  const double each_us = launch_us + 300 + static_cast<double>(problem.output().bytes()) / 1e3;
  return static_cast<int>(std::min(budget_us / 7 / each_us, most));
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
        add_once(failure_warnings_, "measured again in a fresh worker: " + earlier_death);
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
  if (active() || !is_failure(result_.verdict.status) || tried_.reserve().empty()) {
    return false;
  }
  try_algorithms({tried_.reserve()}, [&] { make_ready(stop); });
  return active();
}

void Measurement::try_algorithms(const std::vector<std::string>& names,
                                 const std::function<void()>& step) {
  const Result failure = result_;
  const std::string failed = tried_.last();
  for (const std::string& name : names) {
    pinned_algorithm_ = name;
    deaths_ = most_deaths - 1;  // It gets no second try.
    tried_.begin(name);
    failure_warnings_ = {fmt::format("another algorithm: the first choice, {}, failed: {}", failed,
                                     failure.verdict.reason)};
    result_.verdict = {};
    attempt(step);
    if (is_valid(result_.verdict.status)) {
      deaths_ = 0;
      return;
    }
  }
  result_ = failure;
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
  if (!is_ready_) {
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
  attempt_with_any_algorithm([&] { make_ready(stop); });
}

Verdict Measurement::check(const DataSource& source, const Tensors& inputs,
                           const std::stop_token& stop) {
  if (const auto known = passed_.find(kernel_->algorithm().name); known != passed_.end()) {
    kernel_->time_launches(1);  // The first launch also loads code and touches the output's pages.
    return known->second;
  }
  const Problem& problem = case_->problem;
  const CheckedLaunch launch = launch_poisoned(*kernel_, problem, preparation_.residence);
  launch_us_ = launch.us;
  Verdict verdict = examiner_.judge(*kernel_, inputs, launch, stop);
  if (is_valid(verdict.status)) {
    result_.metrics = problem.op->metrics(problem, source, inputs, launch.output);
  } else if (!kernel_->algorithm().reserve.empty()) {
    kernel_->load(inputs);  // It may have written over them, and the next must not fail for that.
  }
  return verdict;
}

const Fill& Measurement::checking_fill() const {
  const Fill& fill = find_fill(result_.fill);
  return fill.exposes_faults ? fill : default_fill();
}

DataSource Measurement::source_of(const Fill& fill, std::uint64_t seed) const {
  return data_source(fitted_to(case_->problem, fill), seed, device_, preparation_.residence);
}

/// The run's own data follows from a seed that a plug-in could know, and its fill may hide a fault.
bool Measurement::passes_on_unknown_data(const std::stop_token& stop) {
  const Problem& problem = case_->problem;
  const Tensors inputs =
      problem.op->make_inputs(problem, source_of(default_fill(), examiner_.next_seed()));
  kernel_->load(inputs);
  const Verdict verdict =
      examiner_.judge(*kernel_, inputs, launch_poisoned(*kernel_, problem), stop);
  if (!is_valid(verdict.status)) {
    result_.algorithm = kernel_->algorithm().name;
    fail(verdict);
  }
  return is_valid(verdict.status);
}

void Measurement::load_and_check(const std::stop_token& stop) {
  if (is_plug_in_ && !passes_on_unknown_data(stop)) {
    return;
  }
  const Problem& problem = case_->problem;
  const Fill& fill = find_fill(result_.fill);
  const DataSource source = source_of(checking_fill(), result_.seed);
  Tensors inputs = problem.op->make_inputs(problem, source);
  kernel_->load(inputs);
  const std::optional<Choice> choice =
      choose_algorithm(*kernel_, [&] { return check(source, inputs, stop); }, stop);
  if (!choice) {
    return;
  }
  const Algorithm algorithm = kernel_->algorithm();
  // Where fresh workers are the point, each one's own choice is a part of the set-up.
  if (algorithm.name != result_.algorithm && passed_.empty()) {
    log_.clear();
  } else if (algorithm.name != result_.algorithm) {
    add_once<std::string>(failure_warnings_, "several algorithms: its workers chose differently");
  }
  if (log_.size() == 0 || choice->verdict.status != Status::ok ||
      result_.verdict.status != Status::inexact) {
    result_.verdict = choice->verdict;  // One inexact algorithm makes all of its rounds inexact.
  }
  result_.algorithm = algorithm.name;
  result_.workspace_bytes = algorithm.workspace_bytes;
  choice_warnings_ = algorithm.warnings;
  std::ranges::copy(choice->warnings, std::back_inserter(choice_warnings_));
  if (!is_valid(choice->verdict.status)) {
    fail(choice->verdict);
    return;
  }
  if (!fill.exposes_faults) {
    inputs.clear();
    kernel_->load(problem.op->make_inputs(problem, source_of(fill, result_.seed)));
  }
  if (is_plug_in_) {
    kernel_->watch(examiner_.next_seed());
  }
  if (is_plug_in_ && fill.activations.kind == Distribution::Kind::constant) {
    choice_warnings_.emplace_back(
        "unguarded: on constant data, a kernel that reuses an earlier output would not be noticed");
  }
  is_ready_ = true;
}

void Measurement::check_witnesses(bool is_over, const std::stop_token& stop) {
  if (const std::optional<Verdict> failure = examiner_.judge_witnesses(*kernel_, is_over, stop)) {
    fail(*failure);
  }
}

/// On the default fill, which shows faults that another may hide.
void Measurement::check_again(const std::stop_token& stop) {
  const Problem& problem = case_->problem;
  const Tensors inputs = problem.op->make_inputs(problem, source_of(default_fill(), result_.seed));
  if (default_fill().name != result_.fill) {
    kernel_->load(inputs);
  }
  const CheckedLaunch launch = launch_poisoned(*kernel_, problem, preparation_.residence);
  Verdict verdict = examiner_.judge(*kernel_, inputs, launch, stop);
  if (is_valid(verdict.status)) {
    const int launches = launches_to_repeat(problem, launch_us_, budget_us_);
    verdict =
        examiner_.judge_repeats(*kernel_, inputs, launch.output, launches, stop).value_or(verdict);
  } else {
    const bool is_other_data = checking_fill().name != default_fill().name;
    verdict.reason = fmt::format("it was right at first, but not after the last round{}: {}",
                                 is_other_data ? ", on uniform data" : "", verdict.reason);
  }
  if (!is_valid(verdict.status)) {
    fail(verdict);
  } else if (result_.verdict.status == Status::ok && verdict.status == Status::inexact) {
    result_.verdict = verdict;
  }
}

void Measurement::take_turn(int number, int turns, double round_us, const std::stop_token& stop,
                            bool singly) {
  if (singly && !is_plug_in_) {
    add_once<std::string>(failure_warnings_,
                          "timed singly: each launch had events of its own, like the plug-in's");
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
    for (const std::string& warning : kernel_->algorithm().warnings) {
      add_once(choice_warnings_, warning);
    }
  }
  result_.provisional = true;
  update_summary();
  return true;
}

bool Measurement::has_its_rounds() const {
  const std::size_t due = launch_us_ >= budget_us_ / 2 ? rounds_per_slow_case : rounds_per_case;
  return log_.size() >= due + spare_rounds ||
         (log_.size() >= due && !result_.disturbed && result_.rounds.size() >= due);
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
  if (is_checked && result_.provisional && log_.size() == 0) {
    return;  // A fresh worker has chosen another algorithm, whose rounds are still to come.
  }
  if (is_checked && result_.provisional) {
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
      fmt::format("fewer threads: both sides took {} in place of {}, to leave another program room",
                  threads, result_.threads));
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
  if (std::string slowed = result_.clocks().value_or(Clocks()).warning(); !slowed.empty()) {
    result_.warnings.push_back(std::move(slowed));
  }
  if (result_.disturbed) {
    result_.warnings.emplace_back(
        "disturbed: another program left it too few calm samples, so its time is not used");
    return;
  }
  if (log_.rule().recovery == 0 && met_busy_device(result_)) {
    result_.warnings.emplace_back(fmt::format(
        "busy {}: its ratio to the other side holds, but the time itself may be too long",
        result_.is_from_gpu() ? "GPU" : "CPU"));
  }
  const double spread = (timing.high_us - timing.low_us) / timing.median_us;
  if (result_.rounds.size() > 1 && spread > noisy_spread) {
    result_.warnings.push_back(fmt::format("noisy: its rounds differ by {:.0f}%", 100 * spread));
  }
  if (!result_.provisional && timing.samples < few_samples) {
    result_.warnings.push_back(fmt::format("few samples: only {}, since a launch takes {}",
                                           timing.samples, format_time(launch_us_)));
  }
}

}  // namespace opscope
