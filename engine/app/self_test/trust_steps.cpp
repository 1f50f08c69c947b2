#include <fmt/format.h>

#include <thread>

#include "engine/app/recorder.h"
#include "engine/app/self_test/programs.h"
#include "engine/app/self_test/steps.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/statistics/statistics.h"
#include "engine/supervisor/process/child.h"

namespace opscope::self_test {
namespace {

std::string matmul_key(const Trial& trial) {
  return trial.either("matmul:m=2048,n=2048,k=2048,impl=cublas",
                      "matmul:m=512,n=512,k=512,impl=onednn");
}

/// Empty if it was cut short.
std::optional<Judgement> in_turns(Trial& trial, const Sides<std::string>& options) {
  PairedRequest request{.labels = {"self-test ab A", "self-test ab B"},
                        .history = trial.visit().history()};
  const DeviceInfo& device = trial.visit().device;
  for (std::size_t side = 0; side < options.size(); ++side) {
    const RunOptions run = trial.parsed("--max-time 0.3 " + options[side]);
    request.plan.sides[side] = {device, run.settings, run.cases_on(device)};
  }
  const auto [a, b] = record_paired(request, {}, trial.stop());
  trial.judge(a.run, device);
  trial.judge(b.run, device);
  return trial.stop().stop_requested() ? std::nullopt
                                       : compare_runs(a.run, b.run).rows.at(0).judgement;
}

}  // namespace

void repeat_a_run(Trial& trial) {
  const std::string options =
      "--preset quick --max-time 0.1 --batch " + trial.either<std::string>("32", "1");
  const Run first = trial.check(options);
  const Run second = trial.check(options);
  double worst = 0;
  std::size_t disturbed = 0;
  std::vector<double> ratios;
  for (std::size_t i = 0; i < first.cases.size(); ++i) {
    if (first.timed(i) && second.timed(i)) {
      ratios.push_back(second.timed(i)->timing->median_us / first.timed(i)->timing->median_us);
      worst = std::max(worst, std::abs(ratios.back() - 1));
      disturbed += first.trusted(i) && second.trusted(i) ? 0 : 1;
      trial.note(fmt::format("{:.4f}: {} with {}, then {}", ratios.back(), first.cases[i].key(),
                             first.timed(i)->algorithm, second.timed(i)->algorithm));
    }
  }
  if (!ratios.empty()) {
    trial.expect(worst <= 0.01 && disturbed == 0,
                 fmt::format("two runs differ by at most {} over {}, of which {} were disturbed; a "
                             "GPU's target is 1% and none",
                             format_percent(worst), counted(ratios.size(), "case"), disturbed));
  }
}

void compare_sides(Trial& trial) {
  const std::string usual = "--shape " + matmul_key(trial);
  if (const auto same = in_turns(trial, {usual, usual})) {
    trial.expect(same->change != Change::slower && same->change != Change::faster,
                 "identical sides: " + same->finding());
  }
  const std::string longer = usual + trial.either(" --sweep k=2560", " --sweep k=640");
  if (const auto changed = in_turns(trial, {usual, longer})) {
    trial.expect(changed->change == Change::slower,
                 "a quarter more work: " + changed->ratio_text());
  }
}

void meet_another_program(Trial& trial) {
  const std::filesystem::path history = trial.visit().folder.parent_path() / "other.db";
  const Child other(
      Child::Kind::filter,
      opscope_with({"run", "--device", trial.visit().device.id, "--db", history, "--max-time", "5",
                    "--shape", matmul_key(trial), "--sweep", "n=1024:2048:64"}));
  const auto is_measuring = [&] {
    const std::vector<RunInfo> runs = History(history, History::Access::read).list();
    return !runs.empty() && runs.front().state == RunState::running && runs.front().results > 0;
  };
  while (!trial.stop().stop_requested() && !is_measuring()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const Run run = trial.check("--max-time 0.5 --shape " + matmul_key(trial));
  if (const Result* const result = run.timed(0); result && !result->provisional) {
    trial.expect(met_busy_device(*result),
                 fmt::format("beside another opscope, {} of the time was seen to be shared",
                             format_percent(result->waited_share)));
  }
}

void empty_the_cache(Trial& trial) {
  const std::string options = "--max-time 0.1 --shape relu:rows=256,cols=1024,impl=" + trial.own();
  const Run hot = trial.check(options);
  const Run cold = trial.check(options + " --cache cold");
  if (hot.timed(0) != nullptr && cold.timed(0) != nullptr) {
    const double hot_us = hot.timed(0)->timing->median_us;
    const double cold_us = cold.timed(0)->timing->median_us;
    trial.expect(cold_us > hot_us, fmt::format("a pass over 2 MiB takes {} hot and {} cold",
                                               format_time(hot_us), format_time(cold_us)));
  }
}

void count_energy(Trial& trial) {
  if (!trial.device().energy()) {
    trial.conclude(StepVerdict::left_out, "this device has no counter of energy");
    return;
  }
  const Run run = trial.check("--max-time 5 --shape " + matmul_key(trial));
  const Result* const result = run.timed(0);
  if (!result || result->provisional) {
    return;
  }
  const auto joules = result->metrics.find(energy_metric);
  const double watts =
      joules == result->metrics.end() ? 0 : 1e6 * joules->second / result->timing->median_us;
  const double highest = result->clocks().value_or(Clocks()).power_w;
  trial.expect(
      watts > 0.7 * highest && watts < 1.3 * highest,
      fmt::format("the energy of a launch comes to {:.0f} W, and the driver gave up to {:.0f} W",
                  watts, highest));
}

}  // namespace opscope::self_test
