#include <fmt/format.h>
#include <unistd.h>

#include <deque>

#include "engine/app/recorder.h"
#include "engine/backends/cuda/gpu/gpu_arena.h"
#include "engine/backends/cuda/gpu/launch_timer.h"
#include "engine/backends/cuda/gpu/rival_watch.h"
#include "engine/backends/plugins/plug_in_device.h"
#include "engine/history/history.h"
#include "engine/measure/profile.h"
#include "engine/protocol/channel.h"
#include "engine/report/records.h"
#include "engine/supervisor/process/child.h"
#include "tests/emulation/emulated_gpu.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/support.h"

// What surrounds a launch on a GPU, with an injected clock and status.
namespace opscope::test {
namespace {

class GpuTiming : public testing::Test {
 protected:
  static Case tiny(int cols = 8) {
    Case one = make_case("sub_scale_sum:rows=1,cols=" + std::to_string(cols));
    one.impl = "cuda";
    return one;
  }

  Result measure_tiny(const RunSettings& settings = {.max_time_s = 0.2}) {
    return *measure(device, {tiny()}, settings).results[0];
  }

  std::shared_ptr<EmulatedGpu> gpu = std::make_shared<EmulatedGpu>();
  GpuDevice device = emulated_device(gpu);
};

TEST_F(GpuTiming, NoStreamIsHeldForAFirstLaunchOrForALongQueue) {
  LaunchTimer timer(*gpu);
  int launches = 0;
  EXPECT_EQ(timer.time_us(130, [&] { ++launches; }), 4 * EmulatedGpu::made_up_us);
  EXPECT_EQ(launches, 130);
  EXPECT_THAT(gpu->holds, ElementsAre(false, true, true, true));
  EXPECT_THAT(timer.warnings(), testing::IsEmpty());
}

TEST_F(GpuTiming, HoldsThatKeepExpiringAreGivenUpAndSaidSo) {
  gpu->holds_expire = true;
  EXPECT_THAT(texts_of(measure_tiny().warnings), ElementsAre(HasSubstr("includes launch gaps")));
  EXPECT_EQ(std::ranges::count(gpu->holds, true), 2);
}

TEST_F(GpuTiming, ColdModeEvictsBeforeEachSingleLaunch) {
  const Result hot = measure_tiny();
  EXPECT_EQ(gpu->evictions, 0);
  const Result cold = measure_tiny({.max_time_s = 0.2, .cache = "cold"});
  EXPECT_GE(gpu->evictions, cold.timing->samples);
  EXPECT_EQ(cold.timing->median_us, hot.timing->median_us);  // The eviction is not in it.
  EXPECT_EQ(cold.rounds[0].launches, 1);
  EXPECT_EQ(cold.cache, "cold");
}

TEST_F(GpuTiming, AClockStuckAt55PercentGivesAFlaggedResultInBoundedTime) {
  gpu->read_clocks = [] { return Clocks{1089, 1980, 2619, 310, 60}; };
  const Result result = measure_tiny();
  EXPECT_EQ(result.verdict.status, Status::ok);
  EXPECT_THAT(texts_of(result.warnings),
              ElementsAre("low clock: 1089 of 1980 MHz, memory 2619 MHz, 310 W, 60 °C"));
  EXPECT_LT(EmulatedGpu::made_up_us * gpu->holds.size(), 1e6 * (device_warm_up_s + 0.25 + 0.2 / 7));
}

TEST_F(GpuTiming, APassingThrottleIsKeptWithTheWorstFigures) {
  int readings = 0;
  gpu->read_clocks = [&] {
    return ++readings == 3 ? Clocks{1700, 1980, 2619, 700, 70, {"power cap"}}
                           : Clocks{1980, 1980, 2619, 400, 75};
  };
  const Result result = measure_tiny();
  EXPECT_EQ(result.clocks(), (Clocks{1700, 1980, 2619, 700, 75, {"power cap"}}));
  EXPECT_THAT(texts_of(result.warnings), ElementsAre(testing::StartsWith("throttled: power cap")));
}

TEST_F(GpuTiming, ClocksAreStoredAndExported) {
  gpu->read_clocks = [] { return Clocks{1980, 1980, 2619, 400.5, 75}; };
  const TempFolder folder;
  const RunRequest request{device.info(), {tiny()}, {.max_time_s = 0.01}, "", folder / "h.db"};
  const std::int64_t id = record_in_process(device, request).run.info.id;
  const auto stored = History(folder / "h.db", History::Access::read).load(id);
  EXPECT_EQ(stored.results[0]->clocks(), gpu->clocks());
  EXPECT_FALSE(stored.results[0]->clocks()->warning());
  EXPECT_THAT(encode_run(stored, Encoding::json), HasSubstr("\"power_w\": 400.5"));
  EXPECT_THAT(encode_run(stored, Encoding::csv), HasSubstr(",sm_mhz,"));
}

TEST_F(GpuTiming, AnotherProgramOnTheCardDisturbsAResultAndIsNamed) {
  gpu->read_others_share = [] { return 0.4; };
  const TempFolder folder;
  std::vector<std::string> told;
  RecordingObserver observer;
  observer.on_warning = [&](std::string_view warning) { told.emplace_back(warning); };
  record_in_process(device, {device.info(), {tiny()}, {.max_time_s = 0.05}, "", folder / "h.db"},
                    observer);
  const auto stored = History(folder / "h.db", History::Access::read).load(1);
  EXPECT_TRUE(stored.results[0]->disturbed);
  EXPECT_FALSE(stored.trusted(0));
  // Another test may be measuring on a cuda:0 too.
  std::erase_if(told, [](const std::string& text) { return text.starts_with("shared device"); });
  EXPECT_THAT(told, ElementsAre(HasSubstr("another program is using the GPU")));
}

TEST_F(GpuTiming, ARoundThatMetAnotherProgramIsTakenAgain) {
  int turns = 0;
  gpu->read_others_share = [&] { return ++turns == 2 ? 0.4 : 0; };
  const Result result = measure_tiny();
  EXPECT_FALSE(result.disturbed);
  EXPECT_EQ(result.rounds.size(), rounds_per_case);
  EXPECT_EQ(turns, rounds_per_case + 1);
}

TEST_F(GpuTiming, JoulesAreRecordedWhereARoundIsLongEnoughAndTheCardIsBusy) {
  double idle_factor = 1;
  // 300 W, by a counter that moves ten times a second.
  gpu->read_energy = [&] {
    const double seconds = idle_factor * EmulatedGpu::made_up_us * gpu->holds.size() / 1e6;
    return EnergyReading{300 * std::floor(10 * seconds) / 10, seconds};
  };
  const Result result = measure_tiny({.max_time_s = 5});
  // Seven launches fill a batch of 20 ms, and this GPU takes its made-up time for any batch.
  const double at_300_watts = 300 * EmulatedGpu::made_up_us / 1e6 / 7;
  EXPECT_NEAR(result.metrics.at("joules_per_launch"), at_300_watts, 0.03 * at_300_watts);
  EXPECT_THAT(measure_tiny({.max_time_s = 1}).metrics, testing::IsEmpty());
  EXPECT_THAT(measure_tiny({.max_time_s = 5, .cache = "cold"}).metrics, testing::IsEmpty());
  idle_factor = 2;
  EXPECT_THAT(measure_tiny({.max_time_s = 5}).metrics, testing::IsEmpty());
}

TEST_F(GpuTiming, ThePausesForReadingTheCounterDoNotAddToTheJoules) {
  double paused_us = 0;
  gpu->read_energy = [&] {
    paused_us += EmulatedGpu::made_up_us / 6;
    const double seconds = (EmulatedGpu::made_up_us * gpu->holds.size() + paused_us) / 1e6;
    return EnergyReading{300 * std::floor(10 * seconds) / 10, seconds};
  };
  const double at_300_watts = 300 * EmulatedGpu::made_up_us / 1e6 / 7;
  EXPECT_NEAR(measure_tiny({.max_time_s = 5}).metrics.at("joules_per_launch"), at_300_watts,
              0.03 * at_300_watts);
}

TEST_F(GpuTiming, RunningOutOfMemorySkipsOnlyThatCase) {
  gpu->largest_allocation = 5000;
  const auto run = measure(device, {tiny(8), tiny(4000), tiny(9)}, {.max_time_s = 0.01});
  EXPECT_EQ(run.results[0]->verdict.status, Status::ok);
  EXPECT_EQ(run.results[1]->verdict.status, Status::skipped);
  EXPECT_EQ(run.results[2]->verdict.status, Status::ok);
  EXPECT_EQ(run.info.state, RunState::finished);
}

TEST_F(GpuTiming, ProfilingChecksAndNeverHoldsTheStream) {
  const std::vector<Case> cases{tiny()};
  EXPECT_EQ(profile_cases(device, cases, {}).at(0).check.kind, "full");
  EXPECT_EQ(std::ranges::count(gpu->holds, true), 0);
  EXPECT_THAT(gpu->ranges, testing::ElementsAre(cases[0].key()));
}

TEST_F(GpuTiming, APlugInIsProfiledAlike) {
  const std::unique_ptr<Device> plug_in = open_plug_in(nullptr, make_gpu_arena(gpu, 0), {}, 0);
  plug_in->expect_profiler();
  bool has_worked = false;
  plug_in->mark("its key", [&] { has_worked = true; });
  EXPECT_FALSE(gpu->allows_holds());
  EXPECT_TRUE(has_worked);
  EXPECT_THAT(gpu->ranges, testing::ElementsAre("its key"));
}

TEST_F(GpuTiming, TheGpuIsKeptBusyBeforeItsCeilingsAndItsFirstCase) {
  const auto busy_before_the_first_hold_s = [&] {
    const auto launches = std::ranges::find(gpu->holds, true) - gpu->holds.begin();
    gpu->holds.clear();
    return EmulatedGpu::made_up_us * static_cast<double>(launches) / 1e6;
  };
  device.measure_ceilings({}, {gibibyte, gibibyte});
  EXPECT_GE(busy_before_the_first_hold_s(), device_warm_up_s);
  measure_tiny();
  EXPECT_GE(busy_before_the_first_hold_s(), device_warm_up_s);
}

TEST(NvmlReadings, AreWhatTheDriverGivesAndNoMore) {
  const Nvml nvml("0000:17:00.0", OPSCOPE_FAKE_NVML);
  EXPECT_EQ(nvml.clocks(), (Clocks{1100, 1980, 2619, 0, 88, {"power cap", "temperature"}}));
  EXPECT_EQ(nvml.driver_version(), "470.82.01");
  EXPECT_FALSE(Nvml("0000:18:00.0", OPSCOPE_FAKE_NVML).clocks());
  EXPECT_FALSE(Nvml("0000:17:00.0", "libabsent.so").clocks());
}

/// This test stands for a worker, and its parent for the supervisor.
class Rivals : public testing::Test {
 protected:
  void TearDown() override {
    unsetenv("FAKE_NVML_PROCESSES");
    unsetenv("FAKE_NVML_MIG");
  }

  double share_with(const std::string& others, int case_number = getpid(),
                    bool is_contained = false) {
    setenv("FAKE_NVML_PROCESSES", fmt::format("{} 1 90 {}", case_number, others).c_str(), 1);
    return RivalWatch(nvml, [&] { return ++spins, lost; }, is_contained).share();
  }

  /// A child of ours that leads a process group, and so is no worker of our parent's.
  std::string stranger() {
    const Child& child = children.emplace_back(
        Child::Kind::worker, std::vector<std::string>{"sh", "-c", "echo $$ >&3; exec sleep 99"});
    return *Channel(child.socket(), child.socket()).read_line();
  }

  Nvml nvml{"0000:17:00.0", OPSCOPE_FAKE_NVML};
  std::deque<Child> children;
  double lost = 0.5;
  int spins = 0;
};

TEST_F(Rivals, CountWhenTheyWorkAndNotWhenTheyOnlyHoldMemoryOrDrawADesktop) {
  const std::string other = stranger();
  EXPECT_EQ(share_with(other + " 1 40"), 0.4);
  EXPECT_EQ(share_with(other + " 1 0"), 0);
  EXPECT_EQ(share_with(other + " 0 9"), 0);
  EXPECT_EQ(share_with(other + " 0 60"), 0.6);
  EXPECT_EQ(spins, 0);
}

TEST_F(Rivals, AreNotOurSupervisorItsOtherWorkersOrAWorkerThatHasEnded) {
  EXPECT_EQ(share_with(fmt::format("{} 0 50", getppid())), 0);
  const std::string ended = stranger();
  children.clear();
  EXPECT_EQ(share_with(ended + " 1 50"), 0);
  // To a child of ours, the stranger is another worker of its supervisor.
  const std::string sibling = stranger();
  EXPECT_EXIT(std::_Exit(share_with(sibling + " 1 50") == 0 ? 0 : 1), testing::ExitedWithCode(0),
              "");
}

TEST_F(Rivals, AreFoundByASpinWhereNvmlCannotNameThem) {
  EXPECT_EQ(share_with("", getpid() + 1), 0.5);
  EXPECT_EQ(share_with("", getpid(), true), 0.5);
  lost = 0.1;
  EXPECT_EQ(share_with("", getpid(), true), 0);
}

TEST_F(Rivals, OnAnotherMigInstanceDoNotCountNorDoesTheWholeCardsEnergy) {
  EXPECT_EQ(nvml.energy()->joules, 1.5);
  setenv("FAKE_NVML_MIG", "1", 1);
  lost = 0;
  EXPECT_EQ(share_with(stranger() + " 1 80"), 0);
  EXPECT_EQ(spins, 1);
  EXPECT_FALSE(nvml.energy());
}

}  // namespace
}  // namespace opscope::test
