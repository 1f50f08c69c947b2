#include "engine/document/heading.h"
#include "engine/render/drawing/layout.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/contents.h"
#include "engine/report/results/sample_charts.h"
#include "engine/report/run_report.h"
#include "engine/wording/labels.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_networks.h"

// What can be read at a glance: figures, labels and the findings of slides.
namespace opscope::test {
namespace {

Run small_model() {
  Run run = made_up_run({.presets = {{"gpt2"}}, .is_quick = true}, [](const Case& one) {
    return static_cast<float>(one.problem.flops() / 1e5 + 5);
  });
  run.info.settings.device.threads = 2;
  run.info.ceilings = {{{"f32", 200}}, {{"main memory", 0, 1000}}};
  return run;
}

Chart chart_named(const Contents& contents, const std::string& name,
                  const Arrangement& wanted = {}) {
  const auto found = std::ranges::find(contents.charts, name, &Contents::NamedChart::name);
  return contents.chart(found - contents.charts.begin(), contents.listing(wanted));
}

TEST(KeyFigures, LeadWithTheTotalOrAFailureAndEndWithTheChecks) {
  auto run = three_layer_run();
  EXPECT_EQ(answer_for(run).figures.at(0).value, "2.11 ms");
  EXPECT_EQ(answer_for(run).figures.back().label, "passed their check");
  run.set_result(0, {.verdict = {Status::wrong}});
  EXPECT_EQ(answer_for(run).figures.at(0).value, "1 failed");
  EXPECT_THAT(answer_for(run).figures.at(1).label, HasSubstr("incomplete"));
}

TEST(KeyFigures, AComparisonLeadsWithTheTotalThatGotSlower) {
  const auto run_with = [](float s8_us) {
    return made_up_run(
        {.presets = {{"resnet18"}}, .choices = {.dtypes = {"f32", "s8"}}},
        [&](const Case& one) { return one.problem.types.input == Dtype::s8 ? s8_us : 100; });
  };
  const RunComparisons compared({run_with(100), run_with(300)}, 0.05);
  EXPECT_THAT(answer_for(compared).figures.at(0).value, HasSubstr("slower"));
}

TEST(Findings, EveryChartOfAModelHasOneAndItFollowsAFilter) {
  const auto run = small_model();
  const Contents contents = contents_of(run);
  for (const auto& [name, make] : contents.charts) {
    EXPECT_NE(chart_named(contents, name).finding, "") << name;
  }
  EXPECT_THAT(chart_named(contents, "Time", {.words = "decode"}).finding,
              testing::StartsWith("decode head"));
}

TEST(Findings, APartIsHeadedByWhatItShowsAndKeepsWhatHoldsForAll) {
  const auto model = small_model();
  EXPECT_THAT(chart_named(contents_of(model), "Roofline", {.words = "decode"}).finding,
              testing::ContainsRegex("^decode attention ×12 costs most: "));

  const auto run = three_layer_run({1000, 100, 1}, {.dtypes = {"f32", "s8"}, .impls = {"onednn"}});
  const Contents contents = contents_of(run);
  const Chart part = contents.chart(contents.headline, contents.listing({.top = 1}));
  EXPECT_THAT(part.remark, testing::ContainsRegex("^Of all cases: .*without quantizing"));

  EXPECT_EQ(contents.chart(contents.headline, contents.listing({.top = 99})).finding,
            contents.chart(contents.headline, contents.listing({})).finding);

  Chart times = chart_named(contents, "Time");
  ASSERT_THAT(times.finding, HasSubstr("(f32 onednn)"));
  head_a_part(times, {"f32 onednn"});
  EXPECT_THAT(times.finding, HasSubstr("(s8 onednn) takes longest"));
}

TEST(Findings, OneThatPassesOverADisturbedCaseSaysSo) {
  auto run = three_layer_run({1000, 100, 1}, {.impls = {"onednn"}});
  run.results[0]->disturbed = true;
  EXPECT_EQ(chart_named(contents_of(run), "Time").finding,
            "small takes longest of the undisturbed cases: 100 µs.");
}

TEST(Findings, NeighboursThatHaveTimesAreNotCalledIncomparable) {
  auto run = made_up_run({.shapes = {"ic8ih8oc8kh3"}, .tries_neighbours = true},
                         [](const Case&) { return 1; });
  run.results[0]->disturbed = true;
  EXPECT_THAT(join(answer_for(run).findings), testing::Not(HasSubstr("Nothing can be compared")));
}

TEST(Findings, TheFirstGuidesSlideIsOnePage) {
  const auto run = made_up_run({.presets = {{"quick"}}, .choices = {.dtypes = {"f32", "s8"}}},
                               [](const Case&) { return 1; });
  const Contents contents = contents_of(run);
  const Chart chart = contents.chart(contents.headline, contents.listing({}));
  ASSERT_EQ(chart.bar_count(), 24);
  EXPECT_EQ(lay_out(chart, {}, {}).pages, 1);
}

TEST(Findings, AFilteredSweepNamesItsHighestPoint) {
  const auto run = made_up_run({.shapes = {"m=8:32:8,n=8,k=8"}, .choices = {.impls = {"onednn"}}},
                               [](const Case&) { return 1; });
  Chart chart = chart_named(contents_of(run), "Rate over m");
  chart.lines.push_back({.points = {chart.lines.at(0).points.back()}, .is_faint = true});
  chart.series.emplace_back("earlier");
  chart.lines[0].points.pop_back();
  head_a_part(chart, {});
  EXPECT_EQ(chart.finding, run.cases.at(2).name + " (" + chart.series[0] +
                               ") has the highest rate: 3.07 GFLOP/s.");
}

TEST(Findings, TheRangeOfRatesSaysThatItLeavesOutWhatIsDisturbed) {
  auto run = made_up_run({.shapes = {"m=8:32:8,n=8,k=8"}, .choices = {.impls = {"onednn"}}},
                         [](const Case&) { return 1; });
  run.results[3]->disturbed = true;
  EXPECT_THAT(join(answer_for(run).findings), HasSubstr("/s, without 1 disturbed case."));
}

TEST(Labels, SayNothingTwiceAndAPartIsTheSameInEveryPhase) {
  const auto run = small_model();
  for (const std::string& name : distinct_names(run.cases)) {
    const std::vector<std::string> words = split(name, ' ');
    EXPECT_EQ(std::set(words.begin(), words.end()).size(), words.size()) << name;
  }
  EXPECT_THAT(chart_named(contents_of(run), "Where the time goes").series,
              testing::UnorderedElementsAre("the rest", "query, key, value", "attention", "output",
                                            "up", "down", "head"));
}

TEST(Labels, HeadroomNamesAGradientEvenIfItsLayerHasNoOtherBar) {
  auto run = made_up_run({.presets = {{"imagenet-winners"}}, .choices = {.dtypes = {"f32"}}},
                         [](const Case&) { return 1e7; });
  run.info.settings.device.threads = 2;
  run.info.ceilings = {{{"f32", 200}}, {{"main memory", 0, 1000}}};
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    run.results[i]->disturbed = run.cases[i].problem.op->name != "conv_bwd_weights";
  }
  const Chart chart = chart_named(contents_of(run), "Headroom");
  ASSERT_FALSE(chart.groups.empty());
  EXPECT_THAT(chart.groups[0].label, testing::EndsWith(" conv_bwd_weights"));
}

TEST(Rooflines, GiveEachOpItsMarkerAndKeepWhatIsDisturbed) {
  auto run = small_model();
  run.results[0]->disturbed = true;
  const Chart chart = chart_named(contents_of(run), "Roofline");
  std::map<std::size_t, std::set<const Operator*>> ops;
  std::size_t points = 0;
  for (const Line& line : std::span(chart.lines).first(chart.lines.size() - chart.guides())) {
    for (const Point& point : line.points) {
      ops[line.marker.value()].insert(run.cases[*point.position].problem.op);
      ++points;
    }
  }
  EXPECT_THAT(ops, testing::Each(testing::Pair(testing::_, testing::SizeIs(1))));
  EXPECT_EQ(points, run.cases.size());
  EXPECT_THAT(chart.subtitle, HasSubstr("1 disturbed"));
}

TEST(Rooflines, SayThatTheirCeilingsWereDisturbed) {
  auto run = small_model();
  run.info.ceilings.disturbed = true;
  EXPECT_THAT(chart_named(contents_of(run), "Roofline").subtitle, HasSubstr("too low"));
}

TEST(Rooflines, APartOfTwoRunsIsStillHeadedAsAComparison) {
  std::vector<opscope::Run> runs{small_model(), small_model()};
  runs[0].info.id = 1;
  runs[1].info.id = 2;
  Chart chart = ComparisonReport(RunComparisons(std::move(runs), default_threshold)).roofline();
  EXPECT_THAT(chart.series.at(1), testing::EndsWith(", run 2"));
  head_a_part(chart, {"Run 1"});
  EXPECT_EQ(chart.finding, "");
  EXPECT_EQ(chart.title, "Roofline of Run 2 over Run 1");
}

TEST(Samples, SayWhatWasSetAsideAndGiveADisturbedCaseNoInterval) {
  Result result = *three_layer_run().results[0];
  const std::array named{NamedResult{"one", &result}};
  EXPECT_EQ(samples_chart("conv", named).subtitle, "");
  result.waited_share = 0.52;
  EXPECT_THAT(samples_chart("conv", named).subtitle, HasSubstr("set aside"));
  result.disturbed = true;
  EXPECT_THAT(samples_chart("conv", named).subtitle, HasSubstr("disturbed"));
  EXPECT_THAT(samples_chart("conv", named).finding, testing::EndsWith("disturbed"));
}

TEST(KeyFigures, AnIncompleteTotalIsOnlyALowerBound) {
  auto run = small_model();
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (run.cases[i].problem.op->name == "linear") {
      run.set_result(i, {.verdict = {Status::unsupported, "no"}});
    }
  }
  const Answer answer = answer_for(run);
  EXPECT_THAT(answer.figures.at(0).value, testing::StartsWith("over "));
  EXPECT_TRUE(answer.figures[0].alarms);
  EXPECT_THAT(answer.findings.at(0), testing::Not(HasSubstr("could do")));
}

TEST(Groups, ABarOfOnlySomeLayersSaysWhy) {
  auto run = made_up_run({.shapes = {"m=8:32:8,n=8,k=8"}, .choices = {.impls = {"onednn"}}},
                         [](const Case&) { return 1; });
  run.set_result(0, {.verdict = {Status::unsupported}});
  EXPECT_EQ(chart_named(contents_of(run), "Time", {.grouping = Grouping::op})
                .groups.at(0)
                .bars.at(0)
                .text,
            "3.00 µs in 3 of 4; 1 unsupported");
}

TEST(QuickVersions, PoolingHasBothLayoutsAndNoTinyInput) {
  const auto run = made_up_run({.presets = {{"pytorch-qpool"}}, .is_quick = true},
                               [](const Case&) { return 1; });
  EXPECT_THAT(answer_for(run).figures.at(0).label, HasSubstr("NHWC"));
  for (const Case& one : run.cases) {
    EXPECT_GT(one.problem.bytes(), 100'000) << one.name;
  }
}

}  // namespace
}  // namespace opscope::test
