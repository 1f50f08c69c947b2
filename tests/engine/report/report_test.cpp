
#include "engine/analysis/passes.h"
#include "engine/base/json.h"
#include "engine/model/operator.h"
#include "engine/render/csv.h"
#include "engine/report/contents.h"
#include "engine/report/records.h"
#include "engine/report/results/details.h"
#include "engine/report/run_report.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"

namespace opscope::test {
namespace {

Result timed(double us, Status status = Status::ok) {
  return {.verdict = {status}, .timing = Timing{us, 0.9 * us, 1.1 * us, std::nullopt, 50}};
}

/// Four layers in f32 and s8: 4× and 1× faster, one with a skipped baseline, one not reached.
Run int8_run() {
  Run run{.info = {.id = 7, .state = RunState::stopped, .device = "cpu", .cases = 8}};
  for (const std::string channels : {"1", "2", "3", "4"}) {
    for (const char* dtype : {",dtype=f32", ",dtype=s8"}) {
      run.cases.push_back(make_case("n=1,h=50,w=50,k=100,r=1,s=1,c=" + channels + dtype));
    }
  }
  run.results.resize(run.cases.size());
  const std::vector<Result> results{timed(4000), timed(1000, Status::inexact),   timed(500),
                                    timed(500),  {{Status::skipped, "too big"}}, timed(10)};
  for (std::size_t i = 0; i < results.size(); ++i) {
    run.set_result(i, results[i]);
  }
  return run;
}

TEST(Speedup, TheGeomeanUsesValidPairsOnlyAndKeepsTheInexactMark) {
  const std::vector<Speedup> speedups = find_speedups(int8_run());
  ASSERT_EQ(speedups.size(), 1);
  EXPECT_EQ(speedups[0].title, "INT8 speed-up");
  EXPECT_EQ(speedups[0].describe(speedups[0].variants.at(0)),
            "geomean 2.0× faster over 2 of 4 pairs, inexact");
  EXPECT_DOUBLE_EQ(speedups[0].rows[0].ratio->low, 3600.0 / 1100);
  EXPECT_DOUBLE_EQ(speedups[0].rows[0].ratio->high, 4400.0 / 900);
}

TEST(Speedup, TheIntervalPairsTheRounds) {
  auto run = int8_run();
  run.results[0]->rounds = {{1, {3800}}, {1, {9000}}};
  run.results[1]->rounds = {{1, {1000}}, {1, {2000}}};
  const Ratio ratio = *find_speedups(run)[0].rows[0].ratio;
  EXPECT_THAT((std::vector{ratio.low, ratio.value, ratio.high}), ElementsAre(3.8, 4, 4.5));
}

TEST(Speedup, FusingComesBeforeLayout) {
  opscope::Run run;
  for (const char* rest : {"nchw,impl=onednn", "nchw,impl=onednn-unfused", "nhwc,impl=onednn"}) {
    run.cases.push_back(
        make_case(std::string("conv_bias_relu:n=1,c=1,h=1,w=1,k=1,r=1,s=1,layout=") + rest));
  }
  run.results = {timed(100), timed(150), timed(50)};
  const std::vector<Speedup> speedups = find_speedups(run);
  ASSERT_EQ(speedups.size(), 2);
  EXPECT_EQ(speedups[0].title, "Gain from fusing");
  EXPECT_DOUBLE_EQ(*speedups[0].variants.at(0).geomean, 1.5);
  EXPECT_DOUBLE_EQ(*speedups[1].variants.at(0).geomean, 2);
}

/// A preset's cases, each with the time that `us` gives it.
template <class Time>
Run timed_run(const Selection& selection, const Time& us) {
  Run run{.cases = select_cases(selection, find_device("cpu"))};
  for (const Case& one : run.cases) {
    run.results.emplace_back(timed(us(one)));
  }
  return run;
}

TEST(Speedup, Int8IsGivenWithAndWithoutQuantizingForEachImplementation) {
  const std::vector<Speedup> speedups =
      find_speedups(timed_run({.presets = {{"mxnet-int8"}}}, [](const Case& one) {
        if (one.problem.op->name == "quantize_int8") {
          return 10;
        }
        return one.problem.types.input == Dtype::f32
                   ? 120
                   : std::array{30, 50}[one.impl == "simd" ? 1 : 0];
      }));
  std::vector<std::string> lines;
  for (const Speedup& speedup : speedups) {
    for (const SpeedupVariant& variant : speedup.variants) {
      lines.push_back(speedup.id + ' ' + variant.name + ' ' + speedup.describe(variant));
    }
  }
  EXPECT_THAT(lines, ElementsAre("dtype onednn geomean 4.0× faster over 18 pairs",
                                 "dtype simd geomean 2.4× faster over 18 pairs",
                                 "quantized onednn geomean 3.0× faster over 18 pairs",
                                 "quantized simd geomean 2.0× faster over 18 pairs"));
}

TEST(Speedup, RowwiseIsSetAgainstItsOwnBaseline) {
  const auto run = timed_run({.presets = {{"caffe2-rowwise"}}}, [](const Case& one) {
    return one.problem.shape.at("cols") * (one.problem.op->name == "sub_scale_sum" ? 4 : 1);
  });
  const Speedup speedup = find_speedups(run).at(0);
  ASSERT_EQ(speedup.variants.size(), 2);
  EXPECT_EQ(speedup.describe(speedup.variants[1]), "geomean 4.0× faster over 40 pairs");
}

TEST(Passes, AreSummedAndShownBesideWhatWasPublished) {
  auto run = timed_run({.presets = {{"nervana-int16"}}},
                       [](const Case& one) { return one.problem.op->name.size(); });
  run.results.back() = {{Status::skipped}};
  const Passes passes = find_passes(run).value();
  ASSERT_EQ(passes.series.size(), 5);
  EXPECT_EQ(passes.series[0].rows[5][3].timing->median_us, 5 * (13 + 16));
  EXPECT_FALSE(passes.series[1].rows[5][3].timing);
  EXPECT_THAT(passes.series[2].name, HasSubstr("published 2015, other hardware"));
  EXPECT_EQ(passes.series[2].rows[0][3].timing->median_us, 139e3);
  EXPECT_EQ(passes.series[2].rows[5][0].timing->median_us, 209e3);
  const Contents contents = contents_of(run);
  EXPECT_EQ(contents.charts.at(contents.headline).make().id, "pass-totals");
  EXPECT_THAT(encode_run(run, Encoding::csv), testing::Not(HasSubstr("published")));
}

TEST(Passes, PublishedTimingsAreLeftOutAtAnotherBatch) {
  const auto run =
      timed_run({.presets = {{"nervana-int16"}}, .batches = {8}}, [](const Case&) { return 1; });
  EXPECT_EQ(find_passes(run)->series.size(), 2);
}

std::vector<std::string> bar_texts(const Chart& chart) {
  std::vector<std::string> texts;
  for (const BarGroup& group : chart.groups) {
    std::ranges::transform(group.bars, std::back_inserter(texts), &Bar::text);
  }
  return texts;
}

TEST(Charts, ShowEveryCaseInUnitsThatSuitThem) {
  const auto run = int8_run();
  const Contents contents = contents_of(run);
  const auto& offers = contents.charts;
  std::vector<Chart> charts(offers.size());
  std::ranges::transform(offers, charts.begin(), [](const auto& offer) { return offer.make(); });
  EXPECT_THAT(charts[0].axis, HasSubstr(" ms "));
  EXPECT_THAT(charts[0].series, ElementsAre("f32", "s8"));
  EXPECT_THAT(bar_texts(charts[0]), ElementsAre("4.00 ms", "1.00 ms inexact", "500 µs", "500 µs",
                                                "skipped", "10.0 µs", "", ""));
  const Bar& rate = charts[1].groups[0].bars[0];
  EXPECT_DOUBLE_EQ(*rate.value, 0.125);
  EXPECT_LT(rate.low, *rate.value);
  EXPECT_THAT(bar_texts(charts.at(contents.headline)),
              ElementsAre("4.0× faster inexact", "as fast", "f32 skipped", ""));
}

TEST(Text, ListsReasonsAndKeepsControlCharactersOut) {
  auto run = int8_run();
  run.info.label = "red\x1b[31m";
  const std::string report = run_report(run);
  EXPECT_THAT(report, HasSubstr("stopped, 4 ok, 1 inexact, 1 skipped, 2 not measured"));
  EXPECT_THAT(report, HasSubstr("#5  skipped: too big"));
  EXPECT_THAT(report, testing::Not(HasSubstr("\x1b")));
}

TEST(Json, AResultWithoutATimeHasNulls) {
  auto run = int8_run();
  run.info.label = "\xff";
  const auto document = nlohmann::json::parse(encode_run(run, Encoding::json));
  ASSERT_EQ(document["results"].size(), 6);
  EXPECT_EQ(document["results"][4]["median_us"], nullptr);
  EXPECT_EQ(document["results"][4]["samples"], 0);
  EXPECT_EQ(document["speedups"][0]["rows"][0]["speedup"], 4);
}

TEST(Csv, TextStaysTextAndColumnsAreTheUnion) {
  const auto records = nlohmann::ordered_json::parse(R"([
    {"name": "=1+1", "shape": {"n": 2}, "time": -1.5},
    {"name": "a,\"b\"\nc", "shape": {"d": 3}, "time": null, "notes": ["@x", "y"]}])");
  EXPECT_EQ(to_csv(records),
            "name,n,time,d,notes\n"
            "\"'=1+1\",2,-1.5,,\n"
            "\"a,\"\"b\"\"\nc\",,,3,\"'@x; y\"\n");
}

TEST(Details, TheRepeatCommandHasWhatDiffersFromTheDefaults) {
  auto run = int8_run();
  run.cases[0].fill = "normal";
  run.info.settings = {{2}, 0.5};
  EXPECT_EQ(repeat_command(run, std::array{0UL}),
            "opscope run --shape " + run.cases[0].key() +
                " --device cpu --threads 2 --fill normal --max-time 0.5");
  run.info.device = "cuda:0";
  EXPECT_THAT(repeat_command(run, std::array{0UL}), testing::EndsWith("--workspace-limit 1GiB"));
  run.info.settings.device.workspace_limit = 1000;
  EXPECT_THAT(repeat_command(run, std::array{0UL}), testing::EndsWith("--workspace-limit 1000"));
}

}  // namespace
}  // namespace opscope::test
