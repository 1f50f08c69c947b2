#include <random>

#include "engine/analysis/comparing/gate.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/import/shape_file.h"
#include "engine/measure/forecast.h"
#include "engine/render/drawing/layout.h"
#include "engine/report/contents.h"
#include "engine/report/records.h"
#include "engine/statistics/steps.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_networks.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

RunComparisons compared(std::vector<Run> runs) {
  for (std::int64_t id = 1; Run & run : runs) {
    run.info.id = id++;
  }
  return {std::move(runs), default_threshold};
}

GateOutcome total_gate(const Run& a, const Run& b, double share) {
  return judge_gate(a, b, compare_runs(a, b), {.total_gate = share}).outcome;
}

TEST(TotalChanges, AFasterTotalLeadsThoughMostLayersAreSlower) {
  const opscope::Run a = three_layer_run({1000, 100, 1});
  const opscope::Run b = three_layer_run({700, 200, 3});
  const RunComparisons both = compared({a, b});
  EXPECT_EQ(both.comparisons[0].geomean->change, Change::slower);
  EXPECT_EQ(answer_for(both).findings.at(0),
            "In Run 2, net f32 on oneDNN is 1.29× faster than in Run 1 (2.11 ms → 1.63 ms).");
  EXPECT_EQ(total_gate(a, b, 0.05), GateOutcome::passed);
  EXPECT_EQ(total_gate(b, a, 0.05), GateOutcome::failed);
  EXPECT_EQ(total_gate(b, a, 0.28), GateOutcome::undecided);

  const auto document = nlohmann::json::parse(encode_comparisons(both, Encoding::json));
  EXPECT_EQ(document["totals"][0]["stack"], "onednn");
  EXPECT_EQ(document["totals"][0]["b_us"], 1630);
  EXPECT_EQ(document["totals"][0]["verdict"], "faster");
  EXPECT_EQ(document["rows"][0]["change_us"], -600);
  EXPECT_THAT(
      encode_comparisons(both, Encoding::csv),
      testing::AllOf(HasSubstr(",change_us,total_network,total_dtype,total_stack,total_a_us,"),
                     HasSubstr(R"(,-600.0,"net","f32","onednn",2110.0,1630.0,)")));
}

TEST(TotalChanges, TheWaterfallAndTheTableGoByTheTimeGainedOrLost) {
  const ComparisonReport report(
      compared({three_layer_run({1000, 100, 1}), three_layer_run({700, 200, 3})}));
  const Contents contents = contents_of(report);
  EXPECT_THAT(contents.table->rows[0][0].text, HasSubstr("large"));
  const Chart chart = contents.chart(contents.headline, contents.listing({}));
  EXPECT_THAT(
      names_of(chart.groups,
               [](const BarGroup& group) { return group.label + ' ' + group.bars[0].text; }),
      ElementsAre("large ×2 −600 µs", "small +100 µs", "sum ×10 +20.0 µs", "Total −480 µs"));
  std::vector<Box> bars;
  for (const auto& mark : lay_out(chart, {.width = 800, .height = 500}, {}).data) {
    if (const auto* const patch = std::get_if<Patch>(&mark)) {
      bars.push_back(patch->box);
    }
  }
  ASSERT_EQ(bars.size(), 4);
  EXPECT_NEAR(bars[1].left, bars[0].left, 0.01);
  EXPECT_NEAR(bars[2].left, bars[1].right, 0.01);
  EXPECT_NEAR(bars[3].left, bars[2].right, 0.01);
  EXPECT_NEAR(bars[3].right, bars[0].right, 0.01);
}

TEST(TotalChanges, OneThatLacksALayerIsNeverSetAgainstAWholeOne) {
  const opscope::Run whole = three_layer_run();
  Selection filtered = three_layers();
  filtered.filter = "small|sum";
  const opscope::Run part = made_up_run(filtered, [](const Case&) { return 1; });
  const RunComparisons both = compared({whole, part});
  EXPECT_EQ(both.comparisons[0].totals.at(0).change(), Change::unmatched);
  EXPECT_THAT(answer_for(both).findings.at(0),
              HasSubstr("not compared, since the second lacks a costly layer"));
  EXPECT_EQ(total_gate(whole, part, 0.05), GateOutcome::nothing_to_judge);

  filtered.filter = "large|small";
  EXPECT_EQ(total_gate(whole, made_up_run(filtered, [](const Case&) { return 1; }), 0.05),
            GateOutcome::nothing_to_judge);
  const auto loose = [] {
    return made_up_run({.shapes = {"ic8ih8oc8kh3"}}, [](const Case&) { return 1; });
  };
  EXPECT_EQ(total_gate(loose(), loose(), 0.05), GateOutcome::nothing_to_judge);
}

TEST(TotalChanges, ADisturbedLayerTakesTheVerdictOnlyIfItWeighs) {
  const opscope::Run a = three_layer_run();
  for (const auto& [position, outcome] :
       {std::pair{2, GateOutcome::passed}, {0, GateOutcome::undecided}}) {
    opscope::Run b = three_layer_run();
    b.results[position]->disturbed = true;
    EXPECT_EQ(total_gate(a, b, 0.1), outcome);
    EXPECT_EQ(compare_runs(a, b).open_cases(b, {.total_gate = 0.1}).size() >= 3,
              outcome == GateOutcome::undecided);
  }
}

TEST(TotalChanges, ADisturbanceNeverMakesATotalSlower) {
  const opscope::Run a = three_layer_run();
  opscope::Run b = three_layer_run({1000, 100, 20});
  b.results[2]->disturbed = true;
  EXPECT_EQ(total_gate(a, b, 0.02), GateOutcome::undecided);

  // Its faster layout is disturbed, so its total has the slower one.
  const auto in_two_layouts = [] {
    return made_up_run(three_layers({.layouts = {"nhwc", "nchw"}}), [](const Case& one) {
      return one.problem.layout == Layout::nchw ? 2000 : 1000;
    });
  };
  b = in_two_layouts();
  for (std::size_t i = 0; i < b.cases.size(); ++i) {
    b.results[i]->disturbed = b.cases[i].problem.layout == Layout::nhwc;
  }
  EXPECT_EQ(total_gate(in_two_layouts(), b, 0.05), GateOutcome::undecided);
}

TEST(TotalChanges, TheGateJudgesEveryDtypeOfAAndEveryStackThatBAdds) {
  EXPECT_EQ(total_gate(three_layer_run({1000, 100, 1}, {.dtypes = {"f32", "s8"}}),
                       three_layer_run(), 0.05),
            GateOutcome::nothing_to_judge);
  opscope::Run b = three_layer_run();
  b.info.settings.device.plug_ins.files = {{"mine", "/mine.c"}};
  b.cases.push_back(b.cases[0]);
  b.cases.back().impl = "mine";
  b.results.emplace_back(made_up_result({3000, 3000, 3000}));
  EXPECT_EQ(total_gate(three_layer_run(), b, 0.05), GateOutcome::failed);
}

TEST(TotalChanges, AnotherLenderOrAMissingProbeGivesNoFalseVerdict) {
  const auto with_sum_on = [](const char* impl, float us) {
    opscope::Run run = three_layer_run({1000, 100, 1}, {.impls = {"onednn"}});
    run.cases[2].impl = impl;
    Result result = made_up_result({us, us, us, us, us});
    for (Round& round : result.rounds) {
      round.probes_us.resize(impl == torch_plug_in ? 0 : round.probes_us.size());
    }
    run.set_result(2, result);
    return run;
  };
  const Comparison comparison = compare_runs(with_sum_on("torch", 100), with_sum_on("simd", 1));
  EXPECT_EQ(comparison.totals.at(0).judgement->finding(), "it borrows from another implementation");
  EXPECT_LT(compare_runs(with_sum_on("onednn", 100), with_sum_on("torch", 100))
                .totals.at(0)
                .judgement->high,
            1.1);
}

TEST(TotalChanges, QuantizingThatOneSideCountsIsAPartOfTheRatio) {
  Selection counting = three_layers({.dtypes = {"s8"}, .impls = {"onednn"}});
  counting.quantizes = true;
  const auto each_100 = [](const Case&) { return 100; };
  const TotalChange total =
      compare_runs(made_up_run(three_layers(), each_100), made_up_run(counting, each_100))
          .totals.at(0);
  EXPECT_NEAR(total.judgement.value().ratio, 1600.0 / 1300, 1e-6);
  EXPECT_EQ(total.layers.at(0).label, "quantizing");
  EXPECT_THAT(total.other_times_us.value(), ElementsAre(1300, 1300));
}

TEST(TotalChanges, ARowCountsAllLayersOfItsShapeAndAnotherBatchIsAnotherModel) {
  const auto twins = std::make_shared<const Preset>(
      read_shape_text("name,count,m,n,k\nquery,32,1,64,64\noutput,32,1,64,64\n", "twins.csv"));
  const auto timed = [&](float us) {
    return made_up_run({.presets = {{"twins", {}, twins}}}, [=](const Case&) { return us; });
  };
  const opscope::Run a = timed(10);
  std::int64_t count = 0;
  for (const Case& one : a.cases) {
    count += one.key() == a.cases[0].key() ? one.count : 0;
  }
  ASSERT_GT(count, a.cases[0].count);
  EXPECT_EQ(compare_runs(a, timed(11)).rows.at(0).change_us, count);

  Selection larger = three_layers();
  larger.batches = {8};
  const ComparisonReport report(
      compared({three_layer_run(), made_up_run(larger, [](const Case&) { return 1; })}));
  EXPECT_THAT(names_of(report.models().table().columns, &Column::title),
              ElementsAre("Set-up", "net f32", "net f32 at batch 8"));
}

TEST(TotalChanges, SetUpsAreSetSideBySideByAWholeTrainingStep) {
  const Selection training{.presets = {{"gpt2"}}, .training = true, .model = {.prompts = {8}}};
  const std::vector runs{made_up_run(training, [](const Case&) { return 10; }),
                         made_up_run(training, [](const Case&) { return 20; })};
  const double step_us = sum_networks(runs[0]).at(0).totals[2].value().timing.median_us;
  EXPECT_DOUBLE_EQ(ModelsBySetUp(runs).record().at(0).at("tokens_per_s").get<double>(),
                   8e6 / step_us);
}

TEST(TotalChanges, AKernelThatAloneHasChangedIsJudgedWithoutTheLibrary) {
  const auto with_kernel = [](const char* hash, float us) {
    opscope::Run run = made_up_run({.shapes = {"ic8ih8oc8kh3"}}, [](const Case&) { return 100; });
    run.info.settings.device.plug_ins.files = {{"mine", "/mine.c", hash}};
    run.info.machine[kernel_fact("mine")] = hash;
    run.cases.push_back(run.cases[0]);
    run.cases.back().impl = "mine";
    run.results.emplace_back(made_up_result({us, us, us, us, us}));
    return run;
  };
  EXPECT_EQ(answer_for(compared({with_kernel("a", 500), with_kernel("b", 100)})).findings.at(0),
            "In Run 2, the kernel mine is 5.0× faster than in Run 1.");
}

TEST(TotalChanges, SeveralMachinesGiveOneTableOfModels) {
  std::vector<opscope::Run> runs;
  for (const float us : {10.0F, 20.0F, 40.0F}) {
    runs.push_back(made_up_run({.presets = {{"gpt2"}}, .model = {.prompts = {8}, .contexts = {8}}},
                               [=](const Case&) { return us; }));
    runs.back().info.device_name = fmt::format("CPU {}", us);
  }
  const ComparisonReport report(compared(runs));
  const Table table = report.models().table();
  ASSERT_EQ(table.rows.size(), 3);
  EXPECT_THAT(names_of(table.columns, &Column::title),
              ElementsAre("Set-up", "gpt2 prefill 8 f32", "gpt2 decode 8 f32"));
  EXPECT_THAT(table.rows[2][2].text, HasSubstr("tokens/s on oneDNN"));
  const Contents contents = contents_of(report);
  const std::vector<Bar> bars = contents.charts[contents.headline].make().groups.at(0).bars;
  ASSERT_EQ(bars.size(), 3);
  EXPECT_NEAR(bars[0].value.value() / bars[2].value.value(), 4, 1e-4);
}

TEST(Steps, AreFoundWhereTheLevelMovesAndSeldomInNoise) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same series each time.
  std::normal_distribution<double> noise(1, 0.02);
  int found = 0;
  int imagined = 0;
  for (int series = 0; series < 100; ++series) {
    std::vector<double> times(24);
    std::ranges::generate(times, [&] { return noise(random); });
    times[5] *= 2;
    imagined += find_steps(times).empty() ? 0 : 1;
    std::transform(times.begin() + 14, times.end(), times.begin() + 14,
                   [](double us) { return 1.15 * us; });
    const std::vector<Step> steps = find_steps(times);
    found +=
        steps.size() == 1 && steps[0].first == 14 && std::abs(steps[0].ratio - 1.15) < 0.05 ? 1 : 0;
  }
  EXPECT_GE(found, 90);
  EXPECT_LE(imagined, 3);
}

TEST(Forecast, CorrectsItselfByTheCasesThatArePrepared) {
  Forecast forecast;
  for (int i = 0; i < 10; ++i) {
    forecast.expect(1);
  }
  EXPECT_DOUBLE_EQ(forecast.seconds_left(0), 10);
  // Each takes 5 s, of which 2 s go into preparing it.
  for (int i = 0; i < 5; ++i) {
    forecast.prepared(1, 2, 3);
  }
  EXPECT_NEAR(forecast.seconds_left(10), 40, 4);
  forecast.passed(15);
  EXPECT_NEAR(forecast.seconds_left(25), 25, 4);
}

}  // namespace

}  // namespace opscope::test
