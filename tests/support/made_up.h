#pragma once

#include <functional>

#include "engine/catalog/selection.h"
#include "engine/model/run.h"
#include "engine/statistics/statistics.h"
#include "tests/support/in_process.h"

namespace opscope::test {

/// A valid result with a round for each of `round_us`, whose samples lie within 1% of that.
inline Result made_up_result(const std::vector<float>& round_us, float probe_us = 50,
                             float wait_us = 0) {
  Result result{.algorithm = "made up", .threads = 2, .fill = "uniform"};
  for (const float us : round_us) {
    Round& round = result.rounds.emplace_back(Round{.stop = "precision"});
    for (int i = -10; i <= 10; ++i) {
      round.times_us.push_back(us * (1 + static_cast<float>(i) / 1000));
      round.probes_us.push_back(probe_us);
      round.waits_us.push_back(wait_us);
    }
  }
  result.timing = summarise(result.rounds);
  return result;
}

/// A finished run on the CPU, not yet stored, in which each case takes `us` in every round.
inline Run made_up_run(const Selection& selection, const std::function<float(const Case&)>& us) {
  const DeviceInfo cpu = find_device("cpu");
  Run run = make_run(*open_device(cpu, {}), select_cases(selection, cpu), {}, "");
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    run.set_result(position, made_up_result(std::vector(rounds_per_case, us(run.cases[position]))));
  }
  run.info.state = RunState::finished;
  return run;
}

}  // namespace opscope::test
