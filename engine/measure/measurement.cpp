#include "engine/measure/measurement.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/measure/autotune.h"
#include "engine/measure/sampler.h"
#include "engine/model/statistics.h"

namespace opscope {
namespace {

constexpr double noisy_spread = 0.10;
constexpr std::int64_t few_samples = 10;
/// A case that keeps killing its worker is blamed even if it never does so twice in a row.
constexpr int most_deaths = 4;
/// Each may cost a crash or a hang of its own.
constexpr std::size_t most_other_algorithms = 4;

}  // namespace

Measurement::Measurement(Device& device, const Case& measured, const RunSettings& settings,
                         const Footprint& room)
    : device_(&device),
      case_(&measured),
      room_(room),
      budget_us_(settings.max_time_s * 1e6),
      pinned_algorithm_(measured.variant.algorithm),
      result_{
          .fill = fill_name(measured, settings), .seed = settings.seed, .cache = settings.cache} {
  device.use_threads(measured.variant.threads);
  result_.threads = device.threads();
  attempt([&] { plan(); });
}

void Measurement::attempt(const std::function<void()>& step) {
  device_->use_threads(case_->variant.threads);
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

/// Those that have not been tried, the library's favourite first.
std::vector<std::string> Measurement::other_algorithms() const {
  std::vector<std::string> names;
  try {
    names = device_->algorithms(case_->problem, case_->impl);
  } catch (const std::exception&) {
    return {};
  }
  // A kernel's description has its algorithm's name as one of its words.
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::any_of(tried_algorithms_, [&](const std::string& description) {
      return contains(split(description, ' '), name);
    });
  });
  names.resize(std::min(names.size(), most_other_algorithms));
  return names;
}

void Measurement::attempt_with_any_algorithm(const std::function<void()>& step) {
  attempt(step);
  if (active() || !algorithm_is_to_blame_ || tried_algorithms_.empty() ||
      !case_->variant.algorithm.empty()) {
    return;
  }
  const Result failure = result_;
  const std::string failed = tried_algorithms_.back();
  for (const std::string& name : other_algorithms()) {
    pinned_algorithm_ = name;
    deaths_ = most_deaths - 1;  // It gets no second try.
    tried_algorithms_.push_back(name);
    failure_warnings_ = {fmt::format("another algorithm: the library's choice, {}, failed: {}",
                                     failed, failure.verdict.reason)};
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
  is_ready_ = false;
  // First without the library, which need not cope with absurd sizes.
  require_room(least_need(problem, device_->info(), room_), room_);
  kernel_ = pinned_algorithm_.empty()
                ? device_->plan(problem, case_->impl)
                : device_->plan_algorithm(problem, case_->impl, pinned_algorithm_);
  preparation_ = plan_preparation(problem, kernel_->footprint(), room_);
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
    tried_algorithms_.push_back(kernel_->algorithm().name);
  }
  kernel_.reset();
  is_ready_ = false;
  result_.verdict = std::move(verdict);
  result_.warnings.clear();
  result_.rounds.clear();
  result_.timing.reset();
  result_.provisional = false;
}

void Measurement::prepare(const std::stop_token& stop) {
  attempt_with_any_algorithm([&] { make_ready(stop); });
}

void Measurement::load_and_check(const std::stop_token& stop) {
  const Problem& problem = case_->problem;
  const Fill& fill = find_fill(result_.fill);
  const auto source_of = [&](const Fill& data) {
    return data_source(fitted_to(problem, data), result_.seed, device_, preparation_.residence);
  };
  const DataSource source = source_of(fill.exposes_faults ? fill : default_fill());
  Tensors inputs = problem.op->make_inputs(problem, source);
  kernel_->load(inputs);
  const auto check = [&] {
    const CheckedLaunch launch = launch_poisoned(*kernel_, problem, preparation_.residence);
    launch_us_ = launch.us;
    Verdict verdict = launch.unwritten.empty()
                          ? check_output(problem, inputs, kernel_->algorithm(), launch.output, stop)
                          : Verdict{Status::wrong, launch.unwritten};
    if (verdict.status == Status::wrong) {
      verdict = check_without_loss(*kernel_, problem, inputs, verdict);
    }
    if (is_valid(verdict.status)) {
      result_.metrics = problem.op->metrics(problem, source, inputs, launch.output);
    }
    return verdict;
  };
  const std::optional<Choice> choice = choose_algorithm(*kernel_, check, stop);
  if (!choice) {
    return;
  }
  const Algorithm algorithm = kernel_->algorithm();
  if (algorithm.name != result_.algorithm) {
    result_.rounds.clear();  // A fresh worker has chosen otherwise.
  }
  result_.verdict = choice->verdict;
  result_.algorithm = algorithm.name;
  result_.workspace_bytes = algorithm.workspace_bytes;
  choice_warnings_ = choice->warnings;
  if (!is_valid(choice->verdict.status)) {
    fail(choice->verdict);
    return;
  }
  if (!fill.exposes_faults) {
    inputs.clear();
    kernel_->load(problem.op->make_inputs(problem, source_of(fill)));
  }
  is_ready_ = true;
}

bool Measurement::sample(const std::stop_token& stop) {
  Round round;
  attempt_with_any_algorithm([&] {
    make_ready(stop);
    if (is_ready_) {
      const RoundPlan plan{launch_us_, budget_us_ / rounds_per_case, result_.cache == "cold"};
      std::optional<Round> delegated = kernel_->delegate_round(plan);
      round = delegated ? std::move(*delegated)
                        : sample_round(*device_, *kernel_, plan.launch_us, plan.budget_us, stop,
                                       plan.cold);
    }
  });
  if (round.times_us.empty()) {
    return !is_valid(result_.verdict.status);
  }
  result_.rounds.push_back(std::move(round));
  update_summary();
  return true;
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
  const Timing timing = summarise(result_.rounds);
  result_.timing = timing;
  launch_us_ = timing.median_us;
  const int rounds = launch_us_ >= budget_us_ / 2 ? rounds_per_slow_case : rounds_per_case;
  result_.provisional = std::ssize(result_.rounds) < rounds;
  result_.warnings = kernel_->algorithm().warnings;
  std::ranges::copy(failure_warnings_, std::back_inserter(result_.warnings));
  std::ranges::copy(choice_warnings_, std::back_inserter(result_.warnings));
  if (std::string slowed = result_.clocks().value_or(Clocks()).warning(); !slowed.empty()) {
    result_.warnings.push_back(std::move(slowed));
  }
  const double spread = (timing.high_us - timing.low_us) / timing.median_us;
  if (result_.rounds.size() > 1 && spread > noisy_spread) {
    result_.warnings.push_back(fmt::format("noisy: its rounds differ by {:.0f}%", 100 * spread));
  }
  if (!result_.provisional) {
    kernel_.reset();
    if (timing.samples < few_samples) {
      result_.warnings.push_back(fmt::format("few samples: only {}, since a launch takes {}",
                                             timing.samples, format_time(launch_us_)));
    }
  }
}

}  // namespace opscope
