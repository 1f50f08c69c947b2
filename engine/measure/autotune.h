#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "engine/backends/kernel.h"
#include "engine/model/result.h"

namespace opscope {

struct Choice {
  Verdict verdict;
  /// One for each faster or preferred candidate that failed the check, and one for those that
  /// could not run.
  std::vector<Warning> warnings;
};

/// Times a loaded kernel's candidates and leaves the fastest that passes `check` selected. A tier
/// of reserves is tried only if none has passed so far. If none passes at all, the verdict is that
/// of the first one checked, which is left selected; if none even runs, the first failure is
/// rethrown. Empty if stopped.
std::optional<Choice> choose_algorithm(Kernel& kernel, const std::function<Verdict()>& check,
                                       const std::stop_token& stop);

/// The verdict for the exception being handled: `unsupported`, `skipped` or `error`.
Verdict verdict_for_current_exception();

}  // namespace opscope
