// How a Measurement checks its kernel's outputs, before and after the timing.

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/check/inputs.h"
#include "engine/measure/autotune.h"
#include "engine/measure/measurement.h"

namespace opscope {
namespace {

/// As many as fit in a seventh of the time for sampling, with what it takes to compare an output.
int launches_to_repeat(const Problem& problem, double launch_us, double budget_us) {
  constexpr double most = 300;
  const double each_us = launch_us + 300 + static_cast<double>(problem.output_bytes()) / 1e3;
  return static_cast<int>(std::min(budget_us / 7 / each_us, most));
}

}  // namespace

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
    result_.metrics = problem.op->metrics(problem, source, inputs, launch.outputs);
  } else if (!kernel_->algorithm().reserve.empty()) {
    kernel_->load(inputs);  // It may have written over them, and the next must not fail for that.
  }
  return verdict;
}

const Fill& Measurement::checking_fill() const {
  const Fill& fill = find_fill(result_.fill);
  return fill.exposes_faults ? fill : default_fill();
}

DataSource Measurement::source_of(const Fill& fill, std::uint64_t seed,
                                  const std::stop_token& stop) const {
  DataSource source =
      data_source(fitted_to(case_->problem, fill), seed, device_, preparation_.residence);
  source.stop = stop;
  return source;
}

/// The run's own data follows from a seed that a plug-in could know, and its fill may hide a fault.
Tensors Measurement::unknown_inputs(const std::stop_token& stop) {
  DataSource source = source_of(default_fill(), examiner_.next_seed(), stop);
  source.is_timed = false;
  return case_->problem.op->make_inputs(case_->problem, source);
}

bool Measurement::passes_on_unknown_data(const std::stop_token& stop) {
  const Problem& problem = case_->problem;
  const Tensors inputs = unknown_inputs(stop);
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
  const DataSource source = source_of(checking_fill(), result_.seed, stop);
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
    add_once<Warning>(failure_warnings_, {"several algorithms", "its workers chose differently"});
  }
  if (log_.size() == 0 || choice->verdict.status != Status::ok ||
      result_.verdict.status != Status::inexact) {
    result_.verdict = choice->verdict;  // One inexact algorithm makes all of its rounds inexact.
  }
  result_.algorithm = algorithm.name;
  result_.workspace_bytes = algorithm.workspace_bytes;
  // A user's kernel is held to the roofline, whatever it says of itself.
  result_.is_transformed = algorithm.numerics.transformed && !is_plug_in_;
  choice_warnings_ = algorithm.warnings;
  std::ranges::copy(choice->warnings, std::back_inserter(choice_warnings_));
  if (!is_valid(choice->verdict.status)) {
    fail(choice->verdict);
    return;
  }
  if (!fill.exposes_faults) {
    inputs.clear();
    kernel_->load(problem.op->make_inputs(problem, source_of(fill, result_.seed, stop)));
  }
  if (is_plug_in_) {
    kernel_->watch(examiner_.next_seed());
  }
  if (is_plug_in_ && fill.activations.kind == Distribution::Kind::constant) {
    choice_warnings_.push_back(
        {"unguarded",
         "on constant data, a kernel that reuses an earlier output would not be noticed"});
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
  const Tensors inputs =
      problem.op->make_inputs(problem, source_of(default_fill(), result_.seed, {}));
  if (default_fill().name != result_.fill) {
    kernel_->load(inputs);
  }
  const CheckedLaunch launch = launch_poisoned(*kernel_, problem, preparation_.residence);
  Verdict verdict = examiner_.judge(*kernel_, inputs, launch, stop);
  if (is_valid(verdict.status)) {
    const int launches = launches_to_repeat(problem, launch_us_, budget_us_);
    verdict =
        examiner_.judge_repeats(*kernel_, inputs, launch.outputs, launches, stop).value_or(verdict);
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

}  // namespace opscope
