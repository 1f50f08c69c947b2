#include "engine/measure/measurement.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/measure/autotune.h"
#include "engine/measure/check.h"
#include "engine/measure/fill.h"
#include "engine/measure/sampler.h"
#include "engine/measure/statistics.h"

namespace opscope {
namespace {

constexpr double noisy_spread = 0.10;
constexpr std::int64_t few_samples = 10;

}  // namespace

Measurement::Measurement(Device& device, const Case& measured, const RunSettings& settings,
                         const Footprint& room)
    : device_(&device),
      case_(&measured),
      budget_us_(settings.max_time_s * 1e6),
      result_{
          .fill = fill_name(measured, settings), .seed = settings.seed, .cache = settings.cache} {
  const Problem& problem = measured.problem;
  device.use_threads(measured.variant.threads);
  result_.threads = device.threads();
  try {
    // First without the library, which need not cope with absurd sizes.
    require_room(least_need(problem, device.info(), room), room);
    const std::string& algorithm = measured.variant.algorithm;
    kernel_ = algorithm.empty() ? device.plan(problem, measured.impl)
                                : device.plan_algorithm(problem, measured.impl, algorithm);
    preparation_ = plan_preparation(problem, kernel_->footprint(), room);
    require_room(kernel_->footprint() + preparation_.footprint, room);
  } catch (const std::exception&) {
    fail(verdict_for_current_exception());
  }
}

void Measurement::fail(Verdict verdict) {
  kernel_.reset();
  result_.verdict = std::move(verdict);
  result_.rounds.clear();
  result_.timing.reset();
  result_.provisional = false;
}

void Measurement::prepare(const std::stop_token& stop) {
  const Problem& problem = case_->problem;
  device_->use_threads(case_->variant.threads);
  try {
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
                            ? check_output(problem, inputs, kernel_->algorithm(), launch.output)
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
    result_.verdict = choice->verdict;
    result_.algorithm = algorithm.name;
    result_.workspace_bytes = algorithm.workspace_bytes;
    choice_warnings_ = choice->warnings;
    if (!is_valid(choice->verdict.status)) {
      fail(choice->verdict);
    } else if (!fill.exposes_faults) {
      inputs.clear();
      kernel_->load(problem.op->make_inputs(problem, source_of(fill)));
    }
  } catch (const std::exception&) {
    fail(verdict_for_current_exception());
  }
}

bool Measurement::sample(const std::stop_token& stop) {
  device_->use_threads(case_->variant.threads);
  try {
    Round round = sample_round(*device_, *kernel_, launch_us_, budget_us_ / rounds_per_case, stop,
                               result_.cache == "cold");
    if (round.times_us.empty()) {
      return false;
    }
    result_.rounds.push_back(std::move(round));
    update_summary();
  } catch (const std::exception&) {
    fail(verdict_for_current_exception());
  }
  return true;
}

void Measurement::launch_in_range() {
  try {
    kernel_->restore();
    if (result_.cache == "cold") {
      device_->evict_caches();
    }
    device_->mark(case_->key(), [&] { kernel_->time_launches(1); });
  } catch (const std::exception&) {
    fail(verdict_for_current_exception());
  }
}

void Measurement::update_summary() {
  const Timing timing = summarise(result_.rounds);
  result_.timing = timing;
  launch_us_ = timing.median_us;
  const int rounds = launch_us_ >= budget_us_ / 2 ? rounds_per_slow_case : rounds_per_case;
  result_.provisional = std::ssize(result_.rounds) < rounds;
  result_.warnings = kernel_->algorithm().warnings;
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
