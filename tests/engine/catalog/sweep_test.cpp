#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/preset_file.h"
#include "engine/report/contents.h"
#include "tests/support/expect.h"
#include "tests/support/imports.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

std::vector<Case> on_cpu(const Selection& selection) {
  return select_cases(selection, find_device("cpu"));
}

TEST(Sweeps, AreListsStepsOrFactors) {
  EXPECT_THAT(parse_series("1,2,4", "n", 1, 99), ElementsAre(1, 2, 4));
  EXPECT_THAT(parse_series("16:70:16", "n", 1, 99), ElementsAre(16, 32, 48, 64));
  EXPECT_THAT(parse_series("1:9:x2, 12:13", "n", 1, 99), ElementsAre(1, 2, 4, 8, 12, 13));
  for (const char* text :
       {"", "4:1", "1:4:0", "1:4:x1", "1::2", "1:2:3:4", "0:4:x2", "1:x", "1:2147483647"}) {
    EXPECT_THROW(parse_series(text, "n", 0, max_dimension), InputError) << text;
  }
}

TEST(Sweeps, WorkInAKeyAndOverAPreset) {
  EXPECT_THAT(counted_shapes(on_cpu({.shapes = {"m=1,2,n+k=8:16:8"}})),
              ElementsAre("1 matmul:m=1,n=8,k=8", "1 matmul:m=1,n=16,k=16", "1 matmul:m=2,n=8,k=8",
                          "1 matmul:m=2,n=16,k=16"));
  EXPECT_EQ(on_cpu({.presets = {{"quick"}},
                    .sweeps = {parse_sweep("threads=1,2"), parse_sweep("dilation_h=1:3")}})
                .size(),
            12 * 6);
  EXPECT_THAT(on_cpu({.shapes = {"m=1,n=1,k=1,threads=2,fill=zeros"}}).at(0).key(),
              testing::EndsWith(",impl=onednn,threads=2,fill=zeros"));
}

TEST(Sweeps, MistakesAreNamed) {
  const auto complaint = [](const char* shape, const std::vector<Sweep>& sweeps = {}) {
    return refusal([&] { on_cpu({.shapes = {shape}, .sweeps = sweeps}); });
  };
  EXPECT_THAT(complaint("m=1:50000,n=1:50000,k=1:50000"),
              HasSubstr("past the limit of 100000 cases"));
  EXPECT_THAT(complaint("n=1,c=4:6,h=4,w=4,k=4,r=1,s=1,groups=2"),
              HasSubstr("c=5: 2 groups do not divide"));
  EXPECT_THAT(complaint("m=1,n=1,k=1", {parse_sweep("c=1,2")}), HasSubstr("has a field 'c'"));
  EXPECT_THAT(complaint("m=1,2,n=1,k=1", {parse_sweep("m=1,2")}), HasSubstr("m is swept twice"));
  EXPECT_THAT(complaint("m=1,n=1,k=1", {parse_sweep("fill=zeros,pink")}), HasSubstr("'pink'"));
}

TEST(Sweeps, PinnedThreadsAndFillsAreWhatACaseUses) {
  const auto run =
      measure(*open_device(find_device("cpu"), {.threads = 2}),
              on_cpu({.shapes = {"m=8,n=8,k=8,threads=1,3,fill=zeros", "m=8,n=8,k=8"}}),
              {.max_time_s = 0.001});
  EXPECT_THAT(
      names_of(run.results,
               [](const auto& result) { return std::to_string(result->threads) + result->fill; }),
      ElementsAre("1zeros", "3zeros", "2uniform"));
}

TEST(Sweeps, OpenAsALineForEachOtherValue) {
  auto run = made_up_run({.shapes = {"m=1000,n=1000,k=1:64:x4,threads=1,2"}},
                         [](const Case& one) { return 1000 / one.variant.threads; });
  run.set_result(0, {.verdict = {Status::skipped, "too big"}});
  const Contents contents = contents_of(run);
  const Chart chart = contents.charts.at(contents.headline).make();
  EXPECT_EQ(chart.title, "Rate over k");
  EXPECT_THAT(chart.series, ElementsAre("1 thread", "2 threads"));
  EXPECT_TRUE(chart.log_x);
  EXPECT_EQ(chart.lines[0].points.size(), 3);
  EXPECT_EQ(chart.lines[1].points.back().x, 64);
  EXPECT_EQ(chart.lines[1].points.back().y, 256);
  EXPECT_EQ(chart.marks.at(0).text, "1 thread skipped");
}

TEST(SavedPresets, GiveTheSameCasesAgainAndStillFollowTheBatch) {
  const auto line = [](const Case& one) {
    return fmt::format("{} {} {} {} {} {}", one.key(), one.name, one.count, one.fill,
                       one.origin.network ? one.origin.network->name : "", one.origin.swept.size());
  };
  const auto saved = [](const Selection& selection) {
    return parse_preset("mine", format_preset(preset_of_cases("mine", on_cpu(selection),
                                                              selection.picks_implementations())));
  };
  for (const Selection& selection : std::vector<Selection>{
           {.presets = {{"mxnet-int8"}, {"tf-fused-conv"}, {"pytorch-qpool"}}},
           {.presets = {{"resnet18"}, {"bert-base"}}, .batches = {2, 4}, .training = true},
           {.presets = {{"mxnet-int8"}}, .filter = "n=32.*simd"},
           {.shapes = {"m=1:3,n=2,k=2,threads=1,2", "ic8ih9oc8kh3"}}}) {
    EXPECT_EQ(names_of(cases_in(saved(selection)), line), names_of(on_cpu(selection), line));
  }
  EXPECT_EQ(counted_shapes(
                cases_in(saved({.presets = {{"bert-base"}}, .batches = {4}}), {.batches = {6}})),
            counted_shapes(on_cpu({.presets = {{"bert-base"}}, .batches = {6}})));
}

TEST(NetworkPresets, HaveTheirPublishedMultiplyAdds) {
  std::map<std::string, double> billions;
  for (const Preset& preset : builtin_presets()) {
    if (!preset.layers[0].origin.network) {
      continue;
    }
    for (const Case& one :
         on_cpu({.presets = {{preset.name}}, .choices = {.dtypes = {"f32"}}, .batches = {1}})) {
      if (one.origin.network && !one.problem.op->is_light && one.problem.op->has_gradients()) {
        billions[one.origin.network->name] +=
            static_cast<double>(one.count) * one.problem.flops() / 2e9;
      }
    }
  }
  // torchvision's figures; VGG-A is its vgg11.
  for (const auto& [name, want] : {std::pair{"resnet18", 1.814},
                                   {"resnet50", 4.089},
                                   {"inception-v3", 5.713},
                                   {"mobilenet-v2", 0.301},
                                   {"vgg16", 15.470},
                                   {"AlexNet", 0.714},
                                   {"VGG-A", 7.609}}) {
    EXPECT_NEAR(billions[name], want, 0.001) << name;
  }
  EXPECT_NEAR(billions["bert-base"],
              (12 * (12 * 768.0 * 768 * 128 + 2 * 768 * 128 * 128) + 768 * 768) / 1e9, 1e-9);
  EXPECT_EQ(on_cpu({.presets = {{"deepbench"}}}).size(), 217);
  EXPECT_EQ(on_cpu({.presets = {{"deepbench"}}, .choices = {.tags = {"inference_device"}}}).size(),
            16);
}

}  // namespace
}  // namespace opscope::test
