// How a Measurement finds the best combination of a kernel's parameters.

#include <algorithm>

#include "engine/measure/measurement.h"
#include "engine/measure/tuning/search.h"

namespace opscope {

bool Measurement::tune(const std::stop_token& stop) {
  if (!is_plug_in_ || !pinned_algorithm_.empty()) {
    return true;
  }
  const Problem& problem = case_->problem;
  const std::vector<std::string> combinations = device_->algorithms(problem, case_->impl);
  if (combinations.empty()) {
    return true;
  }
  const Tensors inputs =
      problem.op->make_inputs(problem, source_of(checking_fill(), examiner_.next_seed(), stop));
  const Tensors others = unknown_inputs(stop);
  Searched searched = search_combinations(
      {*device_, *case_, inputs, others, examiner_, budget_us_, result_.cache == "cold"},
      combinations, stop);
  result_.trials = std::move(searched.trials);
  if (!is_valid(result_.trials.front().status)) {
    Verdict& verdict = searched.first_failure;
    verdict.reason = "no combination works; " + verdict.reason;
    fail(verdict);
    return false;
  }
  pinned_algorithm_ = result_.trials.front().combination;
  plan();
  return true;
}

void Measurement::rule_out_combination() {
  std::vector<Trial>& trials = result_.trials;
  const auto failed = std::ranges::find(trials, pinned_algorithm_, &Trial::combination);
  if (failed != trials.end()) {
    *failed = {pinned_algorithm_, result_.verdict.status, result_.verdict.reason};
    std::rotate(failed, failed + 1, trials.end());
    algorithm_is_to_blame_ = true;
  }
}

std::vector<std::string> Measurement::combinations_left() const {
  std::vector<std::string> left;
  for (const Trial& trial : result_.trials) {
    if (is_valid(trial.status)) {
      left.push_back(trial.combination);
    }
  }
  return left;
}

}  // namespace opscope
