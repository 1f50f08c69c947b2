#include "engine/analysis/speedup.h"
#include "engine/base/units.h"
#include "engine/model/pairing.h"
#include "engine/statistics/paired_estimate.h"
#include "tests/support/expect.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using Launch = ScriptedDevice::Launch;
using testing::StartsWith;

Case layer(int channels, const std::string& more = "") {
  return make_case("n=1,h=4,w=4,k=2,r=1,s=1,c=" + std::to_string(channels) + more);
}

class Runner : public testing::Test {
 protected:
  opscope::Run run(const std::vector<Case>& cases) {
    const auto note = [&](std::size_t position, const Result& result) {
      order += std::to_string(position);
      provisional += result.provisional ? 'p' : 'F';
      if (order.size() == stop_after) {
        stop.request_stop();
      }
    };
    return measure(device, cases, settings, {note}, stop.get_token());
  }

  Result run_one() { return *run({layer(1)}).results[0]; }

  ScriptedDevice device;
  RunSettings settings{.max_time_s = 0.05};
  std::string order;
  std::string provisional;
  std::stop_source stop;
  std::size_t stop_after = 0;
};

TEST_F(Runner, VisitsCasesInRoundsAndKeepsComparedOnesTogether) {
  const auto done = run({layer(1), layer(2), layer(1, ",dtype=s8")});
  EXPECT_EQ(order, "021021021021021");
  EXPECT_EQ(provisional, "ppppppppppppFFF");
  EXPECT_EQ(device.loads, 3);
  EXPECT_EQ(done.results[1]->timing->median_us, 1000);
  EXPECT_EQ(done.results[1]->timing->paced, 20);
}

TEST_F(Runner, MeasuresIdenticalCasesOnce) {
  const auto done = run({layer(1), layer(1)});
  EXPECT_EQ(device.loads, 1);
  EXPECT_EQ(done.info.results, 2);
}

TEST_F(Runner, KeepsWithinTheMemoryBudgetWithoutPartingAPair) {
  device.kernel_bytes = gibibyte / 8;
  settings.memory_budget = gibibyte / 2;
  run({layer(1), layer(1, ",dtype=s8"), layer(2), layer(2, ",dtype=s8")});
  EXPECT_EQ(order, "01010101012323232323");
  EXPECT_EQ(device.most_resident, 2);
}

TEST_F(Runner, SkipsAHugeCaseBeforeAllocatingAndGoesOn) {
  const auto done = run({layer(1), make_case("n=99999,c=999,h=999,w=999,k=9,r=1,s=1"), layer(2)});
  EXPECT_EQ(done.results[0]->verdict.status, Status::ok);
  EXPECT_EQ(done.results[1]->verdict.status, Status::skipped);
  EXPECT_THAT(done.results[1]->verdict.reason, HasSubstr("TiB of memory"));
  EXPECT_EQ(done.results[2]->verdict.status, Status::ok);
  EXPECT_EQ(device.loads, 2);
}

TEST_F(Runner, SkipsACaseWhoseKernelIsBiggerThanItsTensors) {
  device.kernel_bytes = gibibyte;
  settings.memory_budget = gibibyte;
  EXPECT_EQ(run_one().verdict.status, Status::skipped);
  EXPECT_EQ(device.loads, 0);
}

TEST_F(Runner, NeverTimesAWrongResult) {
  device.is_faulty = [](const Launch& launch) { return launch.problem.shape.at("c") == 1; };
  const auto done = run({layer(1), layer(2)});
  EXPECT_EQ(done.results[0]->verdict.status, Status::wrong);
  EXPECT_FALSE(done.results[0]->timing);
  EXPECT_EQ(done.info.failures, 1);
  EXPECT_EQ(order, "011111");
}

TEST_F(Runner, AFailureInALaterRoundReplacesTheResult) {
  device.launch_us = [&](const Launch&) {
    return order.size() == 2 ? throw std::runtime_error("it fell over") : 1000;
  };
  const Result result = run_one();
  EXPECT_EQ(result.verdict.status, Status::error);
  EXPECT_EQ(result.verdict.reason, "it fell over");
  EXPECT_FALSE(result.timing);
}

TEST_F(Runner, KeepsTheFastestCandidateThatPassesTheCheck) {
  device.candidates = 4;
  device.launch_us = [](const Launch& launch) {
    return launch.candidate == 3 ? throw Unsupported("declined")
                                 : std::array{900, 100, 700}[launch.candidate];
  };
  device.is_faulty = [](const Launch& launch) { return launch.candidate == 1; };
  const Result result = run_one();
  EXPECT_EQ(result.algorithm, "candidate 2");
  EXPECT_EQ(result.timing->median_us, 700);
  EXPECT_THAT(
      texts_of(result.warnings),
      ElementsAre("1 other algorithm could not run, and may have been faster: declined",
                  StartsWith("another algorithm: the faster candidate 1 failed the check")));
}

TEST_F(Runner, DropsACandidateThatIsFarBehindAfterItsSecondLaunch) {
  device.candidates = 3;
  device.launch_us = [](const Launch& launch) {
    return std::array{4000, 9000, 5000}[launch.candidate];
  };
  EXPECT_EQ(run_one().algorithm, "candidate 0");
  EXPECT_EQ(device.launches[1], 2);
  EXPECT_EQ(device.launches[2], 4);
}

TEST_F(Runner, DoesNotHoldASlowFirstLaunchAgainstACandidate) {
  device.candidates = 2;
  device.launch_us = [&](const Launch& launch) {
    const double loading_us = device.launches[launch.candidate] == 1 ? 5e6 : 0;
    return loading_us + (launch.candidate == 0 ? 200 : 100);
  };
  EXPECT_EQ(run_one().algorithm, "candidate 1");
}

TEST_F(Runner, LaunchesNoReserveWhileACandidatePasses) {
  device.candidates = 2;
  device.reserves = {2, 1};
  device.is_faulty = [](const Launch& launch) { return launch.candidate == 0; };
  EXPECT_EQ(run_one().algorithm, "candidate 1");
  EXPECT_THAT(device.launches, ElementsAre(testing::Key(0), testing::Key(1)));
}

TEST_F(Runner, TakesTheFastestOfTheFirstTierOfReservesThatPasses) {
  device.reserves = {1, 2, 1};
  device.is_faulty = [](const Launch& launch) { return launch.candidate == 0; };
  device.launch_us = [](const Launch& launch) {
    return launch.candidate == 1 ? throw Unsupported("declined")
                                 : std::array{500, 0, 300, 200, 100}[launch.candidate];
  };
  const Result result = run_one();
  EXPECT_EQ(result.algorithm, "candidate 3");
  EXPECT_THAT(texts_of(result.warnings),
              ElementsAre(HasSubstr("could not run"),
                          StartsWith("another algorithm: the preferred candidate 0 failed")));
  EXPECT_FALSE(device.launches.contains(4));
}

TEST_F(Runner, ReportsTheFirstFailureIfNoTierRuns) {
  device.reserves = {2};
  device.launch_us = [](const Launch& launch) -> double {
    throw Unsupported("declined by " + std::to_string(launch.candidate));
  };
  EXPECT_EQ(run_one().verdict.reason, "declined by 0");
  EXPECT_EQ(device.launches.size(), 3);
}

TEST_F(Runner, IsWrongIfEveryCandidateIs) {
  device.candidates = 2;
  device.reserves = {1};
  device.is_faulty = [](const Launch&) { return true; };
  const Result result = run_one();
  EXPECT_EQ(result.verdict.status, Status::wrong);
  EXPECT_EQ(result.algorithm, "candidate 0");
  EXPECT_EQ(device.launches[2], 1);
}

TEST_F(Runner, FlagsASlowStartAndPacesItAway) {
  const auto slowness = [&] { return order.empty() ? 1.3 : 1; };
  device.launch_us = [&](const Launch&) { return 1000 * slowness(); };
  device.probe_us = [&] { return 50 * slowness(); };
  const Result result = run_one();
  EXPECT_EQ(result.timing->median_us, 1000);
  EXPECT_EQ(result.timing->high_us, 1300);
  EXPECT_EQ(result.timing->paced, 20);
  EXPECT_THAT(texts_of(result.warnings), ElementsAre("noisy: its rounds differ by 30%"));
}

TEST_F(Runner, ARoundThatAnotherProgramSpoiledIsTakenAgain) {
  device.wait_us = [&] { return order.size() == 1 ? 3000 : 0; };
  const Result result = run_one();
  EXPECT_EQ(provisional, "pppppF");
  EXPECT_EQ(result.rounds.size(), 5);
  EXPECT_EQ(result.timing->high_us, 1000);
  EXPECT_FALSE(result.disturbed || met_busy_device(result));
  EXPECT_GT(result.waited_share, 0);
}

TEST_F(Runner, ACaseThatNeverCalmsDownIsDisturbedAndGetsNoSpeedUp) {
  device.wait_us = [] { return 3000; };
  const auto done = run({layer(1), layer(1, ",dtype=s8")});
  const Result& result = done.results[0].value();
  EXPECT_EQ(order.size(), 2 * 7);
  EXPECT_EQ(result.verdict.status, Status::ok);
  EXPECT_TRUE(result.disturbed && result.timing);
  EXPECT_THAT(texts_of(result.warnings), ElementsAre(StartsWith("disturbed")));
  const Speedup speedup = find_speedups(done).at(0);
  EXPECT_FALSE(speedup.variants.at(0).geomean);
  EXPECT_EQ(missing_reason(done, speedup, speedup.rows.at(0)), "disturbed");
}

TEST_F(Runner, ProgressCountsTheRoundsThatAreTakenAgain) {
  device.wait_us = [] { return 3000; };
  std::vector<double> sevenths;
  RunObserver observer;
  observer.on_progress = [&](const Progress& now) { sevenths.push_back(7 * now.fraction); };
  measure(device, {layer(1)}, settings, observer);
  // The first is told before the case is prepared.
  EXPECT_THAT(sevenths, testing::Pointwise(testing::DoubleNear(1e-9), {0, 0, 1, 2, 3, 4, 5, 6}));
}

TEST_F(Runner, ProgressDoesNotGoBackWhenASlowCasesLastRoundIsSpoiled) {
  std::vector<double> fractions;
  device.launch_us = [](const Launch&) { return 2e6; };
  device.wait_us = [&] { return fractions.size() == 4 ? 6e6 : 0; };
  RunObserver observer;
  observer.on_progress = [&](const Progress& now) { fractions.push_back(now.fraction); };
  measure(device, {layer(1)}, settings, observer);
  EXPECT_THAT(fractions,
              testing::Pointwise(testing::DoubleNear(1e-9), {0.0, 0.0, 1.0 / 3, 2.0 / 3, 2.0 / 3}));
}

TEST_F(Runner, ASpeedUpHasItsIntervalFromTurnsSoThatDriftCancels) {
  settings.max_time_s = 2;
  double clock_us = 0;
  device.launch_us = [&](const Launch& launch) {
    const double drift = 1.5 + 0.5 * std::sin(clock_us / 1e6);
    const double us = drift * (launch.problem.types.input == Dtype::s8 ? 1000 : 3000);
    clock_us += us;
    return us;
  };
  const auto done = run({layer(1), layer(1, ",dtype=s8")});
  EXPECT_GT(done.results[0]->timing->high_us, 1.15 * done.results[0]->timing->low_us);
  for (const TurnRatio& ratio : turn_ratios(*done.results[1], *done.results[0])) {
    EXPECT_NEAR(std::exp(ratio.log_ratio), 3, 0.05);
  }
  const Ratio ratio = find_speedups(done).at(0).rows.at(0).ratio.value();
  EXPECT_NEAR(ratio.low, 3, 0.15);
  EXPECT_NEAR(ratio.high, 3, 0.15);
}

TEST_F(Runner, GivesASlowCaseFewerSamplesAndSaysSo) {
  device.launch_us = [](const Launch&) { return 2e6; };
  const Result result = run_one();
  EXPECT_EQ(provisional, "ppF");
  EXPECT_THAT(texts_of(result.warnings),
              ElementsAre("few samples: only 3, since a launch takes 2.00 s"));
}

TEST_F(Runner, BlamesFewSamplesOnWaitsWhereThoseTookThem) {
  settings.max_time_s = 0.2;
  device.launch_us = [](const Launch&) { return 12e3; };
  EXPECT_THAT(run_one().warnings, testing::IsEmpty());
  int batches = 0;
  device.wait_us = [&] { return ++batches % 3 == 0 ? 50e3 : 0; };
  const Result result = run_one();
  ASSERT_FALSE(result.disturbed);
  EXPECT_THAT(texts_of(result.warnings),
              testing::Contains(testing::MatchesRegex(
                  "few samples: only . of .* count, since the others met a busy CPU")));
}

TEST_F(Runner, ChecksOnRandomDataEvenWhenTimingZeros) {
  settings.fill = "zeros";
  std::set<double> timed_inputs;
  device.launch_us = [&](const Launch&) {
    if (!provisional.empty() && provisional.size() < 4) {
      timed_inputs.insert(device.first_input);
    }
    return 100;
  };
  EXPECT_EQ(run_one().fill, "zeros");
  EXPECT_THAT(timed_inputs, ElementsAre(0));
  device.is_faulty = [](const Launch&) { return true; };
  EXPECT_EQ(run_one().verdict.status, Status::wrong);
}

TEST_F(Runner, StopKeepsWhatWasMeasured) {
  stop_after = 2;
  const auto done = run({layer(1), layer(2), layer(3)});
  EXPECT_EQ(done.info.state, RunState::stopped);
  EXPECT_EQ(order, "01");
  EXPECT_TRUE(done.results[1]->timing);
  EXPECT_FALSE(done.results[2]);
  EXPECT_EQ(device.resident, 0);
}

}  // namespace
}  // namespace opscope::test
