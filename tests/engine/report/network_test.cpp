#include "engine/analysis/network.h"
#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/import/shape_file.h"
#include "engine/model/operator.h"
#include "engine/report/records.h"
#include "engine/report/run_report.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

Selection small_network(Selection selection) {
  const char* const table =
      "name,op,count,n,c,h,w,k,r,s,m\nconv,conv_fwd,3,1,4,8,8,4,3,3,\npool,max_pool,1,1,4,8,8,,2,2,"
      "\nfc,matmul,1,10,,,,64,,,1\n";
  selection.presets = {{"net", {}, std::make_shared<const Preset>(read_shape_text(table, "net"))}};
  selection.choices.dtypes = {"f32"};
  return selection;
}

float time_by_op(const Case& one) {
  const std::map<std::string_view, float> us{
      {"conv_fwd", 10}, {"conv_bwd_data", 20},  {"conv_bwd_weights", 30}, {"max_pool", 5},
      {"matmul", 1},    {"matmul_bwd_data", 2}, {"matmul_bwd_weights", 2}};
  return us.at(one.problem.op->name) * (one.problem.layout == Layout::nchw ? 2.0F : 1.0F);
}

TEST(Networks, SumTheBestCaseOfEachLayerByItsCount) {
  const auto run = made_up_run(
      small_network({.choices = {.layouts = {"nchw", "nhwc"}}, .training = true}), time_by_op);
  const NetworkSum sum = sum_networks(run).at(0);
  EXPECT_EQ(sum.totals[0]->timing.median_us, 3 * 10 + 5 + 1);
  EXPECT_EQ(sum.totals[1]->timing.median_us, 3 * 50 + 4);
  EXPECT_EQ(sum.totals[2]->timing.median_us, 190);
  EXPECT_TRUE(sum.totals[2]->complete);
  EXPECT_DOUBLE_EQ(sum.layers[0].share, 180.0 / 190);
  EXPECT_EQ(sum.layers[0].best_label, "onednn nhwc");
  EXPECT_THAT(sum.left_out, ElementsAre("gradients that opscope has no op for (pool)",
                                        HasSubstr("the optimizer")));
  EXPECT_THAT(run_report(run), HasSubstr("Sum of layers"));
}

TEST(Networks, ALayerWithoutATimeIsListedAndMarksTheSum) {
  auto run = made_up_run(small_network({.filter = "conv|pool"}), time_by_op);
  run.set_result(1, {.verdict = {Status::wrong, "off"}});
  const NetworkSum sum = sum_networks(run).at(0);
  EXPECT_FALSE(sum.totals[0]->complete);
  EXPECT_FALSE(sum.totals[1]);
  EXPECT_THAT(sum.left_out, testing::IsSupersetOf({"1 layer that the selection leaves out",
                                                   "the forward pass where it is wrong (pool)"}));
  EXPECT_THAT(run_report(run), HasSubstr("30.0 µs incomplete"));
}

TEST(Networks, AreSummedForEachBatchApartAndComeBackFromTheHistory) {
  auto run = made_up_run(small_network({.batches = {1, 8}}), time_by_op);
  EXPECT_THAT(names_of(sum_networks(run), &NetworkSum::title),
              ElementsAre("net n1 f32", "net n8 f32"));
  const TempFolder folder;
  History history(folder / "h.db", History::Access::write);
  history.import(run);
  run.info.id = 1;
  EXPECT_EQ(encode_run(history.load(1), Encoding::json), encode_run(run, Encoding::json));
  EXPECT_EQ(history.load(1).cases.back().origin.swept, run.cases.back().origin.swept);
}

Selection convolution_and_relu(Selection selection) {
  const char* const table =
      "op,count,n,c,h,w,k,r,s,rows,cols\nconv_fwd,3,1,4,8,8,4,3,3,,\nrelu,2,,,,,,,,1,144\n";
  selection.presets = {{"net", {}, std::make_shared<const Preset>(read_shape_text(table, "net"))}};
  return selection;
}

float time_by_dtype(const Case& one) {
  if (one.problem.op->is_light) {
    return one.problem.op->name == "relu" ? 1 : 10;
  }
  return one.problem.types.input == Dtype::s8 ? 100 : 1000;
}

TEST(Networks, AnS8SumHasItsFloatLayersAndMayCountQuantizing) {
  const std::vector<NetworkSum> alone = sum_networks(
      made_up_run(convolution_and_relu({.choices = {.dtypes = {"s8"}}}), time_by_dtype));
  ASSERT_EQ(alone.size(), 1);
  EXPECT_EQ(alone[0].totals[0]->timing.median_us, 302);
  EXPECT_TRUE(alone[0].totals[0]->complete);
  EXPECT_THAT(alone[0].layers[1].best_label, testing::EndsWith("in f32"));

  const auto run =
      made_up_run(convolution_and_relu({.choices = {.dtypes = {"f32", "s8"}}, .quantizes = true}),
                  time_by_dtype);
  const std::vector<NetworkSum> both = sum_networks(run);
  ASSERT_EQ(both.size(), 2);
  EXPECT_EQ(both[0].totals[0]->timing.median_us, 3002);
  EXPECT_EQ(both[1].totals[0]->timing.median_us, 332);
  EXPECT_THAT(run_report(run), HasSubstr("Covers: 3 conv_fwd, 3 quantize_int8, 2 relu."));
}

TEST(Networks, OnlyACostlyLayerThatTheSelectionLeavesOutMakesTheSumIncomplete) {
  for (const std::string op : {"conv_fwd", "relu"}) {
    const auto run = made_up_run(convolution_and_relu({.choices = {.ops = {op}}}), time_by_dtype);
    EXPECT_EQ(sum_networks(run).at(0).totals[0]->complete, op == "conv_fwd");
  }
}

}  // namespace
}  // namespace opscope::test
