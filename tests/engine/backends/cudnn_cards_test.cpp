// What cuDNN offers for the presets' convolutions on five GPUs that are not there. A seeded sample
// of the shapes is planned, or all of them if OPSCOPE_ALL_SHAPES is set.

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>

#include "engine/backends/cuda/cuda_device.h"
#include "engine/backends/cuda/cudnn/cudnn_recipe.h"
#include "engine/base/units.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/preset.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/table.h"
#include "tests/support/expect.h"
#include "tests/support/stand_in_gpu.h"

namespace opscope::test {
namespace {

/// Distinct shapes of one op, in f32 and the native layout. Each card gets its own sample.
std::vector<Problem> preset_shapes(const std::string& op, const Card& card) {
  constexpr std::size_t sample_size = 24;
  const DeviceInfo device{.id = "cuda:0", .implementations = cuda_implementations()};
  std::map<std::string, Problem> distinct;
  for (const Preset& preset : builtin_presets()) {
    for (const Case& one : select_cases({.presets = {{preset.name}}}, device)) {
      if (one.impl == "cudnn" && one.problem.op->family == conv_fwd().family &&
          !one.problem.types.output) {
        const Problem problem{&find_operator(op), one.problem.shape};
        distinct.emplace(problem.key(), problem);
      }
    }
  }
  std::vector<Problem> shapes;
  shapes.reserve(distinct.size());
  for (const auto& [key, problem] : distinct) {
    shapes.push_back(problem);
  }
  if (!std::getenv("OPSCOPE_ALL_SHAPES")) {
    std::ranges::shuffle(shapes, std::mt19937(card.capability));
    shapes.resize(std::min(shapes.size(), sample_size));
  }
  return shapes;
}

/// tf32 and bf16 came with compute capability 8.0. On any card, the channels of a group must fill
/// 16-byte vectors on both sides. cuDNN often does better than this rule, by padding.
/// From capability 9.0 on, the precompiled engines that write s8 take filters of up to 32 taps.
/// Nothing is demanded where the padding is as wide as the filter, which cuDNN 9.8 may not cover.
bool allows_tensor_cores(const Card& card, const Problem& problem) {
  const ConvShape shape = as_convolution(problem).shape;
  const std::int64_t vector = 16 / size_of(problem.types.input);
  if (problem.types.output && card.capability >= 900 && shape.taps() > 32) {
    return false;
  }
  if (std::ranges::any_of(shape.axes,
                          [](const ConvAxis& axis) { return axis.pad_begin >= axis.span(); })) {
    return false;
  }
  const bool card_has_type = problem.types.input == Dtype::f16 ||
                             problem.types.input == Dtype::s8 || card.capability >= 800;
  return problem.types.input != Dtype::f32 && card_has_type &&
         shape.c / shape.groups % vector == 0 && shape.k / shape.groups % vector == 0;
}

class Cards : public testing::TestWithParam<Card> {
 protected:
  void SetUp() override {
    if (!target.properties) {
      GTEST_SKIP() << "planning without a device needs cuDNN 9.8 or later";
    }
  }

  /// The plans that a run would time; none if it is unsupported.
  std::vector<cudnn::Plan> first_tier(const Problem& problem) const {
    return cudnn::Planner(
               cudnn::conv_recipe(problem, true).alternatives, target,
               {.workspace_bytes = INT64_MAX, .true_f32 = problem.types.input == Dtype::f32})
        .next_tier();
  }

  /// Returns whether the rule demands tensor cores.
  bool expect_fitting_plans(const Problem& problem) const {
    const std::vector<cudnn::Plan> plans = first_tier(problem);
    const auto count = [&](const auto& is_counted) {
      return std::ranges::count_if(plans, is_counted, &cudnn::Plan::config);
    };
    const bool card_lacks_type = problem.types.input == Dtype::bf16 && GetParam().capability < 800;
    EXPECT_TRUE(!plans.empty() || card_lacks_type) << problem.key();
    EXPECT_TRUE(count(&cudnn::EngineConfig::is_generic) == 0 ||
                count(&cudnn::EngineConfig::is_generic) == std::ssize(plans))
        << problem.key();
    if (problem.types.input == Dtype::f32) {
      EXPECT_EQ(count([](const cudnn::EngineConfig& config) {
                  return config.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
                         config.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS);
                }),
                0)
          << problem.key();
    }
    const bool demanded = allows_tensor_cores(GetParam(), problem);
    EXPECT_TRUE(!demanded || count(&cudnn::EngineConfig::tensor_cores) > 0) << problem.key();
    return demanded;
  }

  bool offers_tensor_cores(const cudnn::Recipe& recipe) const {
    return std::ranges::any_of(recipe.alternatives, [&](const cudnn::Graph& graph) {
      return std::ranges::any_of(cudnn::engine_configs(graph, target),
                                 &cudnn::EngineConfig::tensor_cores);
    });
  }

  cudnn::Target target = target_for(GetParam());
};

TEST_P(Cards, FloatsGetTensorCoresWhereTheyCanAndF32GetsNone) {
  for (const char* op : {"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}) {
    int demanded = 0;
    for (Problem problem : preset_shapes(op, GetParam())) {
      for (const Dtype dtype : {Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16}) {
        problem.types.input = dtype;
        demanded += expect_fitting_plans(problem) ? 1 : 0;
      }
    }
    EXPECT_GE(demanded, 10) << op;
  }
}

TEST_P(Cards, S8WrittenAsS8GetsTensorCoresWhereItCan) {
  int demanded = 0;
  for (Problem problem : preset_shapes("conv_fwd", GetParam())) {
    problem.types.input = Dtype::s8;
    ASSERT_TRUE(problem.set_out_dtype("s8"));
    demanded += expect_fitting_plans(problem) ? 1 : 0;
  }
  EXPECT_GE(demanded, 10);
}

/// These engines are compiled at run time, so without a GPU they can be listed but not built.
TEST_P(Cards, WithAStubDriverS8WrittenAsS32IsOfferedTensorCoresWhereItCan) {
  if (!dlopen("libcuda.so.1", RTLD_LAZY)) {
    GTEST_SKIP() << "there is no libcuda.so.1, not even the toolkit's stub";
  }
  int demanded = 0;
  for (Problem problem : preset_shapes("conv_bias_relu", GetParam())) {
    problem.types.input = Dtype::s8;
    if (!allows_tensor_cores(GetParam(), problem)) {
      continue;
    }
    ++demanded;
    EXPECT_TRUE(offers_tensor_cores(cudnn::conv_recipe(problem, true))) << problem.key();
    // Its main step is that of a plain convolution.
    const cudnn::Recipe unfused = cudnn::conv_recipe(problem, false);
    EXPECT_TRUE(offers_tensor_cores(unfused)) << problem.key();
    ASSERT_EQ(unfused.followers.size(), 2);
    for (const cudnn::Graph& step : unfused.followers) {
      EXPECT_FALSE(cudnn::engine_configs(step, target).empty()) << problem.key();
    }
  }
  EXPECT_GE(demanded, 10);
}

TEST_P(Cards, WithAStubDriverNativePoolingIsOfferedARankedEngineEvenInF32) {
  if (!dlopen("libcuda.so.1", RTLD_LAZY)) {
    GTEST_SKIP() << "there is no libcuda.so.1, not even the toolkit's stub";
  }
  for (const std::string op : {"max_pool", "avg_pool"}) {
    for (const char* dtype : {"f32", "f16", "s8"}) {
      const Problem problem =
          make_case(op + ":n=2,c=64,h=28,w=28,r=3,s=3,layout=native,dtype=" + dtype).problem;
      const cudnn::Graph graph = cudnn::pool_recipe(problem).alternatives.at(0);
      const std::vector<cudnn::EngineConfig> offers = cudnn::engine_configs(graph, target);
      ASSERT_FALSE(offers.empty()) << problem.key();
      EXPECT_FALSE(offers[0].fallback) << problem.key();
      EXPECT_THAT(cudnn::engine_names(graph, target, {.true_f32 = true}),
                  testing::Contains(offers[0].name));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cudnn, Cards, testing::ValuesIn(cards),
                         [](const auto& tested) { return std::string(tested.param.name); });

}  // namespace
}  // namespace opscope::test
