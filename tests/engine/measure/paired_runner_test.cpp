#include <random>

#include "engine/analysis/comparing/change.h"
#include "engine/catalog/sides.h"
#include "engine/measure/paired_runner.h"
#include "engine/statistics/paired_estimate.h"
#include "engine/statistics/statistics.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

// The A/B method, on scripted times.
namespace opscope::test {
namespace {

/// Pairs whose sides allocate first in turn.
std::vector<TurnRatio> pairs_of(const std::vector<double>& log_ratios) {
  std::vector<TurnRatio> ratios;
  ratios.reserve(log_ratios.size());
  for (const double log_ratio : log_ratios) {
    ratios.push_back({std::ssize(ratios) + 1, ratios.size() % 2 == 0, log_ratio});
  }
  return ratios;
}

TEST(PairedRule, TheIntervalIsStudentsOverThePairsOfEachOrder) {
  const PairedEstimate estimate = estimate_paired(pairs_of({0.09, 0.19, 0.10, 0.20, 0.11, 0.21}));
  EXPECT_NEAR(estimate.log_ratio, 0.15, 1e-9);
  EXPECT_NEAR(half_width(estimate.error), 8.610 * 0.01 / std::sqrt(6), 1e-5);
}

TEST(PairedRule, AnOrderWithMorePairsCountsNoMore) {
  EXPECT_NEAR(estimate_paired(pairs_of({0.06, -0.06, 0.06, -0.06, 0.06})).log_ratio, 0, 1e-9);
  const auto uneven = estimate_paired(pairs_of({0, 0.01, 0, -0.01, 0}));
  EXPECT_NEAR(half_width(uneven.error), student_factor(paired_confidence, 2) * 0.01 / 2, 1e-9);
}

TEST(PairedRule, TooFewPairsGiveNoVerdict) {
  const Judgement judged = judge_turns(pairs_of({0.5, 0.5, 0.5}), 0.05);
  EXPECT_EQ(judged.change, Change::unclear);
  EXPECT_EQ(judged.finding(), "too few pairs");
  EXPECT_EQ(judged.ratio_text(), "1.65× slower");
  EXPECT_EQ(judged.range_text(), "?");
}

TEST(PairedRule, ACaseIsNotSettledWhileItsIntervalHoldsTheGate) {
  const PairedEstimate estimate = estimate_paired(pairs_of({0.2, 0.2, 0.21, 0.21, 0.19, 0.19}));
  EXPECT_TRUE(is_settled(estimate, {0.05}));
  EXPECT_TRUE(is_settled(estimate, {0.05, 0.10}));
  EXPECT_FALSE(is_settled(estimate, {0.05, 0.22}));
}

// With a threshold of 0 and every look taken, which is the worst case.
TEST(PairedRule, AllLooksTogetherErrAtMostOnceInAHundred) {
  constexpr int trials = 3000;
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 0.05);
  int called = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<double> log_ratios;
    Change change = Change::unclear;
    while (change == Change::unclear && log_ratios.size() < most_pairs) {
      log_ratios.insert(log_ratios.end(), {noise(random), noise(random)});
      if (log_ratios.size() >= least_pairs) {
        change = judge_turns(pairs_of(log_ratios), 0).change;
      }
    }
    called += change == Change::unclear ? 0 : 1;
  }
  EXPECT_GT(called, 0);
  EXPECT_LE(called, trials / 100);
}

class PairedRunner : public testing::Test {
 protected:
  /// One worker of one side.
  struct Worker {
    std::size_t side;
    bool started_first;
    double luck;  ///< Normal, and its own for life.
  };

  Judgement compare() {
    const Case one = make_case("n=1,c=1,h=4,w=4,k=2,r=1,s=1");
    const Side side{.settings = {.device = {.threads = named_threads}, .max_time_s = max_time_s},
                    .cases = {one}};
    const PairedPlan plan{{side, side}};
    const auto open = [&](const Side& own) {
      const Worker worker{static_cast<std::size_t>(&own - plan.sides.data()), workers++ % 2 == 0,
                          std::normal_distribution<double>()(random)};
      auto device = std::make_unique<ScriptedDevice>();
      device->launch_us = [=, this](const auto&) { return launch_us(worker); };
      device->is_faulty = [=, this](const auto&) { return worker.side == faulty_side; };
      device->usual_threads = cpus;
      device->wait_us = [this, &scripted = *device] {
        return scripted.threads() > free_cpus ? 4000 : wait_us();
      };
      return device;
    };
    const auto keep = [&](std::size_t own, std::size_t, const Result& result) {
      results[own] = result;
    };
    is_whole = measure_paired(open, plan, {keep}, stop.get_token());
    const std::vector<TurnRatio> ratios = turn_ratios(results[0], results[1]);
    return ratios.empty() ? Judgement() : judge_turns(ratios, default_threshold);
  }

  std::function<double(const Worker&)> launch_us = [](const Worker&) { return 200.0; };
  std::function<double()> wait_us = [] { return 0.0; };
  std::optional<std::size_t> faulty_side;
  int cpus = 1;
  int free_cpus = 1;
  int named_threads = 0;
  double max_time_s = default_paired_time_s;
  std::mt19937 random{1};
  std::stop_source stop;
  int workers = 0;
  bool is_whole = false;
  Sides<Result> results;
};

TEST_F(PairedRunner, AClearCaseStopsAfterTheLeastPairsEvenOnADriftingMachine) {
  double batches = 0;
  launch_us = [&](const Worker& worker) {
    return (300 + 100 * std::sin(++batches / 500)) * (worker.side == 1 ? 1.1 : 1);
  };
  const Judgement judged = compare();
  EXPECT_EQ(judged.change, Change::slower);
  EXPECT_NEAR(judged.ratio, 1.1, 0.005);
  EXPECT_EQ(workers, 2 * least_pairs);
  EXPECT_TRUE(is_whole && !results[0].provisional && !results[1].provisional);
}

TEST_F(PairedRunner, TheSideThatAllocatesFirstDoesNotLose) {
  launch_us = [](const Worker& worker) { return worker.started_first ? 212 : 200; };
  const Judgement judged = compare();
  EXPECT_EQ(judged.change, Change::same);
  EXPECT_NEAR(judged.ratio, 1, 1e-6);
}

TEST_F(PairedRunner, LuckyWorkersWidenTheIntervalAndTheTimeLimitEndsIt) {
  launch_us = [](const Worker& worker) { return 200 * std::exp(0.2 * worker.luck); };
  const Judgement judged = compare();
  EXPECT_EQ(judged.change, Change::unclear);
  EXPECT_EQ(judged.pairs, most_pairs);
  max_time_s = 0.5;
  EXPECT_EQ(compare().pairs, 10);
}

TEST_F(PairedRunner, OnlyCalmSamplesMakeTheRatio) {
  launch_us = [](const Worker& worker) { return worker.side == 1 ? 220 : 200; };
  wait_us = [&] { return random() % 3 == 0 ? 1000 : 0; };
  EXPECT_NEAR(compare().ratio, 1.1, 1e-4);
  EXPECT_FALSE(results[0].disturbed);

  wait_us = [] { return 1000; };
  compare();
  EXPECT_TRUE(results[0].disturbed && results[1].disturbed);
}

TEST_F(PairedRunner, ACaseThatAlwaysWaitsStartsAgainOnFewerThreadsUnlessTheyWereNamed) {
  launch_us = [](const Worker& worker) { return worker.side == 1 ? 5500 : 5000; };
  cpus = 8;
  free_cpus = 7;
  const Judgement judged = compare();
  EXPECT_EQ(judged.change, Change::slower);
  EXPECT_NEAR(judged.ratio, 1.1, 1e-4);
  EXPECT_EQ(judged.pairs, least_pairs);
  for (const Result& result : results) {
    EXPECT_EQ(result.threads, 6);
    EXPECT_TRUE(met_busy_device(result) && !result.disturbed);
    EXPECT_THAT(texts_of(result.warnings), testing::Contains(HasSubstr("took 6 in place of 8")));
  }

  named_threads = cpus;
  compare();
  EXPECT_TRUE(results[0].disturbed);
  EXPECT_EQ(results[0].threads, cpus);
}

TEST_F(PairedRunner, ACaseWithCalmSamplesKeepsItsThreads) {
  cpus = free_cpus = 8;
  wait_us = [&] { return random() % 3 == 0 ? 1000 : 0; };
  EXPECT_EQ(compare().change, Change::same);
  EXPECT_EQ(results[0].threads, cpus);
}

TEST_F(PairedRunner, AWrongSideIsNotTimedAndTheOtherStillIs) {
  faulty_side = 1;
  compare();
  EXPECT_EQ(results[0].timing.value().median_us, 200);
  EXPECT_EQ(results[1].verdict.status, Status::wrong);
  EXPECT_FALSE(results[1].timing);
}

TEST_F(PairedRunner, StopKeepsThePairsSoFar) {
  launch_us = [&](const Worker&) { return workers > 4 && stop.request_stop() ? 0 : 200; };
  EXPECT_EQ(compare().pairs, 2);
  EXPECT_FALSE(is_whole);
  EXPECT_TRUE(results[0].provisional);
}

/// "f32 onednn: s8 simd" for each pair of cases.
std::vector<std::string> meetings(const Choices& both, const Choices& a, const Choices& b) {
  const DeviceInfo cpu = find_device("cpu");
  const auto [cases, left_out] =
      select_sides({.shapes = {"ic8ih8oc8kh1"}, .choices = both}, {a, b}, {cpu, cpu});
  const auto name = [](const Case& one) { return one.problem.dtype_label() + ' ' + one.impl; };
  std::vector<std::string> names(cases[0].size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = name(cases[0][i]) + ": " + name(cases[1][i]);
  }
  return names;
}

TEST(SideMatching, EachCaseMeetsTheMostSimilarOneOfTheOtherSide) {
  EXPECT_THAT(meetings({.dtypes = {"s8"}}, {}, {}),
              ElementsAre("s8 onednn: s8 onednn", "s8 simd: s8 simd"));
  EXPECT_THAT(meetings({.dtypes = {"s8"}}, {.impls = {"onednn"}}, {.impls = {"simd"}}),
              ElementsAre("s8 onednn: s8 simd"));
  EXPECT_THAT(meetings({}, {}, {.dtypes = {"s8"}}),
              ElementsAre("f32 onednn: s8 onednn", "f32 onednn: s8 simd"));
  EXPECT_THAT(refusal([] { meetings({}, {}, {.impls = {"nonesuch"}}); }), HasSubstr("side B"));
}

}  // namespace
}  // namespace opscope::test
