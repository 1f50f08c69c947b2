#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/document/prose.h"
#include "engine/import/preset_file.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/render/terminal.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/records.h"
#include "engine/report/run_report.h"
#include "engine/report/set_up.h"
#include "engine/report/speedups/speedup_words.h"
#include "engine/report/topic.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"

namespace opscope::test {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<Case> cpu_cases(const Selection& selection) {
  return select_cases(selection, find_device("cpu"));
}

TEST(Speedups, NeverReadAsAFractionFaster) {
  EXPECT_EQ(format_speedup(2), "2.0× faster");
  EXPECT_EQ(format_speedup(0.49), "2.0× slower");
  EXPECT_EQ(format_speedup(1 / 1.08), "1.08× slower");
  EXPECT_EQ(format_speedup(1.001), "as fast");
  EXPECT_EQ(format_speedup(36.4), "36× faster");
  EXPECT_EQ(format_speedups(0.4, 0.5), "2.0 – 2.5× slower");
  EXPECT_EQ(format_speedups(1.5, 3), "1.50 – 3.0× faster");
  EXPECT_EQ(format_speedups(0.8, 1.1), "1.25× slower – 1.10× faster");
}

TEST(Answers, LeadWithTheSpeedUpAndAdviseOnlyWhatEveryRoundShows) {
  auto run =
      made_up_run({.presets = {{"mxnet-int8"}}, .choices = {.impls = {"onednn"}}},
                  [](const Case& one) { return one.problem.types.input == Dtype::s8 ? 100 : 360; });
  const Answer answer = answer_for(run);
  EXPECT_EQ(answer.findings.at(0),
            "INT8 is 3.6× faster than f32 (geomean of 18, without quantizing).");
  EXPECT_THAT(answer.advice, ElementsAre(StartsWith("Use INT8 if its accuracy is enough.")));
  EXPECT_THAT(run_report(run), HasSubstr("\n\n" + to_text(answer)));
  EXPECT_EQ(nlohmann::json::parse(encode_run(run, Encoding::json))["summary"], answer.findings);

  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (run.cases[i].problem.types.input == Dtype::s8) {
      run.set_result(i, made_up_result({100, 100, 100, 100, 400}));
    }
  }
  EXPECT_THAT(answer_for(run).findings.at(0), HasSubstr("within the noise"));
  EXPECT_THAT(answer_for(run).advice, IsEmpty());
}

TEST(Answers, SayHowManyOutputsWereSampledAndHowManyGaveTheNoise) {
  auto run = made_up_run({.presets = {{"mxnet-int8"}}, .choices = {.impls = {"onednn"}}},
                         [](const Case&) { return 100; });
  const auto change = [&](std::size_t count, const auto& how) {
    for (std::size_t i = 0; i < count; ++i) {
      Result result = *run.results[i];
      how(result);
      run.set_result(i, result);
    }
    return to_text(answer_for(run));
  };
  const auto sample = [](Result& result) { result.verdict.check.kind = "sampled+projected"; };
  EXPECT_THAT(change(0, sample), HasSubstr("All 36 outputs passed their check, and the typical"));
  EXPECT_THAT(change(5, sample), HasSubstr("their check (5 by a sample of elements), and"));
  EXPECT_THAT(change(36, sample), HasSubstr("their check (by a sample of elements), and"));
  EXPECT_THAT(change(31, [](Result& result) { result.disturbed = true; }),
              HasSubstr("% in the 5 of them with enough calm samples."));
}

TEST(Answers, NameTheCostliestLayersWithTheirCounts) {
  // One layer occurs 48 times, four 12 times each, and the pooler once.
  const auto run =
      made_up_run({.presets = {{"bert-base"}}, .choices = {.ops = {"matmul"}}},
                  [](const Case& one) { return one.name.starts_with("feed") ? 2000 : 1000; });
  const Answer answer = answer_for(run);
  EXPECT_EQ(answer.findings.at(0),
            "A forward pass of bert-base on oneDNN takes 121 ms in f32 for 99% of its FLOPs, as a "
            "sum of its layers.");
  EXPECT_EQ(
      answer.findings.at(1),
      "Three layers take 79% of the time: query, key, value, output ×48; feed-forward up ×12; "
      "feed-forward down ×12.");
  EXPECT_THAT(answer.to_try, testing::ElementsAre(0));
}

TEST(Answers, ALayersPassesCountTogether) {
  const auto run =
      made_up_run({.presets = {{"quick", {"conv_fwd", "conv_bwd_data"}}}}, [](const Case& one) {
        return one.name.starts_with("conv1 ") && one.problem.op->name == "conv_bwd_data" ? 2700
                                                                                         : 100;
      });
  // The stem has 2,800 µs. The other layers have 200 each and occur 38 times, two of them 6 and 5.
  EXPECT_THAT(answer_for(run).findings.at(0),
              StartsWith("Three layers take 48% of the time: conv1 "));
}

TEST(Answers, ThePriceOfADtypeIsItsWorstError) {
  auto run = made_up_run(
      {.presets = {{"quick"}}, .choices = {.dtypes = {"f32", "s8"}, .impls = {"onednn"}}},
      [](const Case& one) { return one.problem.types.input == Dtype::s8 ? 100 : 300; });
  for (std::size_t i = 1; i < run.cases.size(); i += 2) {
    run.results[i]->metrics["error_vs_f32"] = i == 7 ? 0.05 : 0.01;
  }
  EXPECT_THAT(answer_for(run).advice,
              ElementsAre(StartsWith("Use INT8 if an error of up to 5.00% in a layer's output, on "
                                     "random data, is acceptable.")));
}

TEST(Answers, NoAdviceComesFromOneRoundOrBesideAFailure) {
  const auto measured = [] {
    return made_up_run(
        {.presets = {{"quick"}}, .choices = {.layouts = {"nchw", "nhwc"}}},
        [](const Case& one) { return one.problem.layout == Layout::nhwc ? 100 : 200; });
  };
  EXPECT_THAT(answer_for(measured()).advice, ElementsAre(StartsWith("Use NHWC")));

  auto failing = measured();
  failing.set_result(1, {.verdict = {.status = Status::wrong}});
  EXPECT_THAT(answer_for(failing).advice, IsEmpty());

  auto stopped = measured();
  for (std::size_t i = 0; i < stopped.cases.size(); ++i) {
    stopped.set_result(i, made_up_result({i % 2 == 1 ? 100.0F : 200.0F}));
  }
  EXPECT_THAT(answer_for(stopped).advice, IsEmpty());
}

TEST(Answers, ANetworksTotalNamesItsBatchAndItsChoiceOfLayouts) {
  const auto run = made_up_run(
      {.presets = {{"resnet18"}}, .choices = {.layouts = {"nchw", "nhwc"}}, .batches = {8}},
      [](const Case& one) { return one.problem.layout == Layout::nhwc ? 100 : 200; });
  const Answer answer = answer_for(run);
  EXPECT_THAT(answer.findings.at(0), HasSubstr("batch 8"));
  EXPECT_THAT(answer.findings.at(0), HasSubstr("in their fastest layouts"));
  EXPECT_THAT(answer.findings.at(1), StartsWith("NHWC"));
}

TEST(Answers, SayWhatADisturbanceHasSpoilt) {
  const auto disturbed = [](const std::vector<std::string>& dtypes) {
    auto run = made_up_run({.presets = {{"quick"}}, .choices = {.dtypes = dtypes}},
                           [](const Case&) { return 100; });
    for (std::optional<Result>& result : run.results) {
      result->disturbed = true;
    }
    return answer_for(run).findings.at(0);
  };
  EXPECT_THAT(disturbed({"f32"}), HasSubstr("of the time (disturbed):"));
  EXPECT_THAT(
      disturbed({"f32", "s8"}),
      StartsWith("INT8 (onednn) is roughly as fast as f32 (without quantizing, from disturbed"));
}

TEST(Answers, TheFewCalmCasesOfADisturbedRunAreNoGroundForAdvice) {
  auto run =
      made_up_run({.presets = {{"quick"}}, .choices = {.layouts = {"nchw", "nhwc"}}},
                  [](const Case& one) { return one.problem.layout == Layout::nhwc ? 200 : 100; });
  EXPECT_THAT(answer_for(run).advice, Contains(HasSubstr("stay with NCHW")));
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    run.results[i]->disturbed = run.cases[i].name != run.cases[0].name;
  }
  EXPECT_THAT(answer_for(run).advice, testing::Not(Contains(HasSubstr("stay with"))));
}

TEST(Answers, ARangeOfSpeedUpsHasBothItsEnds) {
  const std::vector<std::string> ops{"conv_fwd", "conv_bwd_data", "conv_bwd_weights",
                                     "conv_bias_relu"};
  auto run = made_up_run(
      {.presets = {{"quick", ops}}, .choices = {.layouts = {"nchw", "nhwc"}}},
      [&](const Case& one) {
        const auto number = std::ranges::find(ops, one.problem.op->name) - ops.begin();
        return one.problem.layout == Layout::nhwc ? 100 * static_cast<float>(2 + number) : 100;
      });
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    run.results[i]->disturbed = run.cases[i].problem.op->name == "conv_bwd_data";
  }
  const RunAnalysis analysis(run);
  const Speedup& layouts = *std::ranges::find(analysis.speedups, "layout", &Speedup::id);
  EXPECT_EQ(speedup_sentences(run, layouts).back(),
            "The other 4 range from 3.0× slower for NHWC (conv_bwd_data onednn) to 5.0× slower for "
            "NHWC (conv_bias_relu onednn).");
}

TEST(Answers, AMeanNearToOneIsNoFinding) {
  const auto run =
      made_up_run({.presets = {{"quick"}}, .choices = {.layouts = {"nchw", "nhwc"}}},
                  [](const Case& one) { return one.problem.layout == Layout::nhwc ? 100 : 102; });
  EXPECT_EQ(answer_for(run).findings.at(0), "NHWC is within 3% of NCHW (geomean of 12).");
  EXPECT_THAT(answer_for(run).advice, IsEmpty());
}

TEST(Answers, OneLayersGainIsNoAdviceForItsNetwork) {
  const auto run = made_up_run(
      {.presets = {{"resnet50"}}, .choices = {.dtypes = {"f32", "s8"}}}, [](const Case& one) {
        return one.problem.types.input == Dtype::s8 && one.problem.op->name == "max_pool" ? 10
                                                                                          : 100;
      });
  EXPECT_THAT(answer_for(run).advice, IsEmpty());
}

TEST(Answers, AWrongOutputComesBeforeAnySpeed) {
  auto run =
      made_up_run({.shapes = {"m=8,n=8,k=8", "m=9,n=8,k=8"}}, [](const Case&) { return 10; });
  run.set_result(1, {.verdict = {Status::wrong, "off"}});
  EXPECT_EQ(answer_for(run).findings.at(0),
            "1 of 2 cases gave a wrong output: 9x8 · 8x8 (onednn).");
}

TEST(Advice, PaddingIsAdvisedWhereMoreChannelsTookClearlyLessTime) {
  auto run = made_up_run({.shapes = {"n=1,c=64,68,80,h=8,w=8,k=8,r=1,s=1"}}, [](const Case& one) {
    return one.problem.shape.at("c") == 68 ? 140 : 100;
  });
  EXPECT_THAT(answer_for(run).advice,
              ElementsAre(StartsWith("68 input channels take 1.4× the time of 80: pad them")));
  run.set_result(2, made_up_result({100, 100, 100, 100, 150}));
  EXPECT_THAT(answer_for(run).advice, IsEmpty());
  run.set_result(2, made_up_result({100, 100, 100, 100, 100}));
  run.results[1]->disturbed = true;
  EXPECT_THAT(answer_for(run).advice, IsEmpty());
}

TEST(Neighbours, DifferInOneRespectAndTheFasterOnesAreAdvised) {
  const auto run = made_up_run(
      {.shapes = {"n=1,c=68,h=8,w=8,k=64,r=3,s=3,layout=nchw"}, .tries_neighbours = true},
      [](const Case& one) {
        const bool is_better =
            one.problem.shape.at("c") == 80 || one.problem.layout == Layout::nhwc;
        return is_better ? 50 : 100;
      });
  const Speedup speedup = find_speedups(run).at(0);
  EXPECT_THAT(names_of(speedup.variants, &SpeedupVariant::name),
              testing::IsSupersetOf({"72 input channels", "80 input channels", "128 input channels",
                                     "library's layout", "nhwc", "s8"}));
  EXPECT_THAT(answer_for(run).findings.at(0),
              testing::EndsWith(" neighbours, 2 are clearly faster."));
  EXPECT_THAT(answer_for(run).advice,
              ElementsAre(StartsWith("68 input channels take 2.0× the time of 80"),
                          HasSubstr("2.0× faster in nhwc: change its layout")));
  EXPECT_TRUE(answer_for(run).to_try.empty());
}

TEST(Neighbours, EveryOpHasSomeOrNoneButIsNeverRefused) {
  for (const Operator* op : all_operators()) {
    const std::string key = op->name + ':' + std::string(op->example);
    EXPECT_EQ(cpu_cases({.shapes = {key}, .tries_neighbours = true}).at(0).key(),
              cpu_cases({.shapes = {key}}).at(0).key());
  }
}

TEST(Answers, AComparisonSaysHowMuchAndWhere) {
  const auto timed = [](float second_us, std::int64_t id) {
    auto run = made_up_run({.shapes = {"m=8,n=8,k=8", "m=9,n=8,k=8"}}, [&](const Case& one) {
      return one.problem.shape.at("m") == 9 ? second_us : 100;
    });
    run.info.id = id;
    return run;
  };
  const auto findings = [&](float before, float after) {
    return answer_for(RunComparisons({timed(before, 1), timed(after, 2)}, 0.05)).findings;
  };
  EXPECT_THAT(findings(100, 400), ElementsAre("Run 2 is 2.0× slower than Run 1 (geomean of 2).",
                                              "1 of 2 cases is slower: 9x8 · 8x8 (4.0× slower)."));
  EXPECT_EQ(findings(400, 100).at(0), "Run 2 is 2.0× faster than Run 1 (geomean of 2).");
  EXPECT_THAT(findings(100, 100),
              ElementsAre("Run 2 is as fast as Run 1, within 5% (geomean of 2)."));
}

TEST(QuickVersions, HaveSmallBatchesAndKeepTypedShapesAsTheyAre) {
  for (const Preset& preset : builtin_presets()) {
    for (const Case& one : cpu_cases({.presets = {{preset.name}}, .is_quick = true})) {
      EXPECT_LE(one.batch().value_or(1), 4) << one.name;
      EXPECT_TRUE(preset.name == "pytorch-qpool" || !one.name.ends_with("(long)")) << one.name;
    }
  }
  EXPECT_EQ(
      cpu_cases({.presets = {{"pytorch-qpool"}}, .choices = {.impls = {"simd"}}, .is_quick = true})
          .size(),
      13);
  EXPECT_THAT(names_of(cpu_cases({.presets = {{"deepbench"}}, .is_quick = true}), &Case::name),
              Contains("4. 5x20/2 1→32 @161x700 n4 (training)"));
  EXPECT_EQ(cpu_cases({.shapes = {"mb32ic8ih8oc8kh1"}, .is_quick = true}).at(0).batch(), 32);
}

TEST(Presets, EachHasAGroupAndASummaryAndSurvivesAsAFile) {
  for (const Preset& preset : builtin_presets()) {
    EXPECT_THAT(names_of(builtin_groups, &PresetGroup::name), Contains(preset.group));
    EXPECT_FALSE(preset.summary.empty()) << preset.name;
    const auto kept =
        std::make_shared<const Preset>(parse_preset(preset.name, format_preset(preset)));
    const auto line = [](const Case& one) {
      return one.key() + one.place() + one.fill + std::to_string(one.count);
    };
    EXPECT_EQ(names_of(cpu_cases({.presets = {{"", {}, kept}}}), line),
              names_of(cpu_cases({.presets = {{preset.name}}}), line));
  }
}

TEST(SetUp, IsInEachCaptionAndInTheLastColumnsOfTheCsv) {
  auto run =
      made_up_run({.presets = {{"bert-base"}}, .choices = {.ops = {"matmul"}}, .batches = {2}},
                  [](const Case&) { return 10; });
  run.info.device_name = "A CPU";
  run.info.settings.device.threads = 2;
  run.info.started_at = "2026-01-31T09:30:00Z";
  run.info.versions["onednn"] = "3.1";
  run.info.machine = {{"host", "box"}, {"isa", "avx2"}};
  EXPECT_EQ(chart_caption(run), "A CPU, 2 threads · batch 2 · oneDNN 3.1 · matmul f32");
  const std::vector<std::string> lines = split(encode_run(run, Encoding::csv), '\n');
  EXPECT_THAT(lines.at(0),
              testing::EndsWith(",device_name,date,host,isa,library_version,share,headroom_us"));
  EXPECT_THAT(lines.at(1), HasSubstr(R"("A CPU","2026-01-31T09:30:00Z","box","avx2","3.1",0.49)"));
}

}  // namespace
}  // namespace opscope::test
