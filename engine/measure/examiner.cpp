#include "engine/measure/examiner.h"

#include <fmt/format.h>

#include "engine/check/error_survey.h"
#include "engine/measure/turns.h"
#include "engine/ops/tensor_queries.h"
#include "kernels/random.h"

namespace opscope {
namespace {

std::string describe_witness(const Witness& witness) {
  if (witness.kind == Witness::Kind::unwritten) {
    return fmt::format(
        "{} {} returned without having written all of its output, so it skips work, "
        "reuses an earlier output or is still at work",
        caught_launch_opening, witness.number);
  }
  if (witness.kind == Witness::Kind::halved) {
    return "it was wrong once its inputs had other values at the same addresses, so it may keep "
           "something of an input that only a prepare step may keep";
  }
  return fmt::format(
      "{} {}{} was wrong after right ones, so it may skip work, reuse an earlier output, "
      "or keep something of an input that only a prepare step may keep",
      caught_launch_opening, witness.number,
      witness.kind == Witness::Kind::last ? ", the last," : "");
}

}  // namespace

Examiner::Examiner(const Problem& problem, std::int64_t seed)
    : problem_(&problem), seed_(seed != 0 ? seed : fresh_number()) {}

std::uint64_t Examiner::next_seed() {
  return random_bits(seed_, seeds_given_++);
}

Verdict Examiner::judge(Kernel& kernel, const Tensors& inputs, const CheckedLaunch& launch,
                        const std::stop_token& stop) {
  auto [verdict, wrong] =
      launch.unwritten.empty()
          ? check_outputs(*problem_, inputs, kernel.algorithm(), launch.outputs, stop, next_seed())
          : OutputsVerdict{{Status::wrong, launch.unwritten}, launch.outputs.data()};
  verdict.check.seed = seed_;
  if (verdict.status == Status::wrong) {
    verdict = check_without_loss(kernel, *problem_, inputs, verdict);
  }
  if (verdict.status == Status::wrong) {
    explain(verdict, kernel, inputs, *wrong, stop);
  }
  return verdict;
}

std::optional<Verdict> Examiner::judge_repeats(Kernel& kernel, const Tensors& inputs,
                                               const Tensors& right, int launches,
                                               const std::stop_token& stop) {
  // Sums that are added in any order differ every time, and each check takes a while.
  int checks_left = 3;
  const Algorithm algorithm = kernel.algorithm();
  const Residence residence = right[0].device_data() ? Residence::device : Residence::host;
  for (int number = 1; number <= launches && checks_left > 0 && !stop.stop_requested(); ++number) {
    const CheckedLaunch launch = launch_poisoned(kernel, *problem_, residence);
    std::optional<std::int64_t> place;
    std::size_t output = 0;
    for (std::size_t i = 0; i < right.size() && !place; ++i) {
      output = i;
      place = first_difference(right[i], launch.outputs[i]);
    }
    if (!place) {
      continue;
    }
    --checks_left;
    Verdict verdict = judge(kernel, inputs, launch, stop);
    // A sample may miss the element that differs. Where that was right before, it must stay so.
    const std::vector<Expected> expected = expected_at(*problem_, inputs, algorithm.numerics,
                                                       right[output].spec(), {&*place, 1}, stop);
    if (const Verdict there = compare_elements(launch.outputs[output], {&*place, 1}, expected);
        is_valid(verdict.status) && there.status == Status::wrong &&
        compare_elements(right[output], {&*place, 1}, expected).status == Status::ok) {
      verdict = {Status::wrong, there.reason, verdict.check};
    }
    if (!is_valid(verdict.status)) {
      verdict.reason =
          fmt::format("it is wrong now and then, as in launch {} after the last round: {}", number,
                      verdict.reason);
      return verdict;
    }
  }
  return std::nullopt;
}

std::optional<Verdict> Examiner::judge_witnesses(Kernel& kernel, bool is_over,
                                                 const std::stop_token& stop) {
  while (const std::optional<Witness> witness = kernel.next_witness(is_over)) {
    auto [verdict, wrong] = check_outputs(*problem_, witness->inputs, kernel.algorithm(),
                                          witness->outputs, stop, next_seed());
    if (verdict.status == Status::wrong) {
      verdict.check.seed = seed_;
      const bool is_narrow = explain(verdict, kernel, witness->inputs, *wrong, stop);
      verdict.reason = (is_narrow ? fmt::format("in timed launch {}", witness->number)
                                  : describe_witness(*witness)) +
                       ": " + verdict.reason;
      return verdict;
    }
  }
  return std::nullopt;
}

bool Examiner::explain(Verdict& verdict, Kernel& kernel, const Tensors& inputs,
                       const Tensor& output, const std::stop_token& stop) const {
  Numerics numerics = kernel.algorithm().numerics;
  numerics.rounds_activations = numerics.rounds_scores = false;  // They were only possible excuses.
  const bool is_narrow = survey_errors(verdict, *problem_, inputs, numerics, output, stop);
  if (const std::string suspicion = kernel.suspicion(); !suspicion.empty()) {
    verdict.reason += "; " + suspicion;
  }
  return is_narrow;
}

}  // namespace opscope
