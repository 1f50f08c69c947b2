#include "engine/measure/examiner.h"

#include <fmt/format.h>

#include "engine/check/error_survey.h"
#include "engine/measure/turns.h"
#include "kernels/random.h"

namespace opscope {
namespace {

std::string describe_witness(const Witness& witness) {
  if (witness.kind == Witness::Kind::unwritten) {
    return fmt::format(
        "timed launch {} returned without having written all of its output, so it skips work, "
        "reuses an earlier output or is still at work",
        witness.number);
  }
  if (witness.kind == Witness::Kind::halved) {
    return "it was wrong once its inputs had other values at the same addresses, so it may keep "
           "something of an input that only a prepare step may keep";
  }
  return fmt::format(
      "timed launch {}{} was wrong after right ones, so it may skip work, reuse an earlier output, "
      "or keep something of an input that only a prepare step may keep",
      witness.number, witness.kind == Witness::Kind::last ? ", the last," : "");
}

}  // namespace

Examiner::Examiner(const Problem& problem, std::int64_t seed)
    : problem_(&problem), seed_(seed != 0 ? seed : fresh_number()) {}

std::uint64_t Examiner::next_seed() {
  return random_bits(seed_, seeds_given_++);
}

Verdict Examiner::judge(Kernel& kernel, const Tensors& inputs, const CheckedLaunch& launch,
                        const std::stop_token& stop) {
  Verdict verdict = launch.unwritten.empty() ? check_output(*problem_, inputs, kernel.algorithm(),
                                                            launch.output, stop, next_seed())
                                             : Verdict{Status::wrong, launch.unwritten};
  verdict.check.seed = seed_;
  if (verdict.status == Status::wrong) {
    verdict = check_without_loss(kernel, *problem_, inputs, verdict);
  }
  if (verdict.status == Status::wrong) {
    explain(verdict, kernel, inputs, launch.output, stop);
  }
  return verdict;
}

std::optional<Verdict> Examiner::judge_witnesses(Kernel& kernel, bool is_over,
                                                 const std::stop_token& stop) {
  while (const std::optional<Witness> witness = kernel.next_witness(is_over)) {
    Verdict verdict = check_output(*problem_, witness->inputs, kernel.algorithm(), witness->output,
                                   stop, next_seed());
    if (verdict.status == Status::wrong) {
      verdict.check.seed = seed_;
      verdict.reason = describe_witness(*witness) + ": " + verdict.reason;
      explain(verdict, kernel, witness->inputs, witness->output, stop);
      return verdict;
    }
  }
  return std::nullopt;
}

void Examiner::explain(Verdict& verdict, Kernel& kernel, const Tensors& inputs,
                       const Tensor& output, const std::stop_token& stop) const {
  Numerics numerics = kernel.algorithm().numerics;
  numerics.rounds_activations = false;  // It was only a possible excuse.
  survey_errors(verdict, *problem_, inputs, numerics, output, stop);
  if (const std::string suspicion = kernel.suspicion(); !suspicion.empty()) {
    verdict.reason += "; " + suspicion;
  }
}

}  // namespace opscope
