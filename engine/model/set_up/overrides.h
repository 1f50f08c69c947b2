#pragma once

#include "engine/model/problem.h"
#include "engine/model/set_up/variables.h"

namespace opscope {

/// With these, OpenMP could start fewer threads than a result is said to have. A worker that is
/// given one gets this harmless value instead.
inline Variables overridden_variables() {
  return {{"OMP_DYNAMIC", "false"},
          {"OMP_MAX_ACTIVE_LEVELS", "1"},
          {"OMP_THREAD_LIMIT", std::to_string(max_threads)}};
}

}  // namespace opscope
