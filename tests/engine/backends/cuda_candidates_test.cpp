#include <fmt/format.h>

#include <set>

#include "engine/check/inputs.h"
#include "engine/measure/paired_runner.h"
#include "engine/model/operator.h"
#include "engine/model/pairing.h"
#include "engine/statistics/paired_estimate.h"
#include "tests/emulation/emulated_gpu.h"
#include "tests/support/expect.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/support.h"

// Which of our CUDA kernels are on offer, and what happens when one fails.
namespace opscope::test {
namespace {

using testing::Contains;
using testing::StartsWith;

class CudaCandidates : public testing::Test {
 protected:
  std::vector<std::string> names(const std::string& key) {
    return device.algorithms(make_case(key).problem, "cuda");
  }

  Result measured(const std::string& key, const RunObserver& observer = {}) {
    Case one = make_case(key);
    one.impl = "cuda";
    return *measure(device, {one}, {.max_time_s = 0.01}, observer).results[0];
  }

  std::vector<Case> main_job() {
    std::vector<Case> cases = select_cases({.presets = {{"mxnet-int8"},
                                                        {"caffe2-rowwise"},
                                                        {"nervana-int16"},
                                                        {"tf-fused-conv"},
                                                        {"pytorch-qpool"}}},
                                           device.info());
    std::ranges::move(
        select_cases({.presets = {{"llama3-8b"}}, .model = {.weights = {"bf16", "q4_0"}}},
                     device.info()),
        std::back_inserter(cases));
    std::erase_if(cases, [&](const Case& one) {
      return !device.info().implementation("cuda").covers(one.problem);
    });
    return cases;
  }

  std::shared_ptr<EmulatedGpu> gpu = std::make_shared<EmulatedGpu>();
  GpuDevice device = emulated_device(gpu);
};

constexpr const char* small_conv = "conv_fwd:dtype=s8,n=1,c=16,h=3,w=3,k=8,r=1,s=1";
constexpr const char* small_linear = "linear:m=2,n=5,k=64,weights=q4_0,dtype=f16";

TEST_F(CudaCandidates, ThePlainKernelTakesWhatTensorCoresCannot) {
  const std::string layer = "conv_fwd:dtype=s16,n=2,h=9,w=9,k=8,r=2,s=2,";
  EXPECT_EQ(names(layer + "c=8192").size(), 5);
  EXPECT_THAT(names(layer + "c=8200"), ElementsAre("plain:dp2a"));
  EXPECT_THAT(names(layer + "c=8,upscale_w=2"), ElementsAre("plain:dp2a"));
  EXPECT_THAT(names("conv_fwd:dtype=s8,n=1,c=16,h=40000,w=40000,k=1,r=1,s=1"),
              ElementsAre("plain:dp4a"));
  EXPECT_THAT(texts_of(measured(layer + "c=2,upscale_w=2").warnings),
              Contains(StartsWith("plain kernel")));
  EXPECT_THAT(texts_of(measured(small_conv).warnings),
              testing::Not(Contains(StartsWith("plain kernel"))));
  device = emulated_device(gpu, {.workspace_limit = 0});
  EXPECT_THAT(names(layer + "c=3"), ElementsAre("plain:dp2a"));
}

TEST_F(CudaCandidates, ATuringCardGetsWhatFitsItsMemoryAndItsTensorCores) {
  gpu->capability = 75;
  EXPECT_THAT(names(small_conv), ElementsAre("mma:64x64", "mma:96x64", "plain:dp4a"));
  EXPECT_THAT(names(small_linear), Contains("mma-strips:8x16"));
  EXPECT_THAT(names("linear:m=2,n=5,k=64,weights=q4_0,dtype=f32"), ElementsAre("plain"));
}

TEST_F(CudaCandidates, TheWeightGradientSplitsALongSum) {
  const std::string layer = "conv_bwd_weights:dtype=s16,c=8,h=1,w=1,k=8,r=1,s=1,";
  constexpr std::int64_t one_split = 512;
  device = emulated_device(gpu, {.workspace_limit = one_split});
  EXPECT_THAT(names(layer + "n=32768"), Contains("mma:64x64"));
  EXPECT_THAT(names(layer + "n=32769"), ElementsAre("plain:dp2a"));
  device = emulated_device(gpu, {.workspace_limit = 2 * one_split});
  EXPECT_THAT(names(layer + "n=32769"), Contains("mma:64x64:split2"));
}

TEST_F(CudaCandidates, EachCanBeAskedForByItsName) {
  const Problem problem = make_case(small_linear).problem;
  for (const std::string& name : names(small_linear)) {
    const std::unique_ptr<Kernel> kernel = device.plan_algorithm(problem, "cuda", name);
    EXPECT_EQ(kernel->algorithm().name, name);
    EXPECT_EQ(kernel->candidates(), 1);
    EXPECT_FALSE(kernel->add_reserves()) << name;
  }
  EXPECT_THAT(refusal<Unsupported>([&] { device.plan_algorithm(problem, "cuda", "mma"); }),
              HasSubstr("no algorithm"));
}

TEST_F(CudaCandidates, WrongTensorCoresCostAWarningAndNotTheResult) {
  gpu->spoils_products = true;
  for (const char* key : {small_conv, small_linear}) {
    const Result result = measured(key);
    EXPECT_EQ(result.verdict.status, Status::ok);
    EXPECT_THAT(result.algorithm, StartsWith("plain"));
    EXPECT_THAT(texts_of(result.warnings),
                Contains(testing::ContainsRegex("preferred mma.* failed the check")));
  }
}

TEST_F(CudaCandidates, SoDoThoseThatGoWrongOnlyAfterTheFirstCheck) {
  const Result result =
      measured(small_conv, {[&](std::size_t, const Result&) { gpu->spoils_products = true; }});
  EXPECT_EQ(result.verdict.status, Status::ok);
  EXPECT_FALSE(result.provisional);
  EXPECT_EQ(result.algorithm, "plain:dp4a");
  EXPECT_THAT(texts_of(result.warnings), Contains(HasSubstr("not after the last round")));
}

TEST_F(CudaCandidates, ASideOfAnAbThatGoesWrongLateIsComparedOnItsReserve) {
  Case one = make_case(small_conv);
  one.impl = "cuda";
  const Side side{.settings = {.max_time_s = 0.01}, .cases = {one}};
  const PairedPlan plan{{side, side}};
  const Sides<std::shared_ptr<EmulatedGpu>> gpus{gpu, std::make_shared<EmulatedGpu>()};
  const auto open = [&](const Side& own) {
    return std::make_unique<GpuDevice>(emulated_device(gpus.at(&own - plan.sides.data())));
  };
  Sides<Result> results;
  const auto keep = [&](std::size_t own, std::size_t, const Result& result) {
    results.at(own) = result;
    gpu->spoils_products = true;
  };
  EXPECT_TRUE(measure_paired(open, plan, {keep}, {}));
  EXPECT_EQ(results[0].algorithm, "plain:dp4a");
  EXPECT_THAT(texts_of(results[0].warnings), Contains(HasSubstr("not after the last round")));
  EXPECT_THAT(texts_of(results[0].warnings),
              testing::Not(Contains(StartsWith("several algorithms"))));
  EXPECT_THAT(results[1].algorithm, StartsWith("mma"));
  EXPECT_FALSE(results[0].provisional || results[1].provisional);
  EXPECT_EQ(turn_ratios(results[0], results[1]).size(), least_pairs);
  EXPECT_EQ(results[1].rounds.size(), least_pairs);
}

TEST_F(CudaCandidates, EveryIntegerLayerOfTheMainJobHasTensorCoresOnAnH100) {
  gpu->multiprocessors = 132;
  int layers = 0;
  for (const Case& one : main_job()) {
    if (one.problem.op->family == "convolution" || one.problem.has_block_weights()) {
      const std::vector<std::string> offered = device.algorithms(one.problem, "cuda");
      ASSERT_GE(offered.size(), 3) << one.key();
      EXPECT_THAT(offered.front(), testing::ContainsRegex("^(wg)?mma"));
      EXPECT_THAT(offered.back(), StartsWith("plain"));
      EXPECT_EQ(std::set(offered.begin(), offered.end()).size(), offered.size()) << one.key();
      ++layers;
    }
  }
  EXPECT_GE(layers, 15 + 18 + 8);
}

/// With its windows, strides, types and layout as they are, and with its alignment.
Problem at_a_small_size(Problem problem) {
  Fields fields = parse_key_fields(problem.shape.key());
  const auto divide = [&](const std::string& name, std::int64_t by, std::int64_t least) {
    if (fields.contains(name)) {
      const std::int64_t size = problem.shape.at(name);
      fields[name] = std::to_string(std::max(size / by, std::min(size, least)));
    }
  };
  const bool is_linear = problem.op->name == "linear";
  const std::int64_t window = problem.shape.find("r").value_or(1);
  for (const char* name : {"h", "w", "out_h", "out_w"}) {
    divide(name, problem.op->family == "pooling" ? 7 : 99, window + 1);
  }
  divide("n", 1 << 20, is_linear ? 48 : 2);
  divide("k", 1 << 20, is_linear ? 128 : 16);
  divide("c", 1 << 20, 16);
  divide("m", 1 << 20, 40);
  divide("rows", 1 << 20, 3);
  for (const char* name : {"heads", "kv_heads", "len", "q_len", "kv_len"}) {
    divide(name, 8, 1);
  }
  problem.shape = problem.op->make_shape(std::move(fields), problem.types.input);
  return problem;
}

TEST_F(CudaCandidates, AllPassOnTheMainJobAtSmallSizes) {
  gpu->multiprocessors = 4;
  std::set<std::string> seen;
  std::set<std::string_view> ops;
  for (const Case& one : main_job()) {
    if (const Problem problem = at_a_small_size(one.problem); seen.insert(problem.key()).second) {
      const Fill& fill = one.fill.empty() ? default_fill() : find_fill(one.fill);
      EXPECT_THAT(faults_of_candidates(device, "cuda", problem, make_inputs(problem, fill, 1)),
                  testing::Each(testing::Pair(testing::_, "")))
          << problem.key();
      ops.insert(problem.op->name);
    }
  }
  EXPECT_EQ(ops.size(), 16);
}

}  // namespace
}  // namespace opscope::test
