#pragma once

#include "engine/analysis/comparing/comparison.h"

namespace opscope {

/// From the best to the worst. Several comparisons get the worst of theirs.
enum class GateOutcome : std::uint8_t { passed, undecided, nothing_to_judge, failed };

struct GateVerdict {
  GateOutcome outcome = GateOutcome::passed;
  std::vector<std::string> reasons;  ///< One for each case that decides it, or one for the runs.
};

/// Whether B may replace A, if no case and no total may be slower by more than the question's gates
/// allow. It must have one. docs/comparing.md has the rule.
GateVerdict judge_gate(const Run& a, const Run& b, const Comparison& comparison,
                       const Question& question);

}  // namespace opscope
