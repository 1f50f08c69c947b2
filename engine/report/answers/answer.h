#pragma once

#include "engine/analysis/run_analysis.h"

namespace opscope {

/// What a run or a comparison comes to, in whole sentences. Each rests on its results alone.
struct Answer {
  std::vector<std::string> findings;  ///< The most important first.
  std::vector<std::string> advice;
  /// The case whose neighbours are most worth trying, unless the run has tried some.
  std::optional<std::size_t> to_try;
};

Answer answer_for(const RunAnalysis& analysis);

/// A line for each sentence.
std::string to_text(const Answer& answer);

/// "a", "a and b", "a, b and c", or "a, b, c and 4 more".
std::string listed(std::vector<std::string> names, std::size_t most = 3);

/// The changes that the run has measured to be clearly faster.
std::vector<std::string> advice_for(const RunAnalysis& analysis);

}  // namespace opscope
