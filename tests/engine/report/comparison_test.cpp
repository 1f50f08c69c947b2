#include <numeric>
#include <random>

#include "engine/analysis/comparing/change.h"
#include "engine/analysis/comparing/comparison.h"
#include "engine/analysis/comparing/gate.h"
#include "engine/analysis/comparing/settled.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/history/run_filter.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/records.h"
#include "engine/statistics/paired_estimate.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"

namespace opscope::test {
namespace {

std::string verdict(const Result& a, const Result& b, bool same_device = true,
                    double threshold = 0.05) {
  return std::string(name_of(judge_change(a, b, same_device, threshold).change));
}

Result steady(float us, float probe_us = 50, float wait_us = 0) {
  return made_up_result(std::vector(5, us), probe_us, wait_us);
}

TEST(Verdicts, AClearChangeIsCalledEitherWay) {
  EXPECT_EQ(verdict(steady(100), steady(150)), "slower");
  EXPECT_EQ(verdict(steady(150), steady(100)), "faster");
  EXPECT_EQ(verdict(steady(100), steady(150), true, 0.6), "same");
  EXPECT_DOUBLE_EQ(judge_change(steady(100), steady(150), true, 0.05).ratio, 1.5);
}

TEST(Verdicts, SameMustBeShown) {
  EXPECT_EQ(verdict(steady(100), steady(101)), "same");
  const Result noisy = made_up_result({80, 90, 100, 115, 130});
  EXPECT_EQ(verdict(noisy, noisy), "unclear");
}

TEST(Verdicts, AMachineThatSlowedDownIsNotARegression) {
  EXPECT_EQ(verdict(steady(100), steady(140, 70)), "unclear");
  EXPECT_EQ(verdict(steady(100), steady(140, 70), false), "slower");
}

TEST(Verdicts, NorIsAProcessThatTookTheCores) {
  Result busy = steady(190, 50, 90);
  busy.disturbed = true;
  const Judgement judged = judge_change(steady(100), busy, true, 0.05);
  EXPECT_EQ(judged.change, Change::unclear);
  EXPECT_EQ(judged.finding(), "disturbed");
}

TEST(Verdicts, SamplesThatMethodOneKeptAreSetAsideIfTheyWaited) {
  Result old = made_up_result({100, 100, 100, 900, 900});
  for (const std::size_t round : {3, 4}) {
    old.rounds[round].waits_us.assign(21, 800);
  }
  const Judgement judged = judge_change(old, steady(100), true, 0.05);
  EXPECT_EQ(judged.change, Change::same);
  EXPECT_EQ(judged.ratio, 1);
}

TEST(Verdicts, NorIsAThrottledGpu) {
  Result cool = steady(100);
  Result hot = steady(140);
  cool.rounds[0].clocks = Clocks{1980, 1980};
  hot.rounds[2].clocks = Clocks{1400, 1980, 0, 0, 0, {"temperature"}};
  EXPECT_EQ(verdict(cool, hot), "unclear");
  EXPECT_THAT(judge_change(cool, hot, true, 0.05).doubt, HasSubstr("clock"));
}

TEST(Verdicts, ACaseMayChangeMoreOrLessThanTheProbe) {
  for (const float us : {100.0F, 150.0F, 200.0F, 250.0F}) {
    EXPECT_EQ(verdict(steady(100), steady(us, 100)), "unclear") << us;
    EXPECT_EQ(verdict(steady(us, 100), steady(100)), "unclear") << us;
  }
  EXPECT_EQ(verdict(steady(100), steady(1.5F * 200, 100)), "slower");
}

Result wavering(float us, float share) {
  return made_up_result({us, us * (1 + share), us * (1 - share), us * (1 + share / 2), us});
}

TEST(Verdicts, TheMarginFollowsTheRounds) {
  EXPECT_EQ(verdict(wavering(100, 0.01F), wavering(110, 0.01F)), "slower");
  EXPECT_EQ(verdict(wavering(100, 0.08F), wavering(110, 0.08F)), "unclear");
  EXPECT_EQ(verdict(wavering(100, 0.08F), wavering(125, 0.08F)), "slower");
}

TEST(Verdicts, IdenticalRunsInTheHistoryWidenTheMarginOrNarrowIt) {
  const auto change = [](const Result& a, const Result& b, const Drift& drift) {
    return judge_change(a, b, true, 0.05, drift).change;
  };
  EXPECT_EQ(change(steady(100), steady(125), {.of_runs = 0.1}), Change::unclear);
  const Result before = wavering(100, 0.05F);
  const Result after = wavering(111, 0.05F);
  Drift drift{.of_rounds = round_spread(before, after, true), .of_runs = 0.005};
  EXPECT_EQ(change(before, after, drift), Change::unclear);
  drift.runs_suffice = true;
  EXPECT_EQ(change(before, after, drift), Change::slower);
}

TEST(Verdicts, RoundsThatLieFarApartDoNotHideAHalfMore) {
  const Result before = wavering(100, 0.2F);
  const Result after = wavering(150, 0.2F);
  const Drift drift{.of_rounds = round_spread(before, after, true)};
  EXPECT_EQ(judge_change(before, after, true, 0.05, drift).change, Change::slower);
}

TEST(Verdicts, ARealChangeAmongIdenticalRunsIsNotTakenForDrift) {
  const std::vector<Timing> runs{{100}, {101}, {200}, {202}};
  EXPECT_NEAR(usual_step(runs).value(), 0.01, 1e-4);
  EXPECT_FALSE(usual_step(std::span(runs).first(2)));
}

TEST(Verdicts, AnUnclearOneSaysWhatIsKnown) {
  const auto finding = [](double log_ratio, double margin) {
    return judge_ratio(log_ratio, {{1, margin}}, 0.05).finding();
  };
  EXPECT_EQ(finding(0, 0.075), "no change beyond ±8%");
  EXPECT_EQ(finding(0.04, 0.025), "1% to 7% slower");
  EXPECT_EQ(finding(-0.04, 0.025), "1% to 7% faster");
  EXPECT_EQ(finding(0.1, 0.11), "1% faster to 24% slower");
  EXPECT_EQ(finding(0, 0.5), "40% faster to 65% slower");
  EXPECT_EQ(finding(2, 3.3), "73% faster to 201× slower");
  EXPECT_EQ(finding(0.1, 0.01), "slower");
}

TEST(Verdicts, InAGeomeanErrorsOfOneCauseAddUpAndOthersPartlyCancel) {
  const auto together = [](std::int64_t other_cause) {
    const std::vector each{judge_ratio(0.07, {{1, 0.08}}, 0.05),
                           judge_ratio(0.07, {{other_cause, 0.08}}, 0.05)};
    return judge_together(each, 0.05);
  };
  EXPECT_NEAR(std::log(together(1).high), 0.07 + 0.08, 1e-9);
  EXPECT_EQ(together(1).change, Change::unclear);
  EXPECT_NEAR(std::log(together(2).high), 0.07 + 0.08 / std::sqrt(2), 1e-9);
  EXPECT_EQ(together(2).change, Change::slower);
}

TEST(Verdicts, TheGeomeanAllowsForTheMachinesSpeedAsItsCasesDo) {
  const auto together = [](const Result& after) {
    const std::vector each(2, judge_change(steady(100), after, true, 0.05));
    const Judgement whole = judge_together(each, 0.05);
    EXPECT_NEAR(whole.ratio, each[0].ratio, 1e-9);
    EXPECT_NEAR(whole.low, each[0].low, 1e-9);
    EXPECT_NEAR(whole.high, each[0].high, 1e-9);
    return whole.change;
  };
  EXPECT_EQ(together(steady(115, 35)), Change::slower);
  EXPECT_EQ(together(steady(140, 70)), Change::unclear);
  EXPECT_EQ(together(steady(100, 35)), Change::unclear);  // Only the probe says that it is slower.
}

TEST(Verdicts, OneCalmRoundShowsThatTheOthersWereDisturbed) {
  const Result disturbed = made_up_result({200, 200, 100, 200, 200});
  EXPECT_EQ(verdict(made_up_result({100, 110, 100, 120, 100}), disturbed), "unclear");
  EXPECT_EQ(verdict(steady(100), made_up_result({200, 200, 900, 200, 200})), "slower");
}

TEST(Verdicts, OneRoundShowsNothing) {
  EXPECT_EQ(verdict(steady(100), made_up_result({300})), "unclear");
}

Run four_layers(const std::vector<float>& us, std::int64_t id) {
  Run run =
      made_up_run({.shapes = {"ic1ih8oc1kh1", "ic2ih8oc1kh1", "ic3ih8oc1kh1", "ic4ih8oc1kh1"}},
                  [&](const Case& one) { return us.at(one.problem.shape.at("c") - 1); });
  run.info.id = id;
  return run;
}

TEST(Comparisons, TheGeomeanIsOfMatchedValidCasesAndTheRestAreListed) {
  const auto a = four_layers({100, 100, 100, 100}, 1);
  auto b = four_layers({400, 100, 1, 1}, 2);
  b.set_result(2, {.verdict = {Status::wrong, "off"}});
  b.cases[3].problem.layout = Layout::nhwc;
  const Comparison comparison = compare_runs(a, b);
  EXPECT_DOUBLE_EQ(comparison.geomean->ratio, 2);
  EXPECT_EQ(comparison.summary(),
            "1 slower, 1 same, 3 unmatched; geomean 2.0× slower (1.93 – 2.1× slower) over 2 cases: "
            "slower");
  EXPECT_THAT(comparison.rows[2].notes, ElementsAre("wrong in run 2"));
  EXPECT_THAT(comparison.rows[3].notes, ElementsAre("not in run 2"));
  EXPECT_THAT(comparison.rows[4].notes, ElementsAre("not in run 1"));
  EXPECT_EQ(judge_gate(a, b, comparison, {.gate = 0.1}).reasons.size(), 2);
  EXPECT_EQ(judge_gate(a, b, comparison, {.gate = 5}).reasons.size(),
            1);  // A wrong result fails any gate.
}

TEST(Comparisons, DriftThatTheRoundsDoNotShowIsTheSameForAllCases) {
  const auto strays_in = [](std::size_t round) {
    std::vector<float> us(5, 100);
    us[round] = 100.1F;
    return made_up_result(us);
  };
  std::vector<Judgement> each(5);
  for (std::size_t round = 0; round < each.size(); ++round) {
    each[round] = judge_change(strays_in(round), steady(107), true, 0.05, {.of_runs = 0.029});
  }
  EXPECT_NEAR(half_width(judge_together(each, 0.05).error), 0.1, 0.002);
}

TEST(Comparisons, TheHistoryNarrowsAMarginOnlyWithSixRuns) {
  auto a = four_layers({1, 1, 1, 1}, 1);
  auto b = four_layers({1, 1, 1, 1}, 2);
  for (std::size_t i = 0; i < a.cases.size(); ++i) {
    a.set_result(i, wavering(100, 0.05F));
    b.set_result(i, wavering(111, 0.05F));
  }
  const auto called_with = [&](std::size_t runs) {
    Precedents precedents;
    for (const Case& one : a.cases) {
      precedents[{one.key(), "uniform"}].assign(runs, Timing{100});
    }
    return compare_runs(a, b, 0.05, precedents).count(Change::slower);
  };
  EXPECT_EQ(called_with(5), 0);
  EXPECT_EQ(called_with(6), 4);
}

/// Each run has a speed of its own, and so has each of its cases and rounds. Nineteen in twenty
/// identical runs lie within about 4% of their median.
Run steady_run(Run run, std::mt19937& random, float us) {
  std::normal_distribution<float> stray(1, 0.01F);
  std::normal_distribution<float> round_stray(1, 0.02F);
  const float of_run = us * stray(random);
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    std::vector<float> rounds(5, of_run * stray(random));
    for (float& round : rounds) {
      round *= round_stray(random);
    }
    run.set_result(i, made_up_result(rounds));
  }
  return run;
}

TEST(Comparisons, OnASteadyMachineAQuarterSlowerIsCalledAndIdenticalRunsAreNot) {
  std::mt19937 random(1);
  const auto layers = four_layers({1, 1, 1, 1}, 1);
  const auto next_run = [&](float us) { return steady_run(layers, random, us); };
  constexpr int trials = 500;
  for (const int past_runs : {0, 8}) {
    std::size_t found = 0;
    std::size_t false_calls = 0;
    for (int trial = 0; trial < trials; ++trial) {
      Precedents precedents;
      for (int past = 0; past < past_runs; ++past) {
        const auto run = next_run(100);
        for (std::size_t i = 0; i < run.cases.size(); ++i) {
          precedents[{run.cases[i].key(), "uniform"}].push_back(run.timed(i)->timing.value());
        }
      }
      const auto a = next_run(100);
      const Comparison identical = compare_runs(a, next_run(100), 0.05, precedents);
      false_calls += identical.count(Change::slower) + identical.count(Change::faster);
      found += compare_runs(a, next_run(125), 0.05, precedents).count(Change::slower);
    }
    EXPECT_GE(found, 0.9 * 4 * trials) << past_runs;
    EXPECT_LE(false_calls, 0.01 * 4 * trials) << past_runs;
  }
}

/// The two sides of an A/B comparison of `a`'s first case, in which B takes 1.2 times as long.
Sides<Run> sides_for(const Run& a, std::size_t pairs) {
  Sides<Run> sides{four_layers({1, 1, 1, 1}, 3), four_layers({1, 1, 1, 1}, 4)};
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const float us = side == 0 ? 100 : 120;
    Result result = made_up_result(std::vector(pairs, us));
    for (std::size_t i = 0; i < pairs; ++i) {
      result.rounds[i].turns = {
          static_cast<std::int64_t>(i + 1), static_cast<int>((i + side) % 2), {us}};
    }
    sides[side].set_cases({a.cases[0]});
    sides[side].set_result(0, result);
    sides[side].info.pairing = {side == 0 ? "a" : "b", sides[1 - side].info.uuid};
  }
  return sides;
}

TEST(Comparisons, SidesThatEndedWithTooFewCalmPairsAreDisturbed) {
  const auto [a, b] = sides_for(four_layers({1, 1, 1, 1}, 1), 3);
  EXPECT_EQ(compare_runs(a, b).summary(), "1 disturbed; no case is calm in both");
}

TEST(Comparisons, ATimeFromTurnsOnABusyCpuHoldsOnlyBesideItsPartner) {
  const auto stored = four_layers({100, 1, 1, 1}, 1);
  auto [a, b] = sides_for(stored, 6);
  a.results[0]->waited_share = b.results[0]->waited_share = 0.5;
  EXPECT_EQ(compare_runs(a, b).rows.at(0).change(), Change::slower);
  EXPECT_TRUE(compare_runs(stored, b).rows.at(0).disturbed);
  EXPECT_FALSE(b.trusted(0));
}

TEST(Comparisons, AVerdictFromFewerThreadsSaysSo) {
  auto [a, b] = sides_for(four_layers({100, 1, 1, 1}, 1), 6);
  a.info.settings.device.threads = b.info.settings.device.threads = 4;
  a.results[0]->threads = b.results[0]->threads = 4;
  EXPECT_FALSE(compare_runs(a, b).rows.at(0).on_fewer_threads);
  EXPECT_EQ(judge_gate(a, b, compare_runs(a, b), {.gate = 0.5}).outcome, GateOutcome::passed);
  a.results[0]->threads = b.results[0]->threads = 3;
  const Comparison comparison = compare_runs(a, b);
  EXPECT_THAT(comparison.rows.at(0).notes, ElementsAre("on 3 threads, since the CPU was busy"));
  EXPECT_THAT(comparison.summary(), HasSubstr("1 measured on fewer threads"));
  EXPECT_EQ(judge_gate(a, b, comparison, {.gate = 0.5}).outcome, GateOutcome::undecided);
}

TEST(Comparisons, SettlingReachesIdenticalCasesAndNeedsAnInterval) {
  auto a = four_layers({50, 50, 1, 1}, 1);
  auto b = four_layers({50, 50, 1, 1}, 2);
  a.cases[1] = b.cases[1] = a.cases[0];
  const auto ratio_after = [&](const Sides<opscope::Run>& sides) {
    take_settled(a, b, sides[0], sides[1]);
    return compare_runs(a, b).rows.at(0).judgement.value().ratio;
  };
  EXPECT_EQ(ratio_after(sides_for(a, 3)), 1);
  EXPECT_NEAR(ratio_after(sides_for(a, 6)), 1.2, 1e-6);
}

TEST(Comparisons, SettlingBlamesABusyMachineOnlyOnceItHasFinished) {
  auto [a, b] = sides_for(four_layers({1, 1, 1, 1}, 1), 3);
  a.info.state = RunState::running;
  EXPECT_EQ(settling_note(a, b), "Runs 3 and 4 are taking turns at 1 unclear case");
  a.info.state = RunState::stopped;
  EXPECT_THAT(settling_note(a, b), HasSubstr("no figure for 1 case before it was cut short"));
  a.info.state = RunState::finished;
  EXPECT_THAT(settling_note(a, b), HasSubstr("no figure for 1 case, as on a busy machine"));
}

TEST(Comparisons, ADisturbedCaseHasNoVerdictAndStaysOutOfTheGeomean) {
  auto b = four_layers({100, 100, 100, 3100}, 2);
  b.results[3]->disturbed = true;
  const ComparisonReport report({{four_layers({100, 100, 100, 100}, 1), b}, 0.05});
  const Comparison& comparison = report.compared().comparisons[0];
  EXPECT_EQ(
      comparison.summary(),
      "3 same, 1 disturbed; geomean as fast (1.04× slower – 1.04× faster) over 3 cases: same");
  EXPECT_EQ(judge_gate(report.compared().runs[0], b, comparison, {.gate = 0.1}).outcome,
            GateOutcome::undecided);
  EXPECT_EQ(report.table().rows[3][1].text, "disturbed");
  const Bar rough = report.ratio_chart().groups[3].bars[0];
  EXPECT_EQ(rough.text, "~31× slower disturbed");
  EXPECT_TRUE(rough.disturbed);
  EXPECT_NEAR(rough.value.value_or(0), 1 / 31.0, 1e-6);
}

TEST(Comparisons, WhatDiffersIsListedFirst) {
  const auto a = four_layers({1, 1, 1, 1}, 1);
  auto b = four_layers({1, 1, 1, 1}, 2);
  b.info.machine["onednn"] = "9.9";
  b.info.settings.device.threads = 77;
  b.results[0]->algorithm = "other";
  b.results[1]->fill = "zeros";
  const std::string text = ComparisonReport({{a, b}, 0.05}).text();
  for (const char* fact : {" → 9.9", " → 77", "algorithm of 1 case made up → other",
                           "fill uniform → uniform, zeros"}) {
    EXPECT_LT(text.find(fact), text.find("; geomean")) << fact;
  }
}

TEST(Comparisons, AcrossDevicesEachSideTakesItsFastestValidImplementation) {
  const Selection selection{.shapes = {"ic8ih8oc8kh1"}, .choices = {.dtypes = {"s8"}}};
  const auto a =
      made_up_run(selection, [](const Case& one) { return one.impl == "simd" ? 100 : 300; });
  auto b = made_up_run(selection, [](const Case&) { return 25; });
  b.info.device_name = "A GPU";
  b.cases[0].impl = "cudnn";
  b.cases[1].impl = "cuda";
  b.set_result(0, {.verdict = {Status::wrong, "off"}});
  const Comparison comparison = compare_runs(a, b);
  ASSERT_EQ(comparison.rows.size(), 1);
  EXPECT_EQ(comparison.rows[0].key, "conv_fwd:n=2,c=8,h=8,w=8,k=8,r=1,s=1,dtype=s8,layout=native");
  EXPECT_DOUBLE_EQ(comparison.geomean->ratio, 0.25);
  EXPECT_THAT(comparison.rows[0].notes, ElementsAre("simd → cuda"));
}

TEST(Comparisons, ChartsAndTableAgreeOnTheirOrder) {
  const ComparisonReport report(
      {{four_layers({100, 100, 100, 100}, 1), four_layers({100, 50, 300, 100}, 2),
        four_layers({200, 100, 100, 100}, 3)},
       0.05});
  const Table table = report.table();
  const Chart ratios = report.ratio_chart();
  ASSERT_EQ(table.rows.size(), 8);
  EXPECT_EQ(table.rows[0][3].text, "3.0× slower");
  EXPECT_EQ(ratios.groups[0].bars[0].text, "3.0× slower");
  EXPECT_EQ(ratios.groups[1].label, "1x1 1→1 @8x8 n2, run 3");
  EXPECT_EQ(ratios.groups[7].bars[0].text, "2.0× faster");
  EXPECT_EQ(report.times_chart().groups.size(), 4);
  const Chart samples = distribution_chart("", report.results_of(7));
  EXPECT_THAT(samples.series, ElementsAre("Run 1", "Run 2", "Run 3"));
  for (const Line& line : samples.lines) {
    EXPECT_NEAR(std::accumulate(line.points.begin(), line.points.end(), 0.0,
                                [](double sum, const Point& point) { return sum + point.y; }),
                100, 1e-6);
  }
}

TEST(Gbench, HasARowForEachSampleOfEachValidCase) {
  auto run = four_layers({100, 100, 100, 100}, 1);
  run.set_result(2, {.verdict = {Status::wrong, "off"}});
  const auto rows = nlohmann::json::parse(encode_gbench({&run, 1})).at("benchmarks");
  EXPECT_EQ(rows.size(), 3 * 5 * 21);
  EXPECT_EQ(rows[10].at("name"), run.cases[0].key());
  EXPECT_EQ(rows[10].at("real_time"), 100);
  EXPECT_EQ(rows[10].at("time_unit"), "us");
}

TEST(RunFilters, AllPartsMustHold) {
  const std::vector<RunInfo> runs{{.id = 1,
                                   .label = "Before 100%",
                                   .started_at = "2026-03-10T12:00:00Z",
                                   .device = "cpu",
                                   .device_name = "EPYC",
                                   .presets = {"quick"}},
                                  {.id = 2,
                                   .started_at = "2026-03-20T12:00:00Z",
                                   .device = "cuda:0",
                                   .device_name = "H100",
                                   .notes = "new driver"}};
  const auto ids = [&](const RunFilter& filter) {
    return join(names_of(filter_runs(runs, filter),
                         [](const RunInfo& run) { return std::to_string(run.id); }));
  };
  EXPECT_EQ(ids({}), "1, 2");
  EXPECT_EQ(ids({.words = "% BEFORE"}), "1");
  EXPECT_EQ(ids({.words = "driver"}), "2");
  EXPECT_EQ(ids({.preset = "Quick"}), "1");
  EXPECT_EQ(ids({.device = "h100"}), "2");
  EXPECT_EQ(ids({.device = "cpu", .since = "2026-03-15"}), "");
  EXPECT_EQ(ids({.until = "2026-03-15"}), "1");
  EXPECT_THAT(refusal([&] { ids({.since = "3/4/2026"}); }), HasSubstr("YYYY-MM-DD"));
}

}  // namespace
}  // namespace opscope::test
