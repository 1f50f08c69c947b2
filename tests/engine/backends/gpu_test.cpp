// These need a real GPU.

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/import/preset.h"
#include "engine/measure/verify.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

class RealGpu : public testing::Test {
 protected:
  void SetUp() override {
    const DeviceInfo first = list_devices().at(1);
    const DeviceInfo usual = find_device("");
    if (usual.id == "cpu") {
      ASSERT_FALSE(std::getenv("OPSCOPE_REQUIRE_GPU"))
          << "a GPU is required, and none is usable: " << first.unavailable;
      GTEST_SKIP() << "there is no GPU: " << first.unavailable;
    }
    device = open_device(usual, {});
  }

  void expect_no_failure(const Selection& selection) const {
    const auto run =
        measure(*device, select_cases(selection, device->info()), {.max_time_s = 0.01});
    std::size_t timed = 0;
    for (std::size_t i = 0; i < run.cases.size(); ++i) {
      const Verdict& verdict = run.results[i]->verdict;
      EXPECT_FALSE(is_failure(verdict.status)) << run.cases[i].key() << ": " << verdict.reason;
      timed += is_valid(verdict.status) ? 1 : 0;
    }
    EXPECT_GE(2 * timed, run.cases.size());
  }

  std::unique_ptr<Device> device;
};

TEST_F(RealGpu, PassesEveryGoldenCase) {
  for (const auto& file : golden_files("")) {
    const std::vector<Verification> rows = verify(*device, read_golden(file), {});
    EXPECT_TRUE(std::ranges::any_of(rows, [](const auto& row) {
      return is_valid(row.verdict.status);
    })) << file;
    for (const Verification& row : rows) {
      EXPECT_FALSE(is_failure(row.verdict.status))
          << row.name << ' ' << row.impl << ": " << row.verdict.reason;
    }
  }
}

TEST_F(RealGpu, OwnKernelsGiveTheReferencesBytes) {
  for (const auto pick_key : {pick_pooling, pick_rowwise, pick_plain_pass, pick_small_convolution,
                              pick_long_convolution, pick_aligned_convolution}) {
    check_property(100, [&] { assert_the_references_bytes(*device, "cuda", pick_key()); });
  }
  check_property(100, [&] { assert_the_cpus_fill(*device); });
}

TEST_F(RealGpu, TheCheckExpectsOnTheDeviceWhatItDoesOnTheHost) {
  for (const auto pick_key : {pick_small_convolution, pick_long_convolution, pick_float_convolution,
                              pick_matmul, pick_pooling, pick_float_pooling}) {
    check_property(100, [&] { assert_the_hosts_expectations(*device, pick_key()); });
  }
}

TEST_F(RealGpu, MatmulsAndFloatPoolingsPassOnOddShapes) {
  check_property(100, [&] { assert_valid_or_unsupported(*device, "cublas", pick_matmul()); });
  expect_no_failure({.shapes = {"matmul:m=8,n=12,k=16,dtype=s8,impl=cublas"}});
  check_property(100, [&] { assert_valid_or_unsupported(*device, "cudnn", pick_float_pooling()); });
}

TEST_F(RealGpu, EveryCudnnEngineIsRightWhereSomeMisreadOrMisstate) {
  for (const std::string key :
       {"conv_fwd:n=3,c=5,h=9,w=7,k=11,r=3,s=3,dtype=s8,layout=nhwc",
        "conv_fwd:n=3,c=5,h=9,w=7,k=11,r=3,s=3,dtype=s8,layout=nchw",
        "conv_bwd_weights:n=1,c=384,h=13,w=13,k=256,r=3,s=3,pad_h=1,pad_w=1"}) {
    expect_no_failure(
        {.shapes = mapped<std::string>(
             device->algorithms(make_case(key).problem, "cudnn"), [&](const std::string& name) {
               return fmt::format("{},impl=cudnn,algorithm={}", key, name);
             })});
  }
}

TEST_F(RealGpu, OwnKernelsReachPast2To31ElementsAndBatch65535) {
  expect_no_failure({.shapes = {"max_pool:n=70000,c=32,h=32,w=32,r=1,s=1,layout=nhwc,impl=cuda",
                                "conv_fwd:n=70000,c=16,h=4,w=4,k=16,r=3,s=3,dtype=s8,impl=cuda"}});
}

TEST_F(RealGpu, TheStreamCanBeHeldForCudnnAndForOurKernels) {
  const Selection selection{.shapes = {"ic64ih14oc64kh3", "sub_scale_sum:rows=8,cols=64"}};
  const auto run = measure(*device, select_cases(selection, device->info()), {.max_time_s = 0.05});
  for (const std::optional<Result>& result : run.results) {
    ASSERT_TRUE(result->timing) << result->verdict.reason;
    EXPECT_THAT(texts_of(result->warnings),
                testing::Not(testing::Contains(HasSubstr("launch gaps"))));
  }
}

TEST_F(RealGpu, F32KeepsItsLowBitsInEveryCandidateThatIsNotATransform) {
  const Problem problem = make_case("n=8,c=64,h=16,w=16,k=64,r=1,s=1,layout=nhwc").problem;
  Tensors inputs = make_inputs(problem, find_fill("zeros"), 1);
  std::ranges::fill(inputs[0].as<float>(), 1 + 0x1p-12F);
  for (std::int64_t k = 0; k < 64; ++k) {
    inputs[1].set(k * 65, 1);
  }
  const std::unique_ptr<Kernel> kernel = device->plan(problem, "cudnn");
  kernel->load(inputs);
  for (std::size_t i = 0; i < kernel->candidates(); ++i) {
    kernel->select(i);
    EXPECT_NEAR(launch_poisoned(*kernel, problem).outputs[0].at(99), 1 + 0x1p-12,
                kernel->algorithm().numerics.transformed ? 0x1p-16 : 0)
        << kernel->algorithm().name;
  }
}

TEST_F(RealGpu, RunsEveryOpInEveryFloatType) {
  expect_no_failure(
      {.presets = {{"quick"}},
       .choices = {find_preset("quick").possible_ops(), {"f32", "tf32", "f16", "bf16"}}});
}

TEST_F(RealGpu, RunsEveryPreset) {
  for (const Preset& preset : builtin_presets()) {
    const std::int64_t batch = preset.model || preset.name == "attention" ? 1 : 8;
    Selection selection{.presets = {{preset.name}}};
    if (preset.name != "caffe2-rowwise") {  // Its shapes have no batch.
      selection.batches = {batch};
    }
    expect_no_failure(selection);
  }
}

TEST_F(RealGpu, TransformerOpsPassOnOddShapes) {
  for (const auto pick_key :
       {pick_attention, +[] { return pick_linear(); }, pick_small_transformer_op}) {
    check_property(60, [&] { assert_every_candidate_passes(*device, "cuda", pick_key()); });
  }
  expect_no_failure(
      {.shapes = {
           "attention:heads=8,kv_heads=2,q_len=200,kv_len=300,head_dim=64,window=77,dtype=bf16",
           "linear:m=7,n=256,k=512,dtype=f8"}});
}

}  // namespace
}  // namespace opscope::test
