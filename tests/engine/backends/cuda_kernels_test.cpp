#include <fmt/format.h>

#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/measure/verify.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/convolution/conv_fields.h"
#include "kernels/cuda/convolution/data_gradient_plan.h"
#include "kernels/cuda/harness/eviction.h"
#include "kernels/cuda/harness/hold.h"
#include "kernels/fixed_point.h"
#include "kernels/transformer_shapes.h"
#include "tests/emulation/emulated_gpu.h"
#include "tests/emulation/fibers.h"
#include "tests/support/expect.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

// Our CUDA kernels and their launch geometry, emulated on the CPU in both thread orders.
namespace opscope::test {
namespace {

using testing::_;
using testing::Each;
using testing::Pair;

/// Of 8-bit planes that fill several tiles, with small windows and others.
std::string pick_plane_pooling() {
  const auto op = pick_from<std::string>({"max_pool", "avg_pool", "adaptive_avg_pool"});
  std::string key = fmt::format("{}:n=1,c={},dtype={},layout=nchw,zero_point={}", op, pick(1, 12),
                                pick_from<std::string>({"u8", "s8"}), pick(0, 127));
  const auto side = pick_from<std::int64_t>({2, 3, 4, 17});
  for (const auto& [axis, size] : {std::pair{'h', 'r'}, {'w', 's'}}) {
    const std::int64_t window = pick(1, side);
    const std::int64_t in = pick(window, 90);
    key += fmt::format(",{}={}", axis, in);
    key += op == "adaptive_avg_pool" ? fmt::format(",out_{}={}", axis, in / window + pick(0, 1))
                                     : fmt::format(",{1}={2},stride_{0}={3},pad_{0}={4}", axis,
                                                   size, window, pick(1, 5), pick(0, window / 2));
  }
  return op == "adaptive_avg_pool"
             ? key
             : key + fmt::format(",ceil_mode={},count_include_pad={}", pick(0, 1), pick(0, 1));
}

std::string pick_halving() {
  const std::int64_t window = pick(2, 3);
  return fmt::format(
      "{}:n=1,c={},h={},w={},r={},s={},stride_h={},stride_w=2,pad_h={},pad_w={},ceil_mode={},"
      "count_include_pad={},dtype={},zero_point={},layout=nchw",
      pick_from<std::string>({"max_pool", "avg_pool"}), pick(1, 9), pick(3, 40), 8 * pick(1, 9),
      pick(2, window), window, pick(1, 3), pick(0, 1), pick(0, window - 2), pick(0, 1), pick(0, 1),
      pick_from<std::string>({"u8", "s8"}), pick(0, 127));
}

std::string pick_enlargement() {
  const std::int64_t h = pick(1, 9);
  const std::int64_t w = 4 * pick(1, 8);
  return fmt::format("adaptive_avg_pool:n=2,c={},h={},w={},out_h={},out_w={},layout={}",
                     pick_from<int>({1, 3, 16}), h, w, h * pick(1, 8), w * pick(1, 4),
                     pick_from<std::string>({"nchw", "nhwc"}));
}

std::string pick_strided_data_gradient() {
  const std::int64_t groups = pick(1, 2);
  ConvShape shape{pick(1, 3), groups * pick_from<std::int64_t>({1, 3, 8, 20, 64}),
                  groups * pick_from<std::int64_t>({1, 5, 8, 40}), groups, pick(0, 3) == 0};
  for (ConvAxis& axis : std::span(shape.axes).subspan(shape.is_3d ? 0 : 1)) {
    axis = {pick(1, shape.is_3d ? 5 : 14),
            pick(1, shape.is_3d ? 2 : 4),
            pick(1, 4),
            pick(1, 3),
            pick(0, 5),
            pick(0, 2)};
    axis.pad_end += std::max<std::int64_t>(axis.span() - axis.padded(), 0);
  }
  return fmt::format("conv_bwd_data:{},dtype=s16,layout={}", to_shape(shape, Dtype::s16).key(),
                     pick_from<std::string>({"nchw", "nhwc"}));
}

/// Of the multiply-adds in a data gradient's tiles, on a GPU of 132 multiprocessors.
double useful_share(const std::string& layer) {
  const Problem problem = make_case("conv_bwd_data:dtype=s16," + layer).problem;
  const ConvShape shape = as_convolution(problem).shape;
  return problem.op->flops(problem) / 2 /
         cuda::plan_data_gradient(shape, 132).multiply_adds(shape.groups);
}

TEST(CudaDataGradientPlan, AWideLayerMultipliesNoZerosOfItsStride) {
  const std::string layer = "n=128,c=256,h=56,w=56,k=512,stride_h=2,stride_w=2,";
  EXPECT_DOUBLE_EQ(useful_share(layer + "r=3,s=3,pad_h=1,pad_w=1"), 1);
  EXPECT_DOUBLE_EQ(useful_share(layer + "r=1,s=1"), 1);
}

TEST(CudaDataGradientPlan, AFirstLayerFillsItsTiles) {
  const std::string images = "n=128,c=3,h=224,w=224,k=64,";
  const double alexnet = useful_share(images + "r=11,s=11,stride_h=4,stride_w=4,pad_h=2,pad_w=2");
  const double vgg = useful_share(images + "r=3,s=3,pad_h=1,pad_w=1");
  const double resnet = useful_share(images + "r=7,s=7,stride_h=2,stride_w=2,pad_h=3,pad_w=3");
  const double nervana = useful_share("n=128,c=3,h=128,w=128,k=96,r=11,s=11");
  EXPECT_GT(alexnet, 0.58);
  EXPECT_GT(vgg, 0.18);
  EXPECT_GT(resnet, 0.35);
  EXPECT_GT(nervana, 0.39);
}

class EmulatedCuda : public testing::TestWithParam<emulation::Order> {
 protected:
  void expect_reference(int trials, std::string (*pick_key)()) {
    check_property(trials, [&] {
      gpu->multiprocessors = pick_from<int>({1, 1, 5, 132});
      gpu->capability = pick_from<int>({75, 80});
      assert_the_references_bytes(device, "cuda", pick_key());
    });
  }

  /// Checks every candidate for a case, and returns their names.
  std::vector<std::string> passing(const std::string& key) {
    const Problem problem = make_case(key).problem;
    const Tensors inputs = make_inputs(problem, default_fill(), 1);
    EXPECT_THAT(faults_of_candidates(device, "cuda", problem, inputs), Each(Pair(_, ""))) << key;
    return device.algorithms(problem, "cuda");
  }

  void expect_ok(const std::string& key, const std::string& algorithm) {
    EXPECT_THAT(passing(key), testing::Contains(algorithm)) << key;
  }

  emulation::ScopedOrder order{GetParam()};
  std::shared_ptr<EmulatedGpu> gpu = std::make_shared<EmulatedGpu>();
  GpuDevice device = emulated_device(gpu);
};

INSTANTIATE_TEST_SUITE_P(, EmulatedCuda,
                         testing::Values(emulation::Order::forward, emulation::Order::reverse),
                         [](const auto& order) {
                           return order.index == 0 ? "Forward" : "Reverse";
                         });

TEST_P(EmulatedCuda, PassesEveryGoldenCaseThatItTakes) {
  int passed = 0;
  for (const auto& file : golden_files("")) {
    const Verification row = verify(device, read_golden(file), {}).at(0);
    EXPECT_FALSE(is_failure(row.verdict.status)) << row.name << ": " << row.verdict.reason;
    passed += row.verdict.status == Status::ok ? 1 : 0;
  }
  EXPECT_EQ(passed, 131 - 26);  // The rest are float convolutions and a linear's gradients.
}

TEST_P(EmulatedCuda, Pooling) {
  expect_reference(150, pick_pooling);
}

TEST_P(EmulatedCuda, PoolingByEachMethod) {
  const std::string halving = "max_pool:n=3,c=5,h=50,r=3,s=3,stride_h=2,stride_w=2,layout=nchw,";
  expect_ok(halving + "w=112", "halved");
  EXPECT_THAT(passing(halving + "w=131"), ElementsAre("direct"));  // It has no whole words.
  expect_ok(halving + "w=132", "separable");
  expect_ok(halving + "w=131,dtype=s32", "separable");
  expect_ok("adaptive_avg_pool:n=2,c=3,h=5,w=8,out_h=20,out_w=32,layout=nchw", "repeated");
  expect_ok("adaptive_avg_pool:n=1,c=3,h=150,w=136,out_h=1,out_w=1,layout=nchw", "global");
  expect_ok("adaptive_avg_pool:n=1,c=3,h=150,w=131,out_h=1,out_w=1,layout=nchw", "direct");
  expect_ok("avg_pool:n=1,c=32,h=9,w=9,r=3,s=3,layout=nhwc", "direct");
  expect_ok("max_pool:n=2,c=16,h=30,w=30,r=29,s=28,dtype=s8,layout=nhwc", "direct");
}

TEST_P(EmulatedCuda, PoolingOfPlanes) {
  expect_reference(80, pick_plane_pooling);
}

TEST_P(EmulatedCuda, HalvingAndEnlarging) {
  expect_reference(60, pick_halving);
  expect_reference(30, pick_enlargement);
}

TEST_P(EmulatedCuda, PoolingAtTheLimitsOfItsTiles) {
  for (const auto& [within, past] :
       std::vector<std::array<std::string, 2>>{{"h=3,w=8192,r=2,s=2", "h=3,w=8193,r=2,s=2"},
                                               {"h=260,w=5,r=256,s=2", "h=260,w=5,r=257,s=2"}}) {
    expect_ok("avg_pool:n=1,c=4,zero_point=7,layout=nchw," + within, "separable");
    EXPECT_THAT(passing("avg_pool:n=1,c=4,zero_point=7,layout=nchw," + past),
                ElementsAre("direct"));
  }
  // Its windows are found in 64 bits.
  expect_ok("adaptive_avg_pool:n=1,c=1,h=50000,w=4,out_h=49999,out_w=1,layout=nchw", "direct");
}

TEST_P(EmulatedCuda, Rowwise) {
  expect_reference(100, pick_rowwise);
}

TEST_P(EmulatedCuda, PlainPasses) {
  expect_reference(40, pick_plain_pass);
}

TEST_P(EmulatedCuda, Fill) {
  check_property(150, [&] { assert_the_cpus_fill(device); });
}

TEST_P(EmulatedCuda, SmallOddConvolutions) {
  expect_reference(40, pick_small_convolution);
}

TEST_P(EmulatedCuda, ConvolutionsOfSeveralTiles) {
  expect_reference(12, pick_long_convolution);
}

TEST_P(EmulatedCuda, ConvolutionsInWholeVectors) {
  expect_reference(20, pick_aligned_convolution);
}

TEST_P(EmulatedCuda, EveryTileOfTheConvolutions) {
  for (const std::string layer : {"n=17,c=48,h=5,w=4,k=136,r=3,s=2",
                                  "n=2,c=6,k=10,groups=2,h=9,w=12,r=3,s=5,stride_h=2,pad_w=2"}) {
    EXPECT_EQ(passing("conv_fwd:dtype=s8," + layer).size(), 6);
    for (const char* op : {"conv_fwd", "conv_bwd_data", "conv_bwd_weights"}) {
      EXPECT_GE(passing(op + (":dtype=s16,shift=19," + layer)).size(), 4);
    }
  }
}

TEST_P(EmulatedCuda, TheLongestSumOnTensorCoresDoesNotOverflow) {
  // Its bytes make both the low and the mixed products as large as they can be.
  constexpr std::int16_t value = -128 * 256 + 255;
  const Problem problem =
      make_case("conv_fwd:dtype=s16,shift=30,n=1,c=32768,h=1,w=1,k=1,r=1,s=1").problem;
  Tensors inputs = make_inputs(problem, default_fill(), 1);
  for (Tensor& input : inputs) {
    std::ranges::fill(input.as<std::int16_t>(), value);
  }
  const std::unique_ptr<Kernel> kernel = device.plan_algorithm(problem, "cuda", "mma:64x64");
  kernel->load(inputs);
  EXPECT_EQ(launch_poisoned(*kernel, problem).outputs[0].at(0),
            to_mantissa(std::int64_t{32768} * value * value, 30));
}

TEST_P(EmulatedCuda, StridedDataGradients) {
  expect_reference(60, pick_strided_data_gradient);
}

TEST_P(EmulatedCuda, DataGradientsByEachPlan) {
  gpu->multiprocessors = 1;
  const std::string wide = "n=4,c=64,h=11,w=10,k=64,stride_h=2,stride_w=2,";
  for (const auto& [layer, plan] : std::vector<std::array<std::string, 2>>{
           {wide + "r=3,s=3,pad_h=1,pad_w=1", ":products4"},
           {wide + "r=3,s=3,dilation_h=2,dilation_w=3", ":products2"},
           {wide + "r=1,s=1", ""},
           {"n=2,c=120,groups=2,k=100,d=5,h=6,w=7,t=3,r=2,s=1,stride_d=2,stride_h=3", ":products4"},
           {"n=1,c=3,h=1,w=9,k=8,r=1,s=3,stride_h=3,pad_h=1", ":products0"},
           {"n=2,c=3,h=31,w=30,k=16,r=7,s=7,stride_h=2,stride_w=2,pad_h=3,pad_w=3", ":phases16"},
           {"n=2,c=8,h=31,w=30,k=5,r=3,s=3,dilation_h=2", ":phases8"},
           {"n=2,c=2,groups=2,k=16,d=9,h=10,w=11,t=2,r=2,s=2,stride_d=3", ":phases24"},
           {"n=1,c=3,h=5,w=5,k=4,r=3,s=3,stride_h=2,upscale_w=2", ""}}) {
    for (const char* layout : {"nchw", "nhwc"}) {
      expect_ok(fmt::format("conv_bwd_data:{},dtype=s16,layout={}", layer, layout),
                "plain:dp2a" + plan);
    }
  }
}

TEST_P(EmulatedCuda, TheWeightGradientSplitsItsSumsWithinTheWorkspaceLimit) {
  const std::string key = "conv_bwd_weights:n=9,c=8,h=13,w=13,k=5,r=2,s=2,dtype=s16";
  expect_ok(key, "plain:dp2a:split4");
  device = emulated_device(gpu, {.workspace_limit = 0});
  expect_ok(key, "plain:dp2a");
}

TEST_P(EmulatedCuda, ABatchIsNotLimitedByTheGrid) {
  expect_ok("max_pool:n=70000,c=2,h=1,w=2,r=1,s=2,layout=nhwc", "separable");
  expect_ok("max_pool:n=70001,c=1,h=1,w=3,r=1,s=2,layout=nhwc", "direct");
  expect_ok("rowwise_decode:rows=70000,cols=1,bitwidth=8", "decode:team1");
  expect_ok("conv_fwd:n=4200,c=1,h=1,w=1,k=1,r=1,s=1,dtype=s8", "plain:dp4a");
}

TEST_P(EmulatedCuda, AHoldEndsOnItsReleaseOrItsTimeout) {
  cuda::HoldFlags released{1, 0};
  cuda::hold(gpu->queue(), &released, INT64_MAX);
  EXPECT_EQ(+released.expired, 0);
  cuda::HoldFlags forgotten{0, 0};
  cuda::hold(gpu->queue(), &forgotten, 1000);
  EXPECT_EQ(+forgotten.expired, 1);
}

TEST_P(EmulatedCuda, OnlyAStepOverTheGapCountsAsLost) {
  cuda::HoldFlags flags{};
  cuda::find_gaps(gpu->queue(), 1000, 1000, &flags);
  EXPECT_EQ(+flags.lost_ns, 0);
  cuda::find_gaps(gpu->queue(), 1000, 0, &flags);
  EXPECT_EQ(+flags.lost_ns, 1000);
}

TEST_P(EmulatedCuda, AnEvictionReadsAllOfItsBallastAndWritesNothing) {
  alignas(16) std::array<unsigned, 40'000> ballast{};
  cuda::read_through_cache(gpu->queue(), ballast.data(), sizeof(ballast));
  EXPECT_THAT(ballast, Each(0));
  ballast.back() = 7;
  cuda::read_through_cache(gpu->queue(), ballast.data(), sizeof(ballast));
  EXPECT_EQ(ballast.front(), 7);
}

TEST_P(EmulatedCuda, TransformerOps) {
  check_property(120, [&] {
    gpu->multiprocessors = pick_from<int>({1, 132});
    gpu->capability = pick_from<int>({75, 90});
    assert_every_candidate_passes(device, "cuda", pick_small_transformer_op());
  });
  expect_ok("linear:m=2,n=3,k=45", "plain");
  expect_ok("layer_norm:rows=40,cols=1032,dtype=f16", "held2:team256");
}

TEST_P(EmulatedCuda, LongHeadsSinksAndExperts) {
  expect_ok("attention:heads=2,kv_heads=1,q_len=1,kv_len=70,head_dim=576,v_head_dim=512", "tiled");
  gpu->multiprocessors = 132;
  expect_ok(
      "attention:batch=2,heads=10,kv_heads=2,q_len=1,kv_len=300,head_dim=64,sinks=1,softcap=20",
      "tiled");
  for (const char* weights : {"float", "q4_0", "q4_k", "q6_k", "mxfp4"}) {
    expect_ok(std::string("grouped_linear:experts=3,m=26,n=3,k=512,weights=") + weights, "plain");
  }
}

TEST_P(EmulatedCuda, WeightsInBlocksTakeEachMethod) {
  gpu->capability = 80;
  for (const char* types :
       {"weights=q4_0,dtype=bf16", "weights=q8_0,dtype=f16", "weights=q8_0,dtype=f32"}) {
    const auto key = [=](const char* sizes) { return fmt::format("linear:{},{}", sizes, types); };
    gpu->multiprocessors = 1;
    expect_ok(key("m=3,n=19,k=2144"), "mma-strips:8x16");
    expect_ok(key("m=8,n=67,k=96"), "mma-strips:8x32");
    expect_ok(key("m=11,n=35,k=96"), "mma-strips:16x32");
    expect_ok(key("m=130,n=131,k=96"), "mma-tiles:32x128");
    gpu->multiprocessors = 132;
    expect_ok(key("m=17,n=6,k=736"), "mma-tiles:32x128:split12");
  }
}

TEST_P(EmulatedCuda, OnHopperManyRowsAreMultipliedByWarpgroups) {
  gpu->multiprocessors = 1;
  expect_ok("linear:m=130,n=131,k=96,weights=q4_0,dtype=bf16", "wgmma-tiles:128x128");
  device = emulated_device(gpu, {.workspace_limit = 0});
  expect_ok("linear:m=65,n=5,k=416,weights=q8_0,dtype=f16", "wgmma-tiles:128x128");
  gpu->capability = 100;
  expect_ok("linear:m=65,n=5,k=32,weights=q8_0,dtype=f16", "mma-tiles:32x128");
}

TEST_P(EmulatedCuda, ABlocksScaleMayBeZeroOrSubnormal) {
  const Problem problem = make_case("linear:m=17,n=3,k=160,weights=q4_0,dtype=bf16").problem;
  Tensors inputs = make_inputs(problem, default_fill(), 1);
  const std::span<std::uint8_t> bytes = inputs[1].as<std::uint8_t>();
  for (std::size_t at = 0; at < bytes.size(); at += 2 * block_bytes(WeightFormat::q4_0)) {
    bytes[at] = at % 8 == 0 ? 0 : 1;
    bytes[at + 1] = 0;
  }
  EXPECT_THAT(faults_of_candidates(device, "cuda", problem, inputs), Each(Pair(_, "")));
}

TEST_P(EmulatedCuda, LongSumsOfWeightsInBlocksPassOnEveryFill) {
  const Problem problem = make_case("linear:m=33,n=2,k=14336,weights=q4_0,dtype=f16").problem;
  device = emulated_device(gpu, {.workspace_limit = 0});
  for (const char* fill : {"constant", "positive"}) {
    const Tensors inputs = make_inputs(problem, find_fill(fill), 1);
    EXPECT_THAT(faults_of_candidates(device, "cuda", problem, inputs), Each(Pair(_, ""))) << fill;
  }
}

TEST_P(EmulatedCuda, ADecodeSplitsItsKeysWithinTheWorkspaceLimit) {
  gpu->multiprocessors = 8;
  const std::string key = "attention:heads=5,kv_heads=1,q_len=2,kv_len=700,head_dim=72,window=600";
  expect_ok(key + ",dtype=bf16", "decode:split4");
  device = emulated_device(gpu, {.workspace_limit = 0});
  EXPECT_THAT(passing(key), ElementsAre("decode", "tiled"));
}

TEST_P(EmulatedCuda, APrefillTakesTilesOfQueriesAndKeys) {
  expect_ok("attention:heads=2,kv_heads=1,q_len=70,kv_len=150,head_dim=68,window=75", "tiled");
  expect_ok("attention:heads=1,q_len=20,kv_len=9,head_dim=131,dtype=f16", "tiled");
}

TEST_P(EmulatedCuda, RowsOfEveryLengthAreMixed) {
  for (const char* op : {"rms_norm", "layer_norm", "softmax"}) {
    for (const auto& [cols, algorithm] : std::map<int, std::string>{{24, "held2:team16"},
                                                                    {197, "reread:team32"},
                                                                    {400, "held4:team32"},
                                                                    {1031, "reread:team256"},
                                                                    {2000, "held2:team256"},
                                                                    {5000, "held8:team256"},
                                                                    {8200, "reread:team256"}}) {
      expect_ok(fmt::format("{}:rows={},cols={}", op, cols < 1000 ? 17 : 2, cols), algorithm);
    }
  }
}

}  // namespace
}  // namespace opscope::test
