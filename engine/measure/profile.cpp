#include "engine/measure/profile.h"

#include "engine/measure/budget.h"
#include "engine/measure/measurement.h"

namespace opscope {

std::vector<Verdict> profile_cases(Device& device, std::span<const Case> cases,
                                   const RunSettings& settings) {
  const MemoryBudget budget = memory_budget(settings, device.free_memory());
  device.expect_profiler();
  std::vector<Verdict> verdicts;
  for (const Case& one : cases) {
    Measurement measurement(device, one, settings, budget.single);
    measurement.prepare({});
    if (measurement.active()) {
      measurement.launch_in_range();
    }
    verdicts.push_back(measurement.result().verdict);
  }
  return verdicts;
}

}  // namespace opscope
