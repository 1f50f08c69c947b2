#include "engine/base/names.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/measure/verify.h"
#include "engine/ops/convolution/conv.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

class OneDnn : public testing::Test {
 protected:
  Result run(const std::string& key, const DeviceOptions& options = {}) {
    device.reset();
    device = open_device(info, options);
    return *measure(*device, {make_case(key)}, {options, 0.005}).results[0];
  }

  void expect_random_shapes_to_pass(Dtype dtype) {
    check_property(150, [&] {
      const Operator* op =
          dtype == Dtype::s8 ? pick_from<const Operator*>({&conv_fwd(), &conv_bias_relu()})
                             : pick_from<const Operator*>({&conv_fwd(), &conv_bwd_data(),
                                                           &conv_bwd_weights(), &conv_bias_relu()});
      const Case one{{op,
                      to_shape(pick_conv_shape(), dtype),
                      {dtype},
                      parse_layout(pick_from(layout_names()))},
                     op == &conv_bias_relu() && pick(0, 1) == 0 ? "onednn-unfused" : "onednn"};
      RC_LOG() << one.key();
      const std::unique_ptr<Kernel> kernel = device->plan(one.problem, one.impl);
      const Tensors inputs = make_inputs(one.problem, default_fill(), 1);
      kernel->load(inputs);
      kernel->time_launches(1);  // Nothing may be left over from an earlier launch.
      const Verdict verdict = check_output(one.problem, inputs, kernel->algorithm(),
                                           launch_poisoned(*kernel, one.problem).outputs[0]);
      RC_LOG() << ' ' << kernel->algorithm().name << ' ' << verdict.reason;
      RC_ASSERT(is_valid(verdict.status));
    });
  }

  DeviceInfo info = find_device("cpu");
  std::unique_ptr<Device> device = open_device(info, {});
};

TEST_F(OneDnn, PassesEveryFloatAndInt8GoldenConvolution) {
  int rows = 0;
  const std::vector<std::string> impls{"onednn", "onednn-unfused"};
  for (const char* prefix : {"conv_fwd", "conv_bwd", "conv_bias", "conv_int8"}) {
    for (const auto& file : golden_files(prefix)) {
      for (const Verification& row : verify(*device, read_golden(file), impls)) {
        const bool excused =
            row.name.starts_with("conv_int8") && row.verdict.status == Status::inexact;
        EXPECT_TRUE(row.verdict.status == Status::ok || excused)
            << row.name << ' ' << row.impl << ": " << row.verdict.reason;
        ++rows;
      }
    }
  }
  EXPECT_EQ(rows, 34);
}

TEST_F(OneDnn, AKnownLossDoesNotExcuseAWrongGoldenFile) {
  GoldenCase golden = read_golden(data_path("golden/conv_int8_full_range.json"));
  golden.outputs[0].set(100, golden.outputs[0].at(100) + 1);
  EXPECT_EQ(verify(*device, golden, std::vector<std::string>{"onednn"}).front().verdict.status,
            Status::wrong);
}

TEST_F(OneDnn, RandomF32Shapes) {
  expect_random_shapes_to_pass(Dtype::f32);
}

TEST_F(OneDnn, RandomS8Shapes) {
  expect_random_shapes_to_pass(Dtype::s8);
}

TEST_F(OneDnn, NarrowFloatsRunWhereTheCpuHasThem) {
  for (const Dtype dtype : {Dtype::bf16, Dtype::f16}) {
    const Result result =
        run("n=8,c=64,h=28,w=28,k=64,r=3,s=3,dtype=" + std::string(name_of(dtype)));
    EXPECT_EQ(result.verdict.status,
              contains(info.dtypes, dtype) ? Status::ok : Status::unsupported)
        << result.verdict.reason;
  }
}

TEST_F(OneDnn, F32KeepsItsLowBits) {
  const Problem problem = make_case("n=1,c=32,h=8,w=8,k=32,r=1,s=1").problem;
  Tensors inputs = make_inputs(problem, find_fill("zeros"), 1);
  std::ranges::fill(inputs[0].as<float>(), 1 + 0x1p-12F);
  for (std::int64_t k = 0; k < 32; ++k) {
    inputs[1].set(k * 33, 1);
  }
  const std::unique_ptr<Kernel> kernel = device->plan(problem, "onednn");
  kernel->load(inputs);
  const Tensor output = std::move(launch_poisoned(*kernel, problem).outputs[0]);
  EXPECT_EQ(std::ranges::count(output.as<float>(), 1 + 0x1p-12F), 32 * 64);
}

TEST_F(OneDnn, Int8InNchwNeverFallsToTheReferenceKernel) {
  const Result result = run("n=8,c=64,h=56,w=56,k=64,r=3,s=3,dtype=s8,layout=nchw");
  EXPECT_TRUE(is_valid(result.verdict.status)) << result.verdict.reason;
  EXPECT_THAT(result.algorithm, testing::MatchesRegex("reorder \\+ (jit|brg|gemm).* \\+ reorder"));
  EXPECT_THAT(texts_of(result.warnings),
              testing::Contains(HasSubstr("includes layout conversions")));
}

TEST_F(OneDnn, AvoidsTheStridedInt8KernelThatRaces) {
  const Result result = run("n=3,c=55,h=6,w=2,k=18,r=1,s=1,stride_h=2,stride_w=2,dtype=s8");
  EXPECT_TRUE(is_valid(result.verdict.status)) << result.verdict.reason;
  EXPECT_THAT(result.algorithm, testing::Not(HasSubstr("jit_uni_int8_1x1")));
}

TEST_F(OneDnn, UnfusedIsThreeSteps) {
  const std::string key = "conv_bias_relu:n=2,c=16,h=9,w=9,k=20,r=3,s=3,impl=onednn";
  EXPECT_EQ(std::ranges::count(run(key).algorithm, '+'), 0);
  EXPECT_EQ(std::ranges::count(run(key + "-unfused").algorithm, '+'), 2);
}

TEST_F(OneDnn, UnfusedIsRightForOneFilter) {
  const Result result = run("conv_bias_relu:n=1,c=8,h=8,w=15,k=1,r=1,s=1,impl=onednn-unfused");
  EXPECT_EQ(result.verdict.status, Status::ok) << result.verdict.reason;
}

TEST_F(OneDnn, LayoutsThatCoincideGetTheirOwnPrimitives) {
  const Selection selection{
      .shapes = {"n=1,c=1,k=1,h=15,r=3,dilation_h=2,pad_h=4,pad_end_h=0,w=3,s=3,stride_w=2"},
      .choices = {
          {"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}, {}, layout_names()}};
  for (const auto& result :
       measure(*device, select_cases(selection, info), {.max_time_s = 0.001}).results) {
    EXPECT_EQ(result->verdict.status, Status::ok) << result->verdict.reason;
  }
}

TEST_F(OneDnn, GivesItsReasonForWhatItLacks) {
  EXPECT_THAT(run("n=1,c=8,h=8,w=8,k=8,r=1,s=1,dtype=tf32").verdict.reason,
              HasSubstr("has no tf32"));
  const Result gradient = run("conv_bwd_weights:n=1,c=8,h=8,w=8,k=8,r=1,s=1,dtype=s8");
  EXPECT_EQ(gradient.verdict.status, Status::unsupported);
  EXPECT_THAT(gradient.verdict.reason, HasSubstr("no s8 conv_bwd_weights"));
}

TEST_F(OneDnn, HonoursAWorkspaceLimitOfZero) {
  const std::string key = "n=2,c=32,h=28,w=28,k=32,r=3,s=3,layout=nchw";
  EXPECT_GT(run(key).workspace_bytes, 0);
  EXPECT_EQ(run(key, {.workspace_limit = 0}).workspace_bytes, 0);
}

TEST_F(OneDnn, StoresTheThreadsThatItUsed) {
  EXPECT_EQ(run("n=2,c=8,h=8,w=8,k=8,r=1,s=1", {.threads = 3}).threads, 3);
}

}  // namespace
}  // namespace opscope::test
