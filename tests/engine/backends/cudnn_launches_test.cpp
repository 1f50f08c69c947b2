// cuDNN's plans, carried out by the stand-in for a GPU and checked.

#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/measure/verify.h"
#include "engine/ops/table.h"
#include "engine/report/run_report.h"
#include "tests/support/expect.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/on_stand_in.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using CudnnLaunches = OnStandIn;

TEST_F(CudnnLaunches, TheRequantizedPathIsCheckedLabelledAndComparedWithF32) {
  const Selection selection{
      .shapes = {"mb1ic16ih6oc16kh3"},
      .choices = {.dtypes = {"f32", "s8"}, .impls = {"cudnn"}, .out_dtypes = {"s32", "s8"}}};
  const auto run = measure(*open(), select_cases(selection, info), {.max_time_s = 0.001});
  ASSERT_EQ(run.cases.size(), 3);
  EXPECT_EQ(run.results[2]->verdict.status, Status::ok) << run.results[2]->verdict.reason;
  EXPECT_EQ(parse_key(run.cases[2].key()).problem.out_dtype(), Dtype::s8);
  EXPECT_THAT(run_report(run), HasSubstr("INT8 (s8→s8) is as fast as f32"));
}

TEST_F(CudnnLaunches, PoolingIsHeldToItsOwnRoundingRule) {
  const std::string shape = "n=2,c=3,h=20,w=20,r=2,s=2,pad_h=1,dtype=s8,layout=nchw,impl=cudnn";
  const auto run = measure(
      *open(),
      select_cases(
          {.shapes =
               {"max_pool:" + shape, "avg_pool:" + shape, "avg_pool:zero_point=3," + shape,
                "max_pool:n=1,c=1,h=5,w=5,r=2,s=2,stride_w=2,ceil_mode=1,dtype=s8,impl=cudnn"}},
          info),
      {.max_time_s = 0.001});
  EXPECT_EQ(run.results[0]->verdict.status, Status::ok) << run.results[0]->verdict.reason;
  EXPECT_EQ(run.results[1]->verdict.status, Status::inexact);
  EXPECT_THAT(run.results[1]->verdict.reason, HasSubstr("breaks ties"));
  EXPECT_THAT(run.results[2]->verdict.reason, HasSubstr("zero point"));
  EXPECT_THAT(run.results[3]->verdict.reason, HasSubstr("ceil mode"));
}

TEST_F(CudnnLaunches, AKernelLaunchesItsFirstPlanUntilAnotherIsSelected) {
  const Problem problem = make_case("conv_fwd:n=1,c=2,h=4,w=4,k=2,r=1,s=1").problem;
  const std::unique_ptr<Device> device = open();
  const std::unique_ptr<Kernel> kernel = device->plan(problem, "cudnn");
  kernel->load(make_inputs(problem, default_fill(), 1));
  const auto first_value = [&] { return launch_poisoned(*kernel, problem).outputs.at(0).at(0); };
  const double unselected = first_value();
  kernel->select(0);
  EXPECT_EQ(unselected, first_value());
}

TEST_F(CudnnLaunches, TensorsReachTheirPlansAndComeBackInEveryLayout) {
  const std::unique_ptr<Device> device = open();
  for (const char* prefix : {"conv_fwd", "conv_bwd", "conv_bias", "conv_int8"}) {
    int rows = 0;
    for (const auto& file : golden_files(prefix)) {
      for (const Verification& row :
           verify(*device, read_golden(file), std::vector<std::string>{"cudnn"})) {
        EXPECT_EQ(row.verdict.status, Status::ok)
            << row.name << ' ' << row.impl << ": " << row.verdict.reason;
        ++rows;
      }
    }
    EXPECT_GE(rows, 4) << prefix;
  }
}

TEST_F(CudnnLaunches, TheRunnerUsesDeviceMemoryAndNoProbe) {
  const std::unique_ptr<Device> device = open();
  const auto run = measure(*device,
                           select_cases({.shapes = {"ic8ih6oc8kh3", "mb1024ic256ih56oc8kh1"},
                                         .choices = {.dtypes = {"f16"}, .layouts = {"nchw"}}},
                                        info),
                           {.max_time_s = 0.01});
  EXPECT_EQ(run.results[0]->verdict.status, Status::ok) << run.results[0]->verdict.reason;
  EXPECT_FALSE(run.results[0]->timing->paced);
  EXPECT_THAT(run.results[1]->verdict.reason, HasSubstr("device memory"));
}

}  // namespace
}  // namespace opscope::test
