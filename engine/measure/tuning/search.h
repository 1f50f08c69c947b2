#pragma once

#include "engine/measure/examiner.h"

namespace opscope {

/// One case of a kernel that has parameters.
struct Search {
  Device& device;
  const Case& tuned;
  const Tensors& inputs;
  const Tensors& other_inputs;  ///< For a second check, which an output that was kept would fail.
  Examiner& examiner;
  double budget_us;  ///< What measuring one combination in full would sample for.
  bool is_cold;
};

struct Searched {
  std::vector<Trial> trials;  ///< The fastest first, and those that failed last.
  Verdict first_failure;      ///< With its picture.
};

/// Checks each combination twice, and visits them in turn for short times, dropping those that are
/// far behind. One that fails or crashes costs only itself. Throws Stopped and DeviceLost.
Searched search_combinations(const Search& search, std::span<const std::string> combinations,
                             const std::stop_token& stop);

}  // namespace opscope
