// What must not get a trusted time, with scripted clocks.

#include <sys/wait.h>
#include <unistd.h>

#include <ctime>

#include "engine/backends/cpu/crowd_watch.h"
#include "engine/backends/plugins/time_guard.h"
#include "tests/support/expect.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

TEST(ThreadChecks, NoBatchThatTookMoreIsAdmittedHoweverManyWaited) {
  ThreadCheck check(1);
  for (int i = 0; i < 100; ++i) {
    EXPECT_TRUE(check.admits(9000, 2000));
    EXPECT_FALSE(check.admits(1000, 1950));
  }
}

TEST(ThreadChecks, WaitingForACpuIsNotTakenForSleep) {
  ThreadCheck check(1);
  check.admits(1e6, 1e5);
  EXPECT_DOUBLE_EQ(check.busy_cpus(), 0.1);
  check.note_wait(8e5);
  EXPECT_DOUBLE_EQ(check.busy_cpus(), 0.9);
}

TEST(ThreadChecks, AKernelThatKeepsTakingMoreIsAnErrorAndAShortSpinIsNot) {
  const auto batches = [](int count) {
    ThreadCheck check(1);
    for (int i = 0; i < count; ++i) {
      check.admits(1000, 2000);
    }
  };
  EXPECT_NO_THROW(batches(25));
  EXPECT_THAT(refusal<std::runtime_error>([&] { batches(40); }), HasSubstr("2.0 CPUs were busy"));
  EXPECT_TRUE(ThreadCheck(4).admits(1000, 4300));
  EXPECT_FALSE(ThreadCheck(4).admits(1000, 4900));
}

TEST(ThreadChecks, TheTimeOfAChildCounts) {
  const FamilyClock clock;
  const double before_us = clock.read().all_us;
  const pid_t child = fork();
  if (child == 0) {
    while (std::clock() < CLOCKS_PER_SEC / 5) {
    }
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_GT(clock.read().all_us - before_us, 0.19e6);
}

TEST(Crowds, MatterWhereTheyShareACoreOrMuchOfTheBandwidth) {
  const CpuLayout small{4, 4, 1000};
  EXPECT_TRUE(is_crowded(small, 2, 1, 2001));
  EXPECT_FALSE(is_crowded(small, 2, 1, 2000));
  EXPECT_FALSE(is_crowded(small, 2, 0, 2001));
  const CpuLayout large{64, 32, 1000};
  EXPECT_FALSE(is_crowded(large, 8, 7, 1 << 30));
  EXPECT_TRUE(is_crowded(large, 8, 8, 1 << 30));
  EXPECT_TRUE(is_crowded(large, 32, 1, 0));
  EXPECT_FALSE(is_crowded(large, 31, 1, 0));
}

TEST(Crowds, DisturbOnlyTheCasesThatStreamThroughMemory) {
  struct Crowded : ScriptedDevice {
    bool is_crowded(std::int64_t streamed_bytes) override { return streamed_bytes > 0; }
  } device;
  const auto run = measure(device, {make_case("add:rows=8,cols=8"), make_case("m=96,n=96,k=96")},
                           {.max_time_s = 0.05});
  EXPECT_TRUE(run.results[0]->disturbed);
  EXPECT_FALSE(run.results[1]->disturbed);
}

TEST(Crowds, NewThreadsWaitOnlyIfOthersLeaveThemTooFewCpus) {
  EXPECT_FALSE(leaves_too_few_cpus({4, 4}, 2, 2));
  EXPECT_TRUE(leaves_too_few_cpus({4, 4}, 2, 3));
  EXPECT_FALSE(leaves_too_few_cpus({4, 4}, 8, 0));
}

TEST(Repeats, ALibraryThatIsWrongOnceInFiftyLaunchesGetsNoTime) {
  ScriptedDevice device;
  int outputs = 0;
  device.is_faulty = [&](const auto&) { return ++outputs % 50 == 0; };
  const Result result = *measure(device, {make_case("add:rows=8,cols=8")}, {}).results[0];
  EXPECT_EQ(result.verdict.status, Status::wrong);
  EXPECT_THAT(result.verdict.reason, HasSubstr("wrong now and then"));
  EXPECT_FALSE(result.timing);
}

TEST(Repeats, ALibraryIsAlsoCheckedOnDataOfBothSigns) {
  ScriptedDevice device;
  device.is_faulty = [&](const auto&) { return device.loads > 1; };
  const auto verdict_on = [&](const char* fill) {
    device.loads = 0;
    return measure(device, {make_case("relu:rows=8,cols=8")}, {.max_time_s = 0.01, .fill = fill})
        .results[0]
        ->verdict;
  };
  EXPECT_EQ(verdict_on("uniform").status, Status::ok);
  EXPECT_THAT(verdict_on("positive").reason, HasSubstr("on uniform data"));
}

}  // namespace
}  // namespace opscope::test
