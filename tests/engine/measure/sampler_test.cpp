#include <random>

#include "engine/measure/sampler.h"
#include "engine/statistics/calm.h"
#include "engine/statistics/statistics.h"
#include "tests/support/expect.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"

namespace opscope::test {
namespace {

class Sampler : public testing::Test {
 protected:
  Round sample(double launch_us, double relative_noise, double budget_us) {
    std::mt19937 random(1);
    std::normal_distribution<double> noise(0, 1);
    device.launch_us = [&](const auto&) {
      return launch_us * std::exp(relative_noise * noise(random));
    };
    return sample_round(device, *kernel, {launch_us, budget_us}, {});
  }

  static double spent_us(const Round& round) {
    return static_cast<double>(round.launches) *
           std::accumulate(round.times_us.begin(), round.times_us.end(), 0.0);
  }

  ScriptedDevice device;
  std::unique_ptr<Kernel> kernel = device.plan({}, "");
};

TEST_F(Sampler, AShortNoisyCaseIsBatchedAndStopsOnPrecision) {
  const Round round = sample(5, 0.05, 200e3);
  EXPECT_EQ(round.stop, "precision");
  EXPECT_GE(round.launches, 90);
  EXPECT_LT(spent_us(round), 150e3);
  EXPECT_NEAR(median(round.times_us), 5, 0.1);
  EXPECT_EQ(round.probes_us.size(), round.times_us.size());
}

TEST_F(Sampler, AWildCaseStopsOnTime) {
  const Round round = sample(2000, 0.5, 200e3);
  EXPECT_EQ(round.stop, "time");
  EXPECT_NEAR(spent_us(round), 180e3, 15e3);
}

TEST_F(Sampler, ASlowCaseIsLaunchedOnce) {
  int launches = 0;
  device.launch_us = [&](const auto&) { return ++launches * 3e6; };
  EXPECT_THAT(sample_round(device, *kernel, {3e6, 200e3}, {}).times_us, ElementsAre(3e6));
  EXPECT_EQ(launches, 1);
}

TEST_F(Sampler, WarmUpIsNotSampled) {
  int launches = 0;
  device.launch_us = [&](const auto&) { return ++launches <= 3 ? 5000 : 1000; };
  EXPECT_THAT(sample_round(device, *kernel, {5000, 200e3}, {}).times_us, testing::Each(1000));
}

TEST_F(Sampler, OneStalledSampleDoesNotDecideARound) {
  int launches = 0;
  device.launch_us = [&](const auto&) { return ++launches == 21 ? 1e6 : 1000; };
  EXPECT_THAT(sample_round(device, *kernel, {1000, 200e3}, {}).times_us,
              ElementsAre(1e6, 1000, 1000));
}

TEST_F(Sampler, AClockThatShowsNothingStillEnds) {
  EXPECT_NE(sample(0, 0, 10e3).stop, "");
}

TEST_F(Sampler, StopTakesEffectAfterTheLaunchInFlight) {
  std::stop_source stop;
  int launches = 0;
  device.launch_us = [&](const auto&) {
    if (++launches == 25) {
      stop.request_stop();
    }
    return 1000;
  };
  const Round round = sample_round(device, *kernel, {1000, 200e3}, stop.get_token());
  EXPECT_EQ(launches, 25);
  EXPECT_EQ(round.stop, "stopped");
  EXPECT_EQ(round.times_us.size(), 5);
}

TEST_F(Sampler, SamplesThatWaitedAreTakenAgainWithinABound) {
  int batches = 0;
  device.wait_us = [&] { return ++batches % 3 == 0 ? 500 : 0; };
  const Round partly = sample(1000, 0.3, 100e3);
  EXPECT_NEAR(spent_us(calm_part(partly, calm_for_ratios)), 90e3, 10e3);

  device.wait_us = [] { return 4000; };
  const Round wholly = sample(1000, 0, 100e3);
  EXPECT_EQ(wholly.stop, "time");
  EXPECT_NEAR(spent_us(wholly), 100e3, 5e3);
}

TEST_F(Sampler, EmptyingTheCachesForASampleThatWaitedCountsTowardsThatBound) {
  device.launch_us = [](const auto&) { return 1; };
  device.wait_us = [] { return 100; };
  const Round round = sample_round(device, *kernel, {1, 22e3, true}, {});
  EXPECT_EQ(round.stop, "time");
  EXPECT_THAT(round.times_us.size(), testing::AllOf(testing::Ge(15), testing::Le(22)));
}

TEST(CalmSamples, AFewResultsThatWaitedDoNotMakeABusyMachineButADisturbedOneDoes) {
  const Result calm{.timing = Timing()};
  Result waited = calm;
  waited.waited_share = 0.4;
  Result disturbed = waited;
  disturbed.disturbed = true;
  EXPECT_TRUE(BusyWatch().is_busy_after(waited));
  BusyWatch watch;
  for (int i = 0; i < 26; ++i) {
    EXPECT_FALSE(watch.is_busy_after(calm));
  }
  EXPECT_FALSE(watch.is_busy_after(waited));
  EXPECT_TRUE(watch.is_busy_after(disturbed));
  EXPECT_TRUE(watch.is_busy_after(waited));
}

TEST(CalmSamples, AShortWaitIsNoneAndALongOneTakesTheNextShortSamplesWithIt) {
  const Round round{.times_us = {100, 900, 130, 110, 101}, .waits_us = {4, 800, 0, 0, 0}};
  EXPECT_THAT(calm_part(round, calm_for_times).times_us, ElementsAre(100, 101));
  EXPECT_THAT(calm_part(round, calm_for_ratios).times_us, ElementsAre(100, 130, 110, 101));
  const Round slow{.times_us = {90e3, 50e3}, .waits_us = {40e3, 0}};
  EXPECT_THAT(calm_part(slow, calm_for_times).times_us, ElementsAre(50e3));
}

TEST(Statistics, StudentsFactorIsThatOfTheTables) {
  EXPECT_NEAR(student_factor(0.95, 1), 12.706, 1e-3);
  EXPECT_NEAR(student_factor(0.99, 7), 3.499, 1e-3);
  EXPECT_NEAR(student_factor(0.999, 4), 8.610, 1e-3);
  EXPECT_NEAR(student_factor(0.999, 22), 3.792, 1e-3);
}

TEST(Summary, SpansTheRoundMediansAndPacesEachSample) {
  const std::vector<Round> rounds{{1, {10, 11, 90}, {5, 5.5, 5}},
                                  {1, {20, 22, 24}, {10, 11, 12}},
                                  {1, {12, 13, 14}, {6, 6.5, 7}}};
  const Timing timing = summarise(rounds);
  EXPECT_THAT((std::vector{timing.low_us, timing.median_us, timing.high_us, *timing.paced}),
              ElementsAre(11, 14, 22, 2));
  EXPECT_EQ(timing.samples, 9);
}

TEST(Summary, TheIntervalContainsTheMedian) {
  check_property(300, [] {
    std::vector<Round> rounds(pick(1, 5));
    for (Round& round : rounds) {
      round.times_us.resize(pick(1, 6));
      std::ranges::generate(round.times_us, [] { return static_cast<float>(pick(1, 99)); });
    }
    const Timing timing = summarise(rounds);
    RC_ASSERT(timing.low_us <= timing.median_us);
    RC_ASSERT(timing.median_us <= timing.high_us);
  });
}

}  // namespace
}  // namespace opscope::test
