#include <numeric>
#include <set>

#include "engine/catalog/builtin_presets.h"
#include "engine/check/inputs.h"
#include "engine/import/preset.h"
#include "engine/model/operator.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"

namespace opscope::test {
namespace {

std::vector<Case> select(const Selection& selection) {
  return select_cases(selection, find_device("cpu"));
}

template <class Get>
auto distinct(const std::vector<Case>& cases, Get get) {
  std::set<std::decay_t<std::invoke_result_t<Get, const Case&>>> values;
  for (const Case& one : cases) {
    values.insert(std::invoke(get, one));
  }
  return values;
}

TEST(Presets, AllExpandAndNameAKnownFill) {
  for (const Preset& preset : builtin_presets()) {
    const std::vector<Case> cases = select({.presets = {{preset.name}}});
    EXPECT_GE(cases.size(), preset.layers.size()) << preset.name;
    EXPECT_NO_THROW(find_fill(fill_name(cases.front(), {}))) << preset.name;
  }
}

TEST(Presets, QuickComesFirstWithADozenLayers) {
  EXPECT_EQ(builtin_presets().front().name, "quick");
  EXPECT_EQ(select({.presets = {{"quick"}}}).size(), 12);
}

TEST(Presets, MxnetPairsEighteenShapesInTheirBestLayouts) {
  const std::vector<Case> cases =
      select({.presets = {{"mxnet-int8"}}, .choices = {.impls = {"onednn"}}});
  EXPECT_EQ(cases.size(), 36);
  EXPECT_EQ(distinct(cases, [](const Case& c) { return c.problem.shape.key(); }).size(), 18);
  EXPECT_THAT(distinct(cases, [](const Case& c) { return c.problem.types.input; }),
              ElementsAre(Dtype::f32, Dtype::s8));
  EXPECT_THAT(distinct(cases, [](const Case& c) { return c.problem.layout; }),
              ElementsAre(Layout::native));
  EXPECT_THAT(distinct(cases, &Case::fill), ElementsAre("mxnet-normal"));
}

TEST(Presets, TensorFlowLists128ProblemsFusedAndUnfused) {
  const std::vector<Case> cases = select({.presets = {{"tf-fused-conv"}}});
  EXPECT_EQ(cases.size(), 2 * 128);
  EXPECT_EQ(distinct(cases, &Case::name).size(), 64);
  EXPECT_THAT(distinct(cases, &Case::impl), ElementsAre("onednn", "onednn-unfused"));
  // The fourteen 1x1 layers are the same VALID and SAME.
  EXPECT_EQ(distinct(cases, &Case::key).size(), 4 * (64 - 14));
}

TEST(Presets, PyTorchHas121ProblemsThatTagsOpsAndDtypesPickAmong) {
  const auto count = [](const Choices& choices) {
    return select({.presets = {{"pytorch-qpool"}}, .choices = choices}).size();
  };
  EXPECT_EQ(count({}), 121);
  EXPECT_EQ(count({.tags = {"short"}}), 9);
  EXPECT_EQ(count({.tags = {"LONG"}}), 112);
  EXPECT_EQ(count({.ops = {"max_pool"}}), 19);
  EXPECT_EQ(count({.dtypes = {"s32"}}), 3);
  EXPECT_THAT(refusal([&] { count({.tags = {"medium"}}); }), HasSubstr("short, long"));
}

TEST(Presets, Caffe2HasFortyConfigurationsBothWaysAndFiveBaselines) {
  EXPECT_EQ(select({.presets = {{"caffe2-rowwise"}},
                    .shapes = {"ic8ih8oc8kh3"},
                    .choices = {.layouts = {"nchw", "nhwc"}},
                    .batches = {2, 3}})
                .size(),
            85 + 2 * 2);
}

TEST(Presets, NervanasShiftsAreThoseOfItsBenchmark) {
  std::vector<std::int64_t> word_lengths;
  for (const Case& one : select({.presets = {{"nervana-int16"}}, .choices = {.dtypes = {"s16"}}})) {
    word_lengths.push_back(one.problem.shape.at("shift") + 15);
  }
  EXPECT_THAT(word_lengths,
              ElementsAre(38, 42, 49, 42, 42, 47, 43, 42, 45, 42, 41, 42, 41, 40, 42));
}

TEST(Selection, ListsReplaceAPresetsDefaults) {
  const std::vector<Case> cases =
      select({.presets = {{"QUICK"}},
              .choices = {{"conv_bwd_data", "conv_bwd_weights"}, {"F32"}, {"nchw", "nhwc"}},
              .batches = {1, 16}});
  EXPECT_EQ(cases.size(), 12 * 2 * 2 * 2);
  EXPECT_EQ(distinct(cases, &Case::name).size(), 24);
  EXPECT_THAT(distinct(cases, [](const Case& c) { return c.problem.shape.at("n"); }),
              ElementsAre(1, 16));
}

TEST(Selection, LayersThatABatchMakesIdenticalAreListedOnce) {
  EXPECT_EQ(
      select({.presets = {{"mxnet-int8"}}, .choices = {{"conv_fwd"}, {"f32"}}, .batches = {2}})
          .size(),
      6);
}

TEST(Selection, TheFilterMatchesNamesOrKeys) {
  EXPECT_EQ(select({.presets = {{"quick"}}, .filter = "^conv5"}).size(), 2);
  EXPECT_EQ(select({.presets = {{"quick"}}, .filter = "stride_h=2"}).size(), 2);
}

TEST(Selection, AKeyMeansItsOneCase) {
  for (const Case& one : select({.presets = {{"tf-fused-conv"}}, .filter = "1x7"})) {
    EXPECT_THAT(distinct(select({.shapes = {one.key()}}), &Case::key), ElementsAre(one.key()));
  }
}

TEST(Selection, MistakesAreNamed) {
  std::vector<std::int64_t> batches(9000);
  std::iota(batches.begin(), batches.end(), 1);
  const std::vector<PresetChoice> quick{{"quick"}};
  const std::vector<std::pair<Selection, std::string>> selections{
      {{}, "nothing is selected"},
      {{.presets = {{"slow"}}}, "unknown preset 'slow'; choose from quick, "},
      {{.presets = quick, .choices = {.ops = {"conv"}}}, "unknown op 'conv'"},
      {{.presets = quick, .choices = {.layouts = {"chwn"}}}, "unknown layout 'chwn'"},
      {{.presets = quick, .choices = {.impls = {"cudnn"}}}, "unknown cpu implementation 'cudnn'"},
      {{.presets = quick, .choices = {.dtypes = {"u8"}}}, "none of the chosen shapes"},
      {{.presets = quick, .filter = "("}, "the filter '(' is not a regular expression"},
      {{.presets = quick, .filter = "zebra"}, "matches none of the 12 cases"},
      {{.presets = quick, .batches = batches}, "past the limit of 100000 cases"}};
  for (const auto& entry : selections) {
    EXPECT_THAT(refusal([&] { select(entry.first); }), HasSubstr(entry.second));
  }
}

}  // namespace
}  // namespace opscope::test
