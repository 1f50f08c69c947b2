// Which engines cuDNN plans without a GPU: real graphs and heuristics, for a stand-in.

#include <dlfcn.h>

#include <iostream>
#include <map>
#include <set>

#include "engine/backends/cuda/cuda_device.h"
#include "engine/backends/cuda/cudnn/cudnn_recipe.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/codec/noted_operator.h"
#include "engine/import/preset.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "tests/support/expect.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/on_stand_in.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

/// cuDNN has no s8 gradients. Without a driver it compiles no engine, which lone pointwise steps,
/// channels-last pooling, attention and the norms need.
bool lacks_plan(const Case& one) {
  return one.impl == "cudnn-unfused" || (one.impl == "cudnn" && one.problem.op->stays_in_floats) ||
         (one.problem.types.input == Dtype::s8 && one.problem.op->name.starts_with("conv_bwd")) ||
         (one.impl == "cudnn" && one.problem.op->family == "pooling" &&
          one.problem.layout == Layout::nhwc);
}

class Cudnn : public OnStandIn {
 protected:
  std::vector<cudnn::Plan> plans(const std::string& key, const cudnn::PlanLimits& limits) const {
    return cudnn::make_plans(cudnn::conv_recipe(make_case(key).problem, true).alternatives[0],
                             target, limits);
  }

  /// Every case gets a plan, or else a reason and is one of those known to have none here.
  void expect_plans(const Selection& selection) const {
    const std::unique_ptr<Device> device = open();
    std::set<std::string> seen;
    std::map<std::string, int> outcomes;
    for (const Case& one : select_cases(selection, info)) {
      if (!seen.insert(one.key()).second) {
        continue;
      }
      std::string outcome = "planned";
      try {
        const std::string algorithm = device->plan(one.problem, one.impl)->algorithm().name;
        EXPECT_EQ(algorithm.starts_with("eng"), one.impl.starts_with("cudnn")) << algorithm;
      } catch (const Unsupported& reason) {
        outcome = reason.what();
        EXPECT_TRUE(lacks_plan(one)) << one.key() << ": " << outcome;
        EXPECT_THAT(outcome, HasSubstr("cuDNN"));
      }
      ++outcomes[join({one.problem.op->name, one.problem.dtype_label(), one.impl, outcome})];
    }
    EXPECT_FALSE(outcomes.empty());
    for (const auto& [outcome, count] : outcomes) {
      std::cout << count << " x " << outcome << '\n';
    }
  }
};

TEST_F(Cudnn, PlansEveryPreset) {
  for (const Preset& preset : builtin_presets()) {
    expect_plans({.presets = {{preset.name}}});
  }
}

TEST_F(Cudnn, MxnetInt8AlsoGetsTheFastEnginesThatWriteS8) {
  const std::unique_ptr<Device> device = open();
  const std::vector<Case> cases =
      select_cases({.presets = {{"mxnet-int8"}}, .filter = "out_dtype=s8"}, info);
  EXPECT_EQ(cases.size(), 18);
  for (const Case& one : cases) {
    EXPECT_EQ(one.problem.out_dtype(), Dtype::s8);
    EXPECT_THAT(texts_of(device->plan(one.problem, one.impl)->algorithm().warnings),
                testing::IsEmpty())
        << one.key();
  }
}

TEST_F(Cudnn, FloatPoolingsReachIt) {
  const std::unique_ptr<Device> device = open();
  check_property(30, [&] {
    const std::string key = pick_float_pooling();
    RC_PRE(!key.ends_with("nhwc"));  // Those engines need a driver.
    assert_valid_or_unsupported(*device, "cudnn", key);
  });
}

TEST_F(Cudnn, WithAStubDriverEnginesAreOfferedForTodaysAttentionAndForTraining) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr || cudnn::frontend_coverage().empty()) {
    GTEST_SKIP() << "it needs cudnn-frontend, and libcuda.so.1 or the toolkit's stub";
  }
  const std::string sizes = "attention:heads=8,kv_heads=2,q_len=256,causal=1,";
  const Selection selection{
      .shapes = {sizes + "head_dim=128", sizes + "head_dim=192,v_head_dim=128",
                 sizes + "head_dim=128,softcap=50", sizes + "head_dim=64,sinks=1,window=128",
                 "rms_norm:rows=512,cols=4096", "layer_norm:rows=512,cols=768"},
      .choices = {.dtypes = {"bf16"}, .impls = {"cudnn"}},
      .training = true};
  const std::unique_ptr<Device> device = open();
  const std::vector<Case> cases = select_cases(selection, info);
  ASSERT_EQ(cases.size(), 12);
  for (const Case& one : cases) {
    EXPECT_THAT(device->algorithms(one.problem, "cudnn"),
                testing::Contains(testing::StartsWith("eng")))
        << one.key();
  }
  const Selection small{.shapes = {"attention_bwd:heads=2,q_len=3,head_dim=16,causal=1",
                                   "layer_norm_bwd:rows=4,cols=64"},
                        .choices = {.dtypes = {"f16"}, .impls = {"cudnn"}}};
  for (const auto& result :
       measure(*device, select_cases(small, info), {.max_time_s = 0.001}).results) {
    EXPECT_EQ(result->verdict.status, Status::ok) << result->verdict.reason;
  }
}

TEST_F(Cudnn, WithAStubDriverEnginesAreOfferedForAttentionAndTheNorms) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr || cudnn::frontend_coverage().empty()) {
    GTEST_SKIP() << "it needs cudnn-frontend, and libcuda.so.1 or the toolkit's stub";
  }
  const Selection models{
      .presets = {{"attention"}, {"llama3-8b"}, {"qwen3-0.6b"}, {"gpt2"}, {"vit-base"}},
      .shapes = {"attention:heads=8,kv_heads=2,q_len=200,kv_len=300,head_dim=64,window=77"},
      .choices = {
          .ops = {"attention", "rms_norm", "layer_norm"}, .dtypes = {"bf16"}, .impls = {"cudnn"}}};
  const std::unique_ptr<Device> device = open();
  for (const Case& one : select_cases(models, info)) {
    EXPECT_THAT(device->algorithms(one.problem, "cudnn"),
                testing::Contains(testing::StartsWith("eng")))
        << one.key();
  }
  const Selection small{
      .shapes = {"attention:heads=2,q_len=3,head_dim=16,causal=1", "layer_norm:rows=4,cols=64"},
      .choices = {.dtypes = {"f16"}, .impls = {"cudnn"}}};
  for (const auto& result :
       measure(*device, select_cases(small, info), {.max_time_s = 0.001}).results) {
    EXPECT_EQ(result->verdict.status, Status::ok) << result->verdict.reason;
  }
}

TEST_F(Cudnn, WithAStubDriverEnginesAreOfferedForChannelsLastPooling) {
  if (!dlopen("libcuda.so.1", RTLD_LAZY)) {
    GTEST_SKIP() << "there is no libcuda.so.1, not even the toolkit's stub";
  }
  for (const std::string op : {"max_pool", "avg_pool"}) {
    const Problem problem =
        make_case(op + ":n=2,c=64,h=28,w=28,r=3,s=3,dtype=s8,layout=nhwc").problem;
    EXPECT_FALSE(cudnn::engine_configs(cudnn::pool_recipe(problem).alternatives[0], target).empty())
        << op;
  }
}

TEST_F(Cudnn, PlansEveryOpInEveryDtypeAndLayout) {
  expect_plans(
      {.presets = {{"quick"}},
       .shapes = {"mb2ic16oc32id8kd3pd1", "g4ic32oc32ih15kh3dh1sh2", "g32ic32oc32ih14kh3ph1",
                  "n=2,c=16,h=8,w=8,k=16,r=3,s=4,stride_h=2,padding=same"},
       .choices = {find_preset("quick").possible_ops(),
                   {"f32", "tf32", "f16", "bf16", "s8"},
                   {"nchw", "nhwc"}},
       .filter = "^conv1|conv4 3x3|n2$"});
}

TEST_F(Cudnn, F32NeverGetsATensorCoreEngineAndTf32Does) {
  const std::string key = "n=32,c=128,h=28,w=28,k=128,r=3,s=3,layout=nhwc";
  const auto names = [&](const std::string& dtype) {
    const std::unique_ptr<Device> device = open();
    const std::unique_ptr<Kernel> kernel = device->plan(make_case(key + dtype).problem, "cudnn");
    return kernel->algorithm().name;
  };
  EXPECT_THAT(names(",dtype=tf32"), HasSubstr("tensor cores"));
  EXPECT_THAT(names(",dtype=f32"), testing::Not(HasSubstr("tensor cores")));
  for (const cudnn::Plan& plan : plans(key, {gibibyte, true, 100})) {
    EXPECT_FALSE(plan.config.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) << plan.config.name;
    EXPECT_FALSE(plan.config.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)) << plan.config.name;
  }
}

TEST_F(Cudnn, EachEngineOnOfferCanBeAskedForByName) {
  const std::unique_ptr<Device> device = open();
  const Problem problem = make_case("n=8,c=64,h=14,w=14,k=64,r=3,s=3,layout=nchw").problem;
  int planned = 0;
  for (const std::string& name : device->algorithms(problem, "cudnn")) {
    try {
      EXPECT_THAT(device->plan_algorithm(problem, "cudnn", name)->algorithm().name,
                  testing::StartsWith(name));
      ++planned;
    } catch (const Unsupported& reason) {
      EXPECT_THAT(reason.what(), HasSubstr("cuDNN"));
    }
  }
  EXPECT_GE(planned, 2);
  EXPECT_THROW(device->plan_algorithm(problem, "cudnn", "eng9999"), Unsupported);
}

TEST_F(Cudnn, EnginesThatTheHeuristicsLeaveOutCanBeExploredToo) {
  const std::string key = "n=32,c=64,h=56,w=56,k=64,r=3,s=3,dtype=f16";
  const cudnn::Graph graph = cudnn::conv_recipe(make_case(key).problem, true).alternatives[0];
  const std::vector<cudnn::EngineConfig> offers = cudnn::engine_configs(graph, target);
  const std::vector<std::string> names = cudnn::engine_names(graph, target, {});
  ASSERT_GE(names.size(), offers.size() + 5);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
  int planned = 0;
  for (const std::string& name : std::span(names).subspan(offers.size())) {
    for (const cudnn::Plan& plan :
         cudnn::Planner({graph}, target, {.workspace_bytes = INT64_MAX, .engine = name})
             .next_tier()) {
      EXPECT_EQ(plan.config.name, name);
      ++planned;
    }
  }
  EXPECT_GE(planned, 5);
}

TEST_F(Cudnn, PlainFallbacksAndThenTheGenericEngineAreKeptInReserve) {
  const std::unique_ptr<Device> device = open();
  const Problem problem = make_case("n=1,c=64,h=14,w=14,k=64,r=3,s=3,dtype=f16").problem;
  const std::unique_ptr<Kernel> kernel = device->plan(problem, "cudnn");
  kernel->load(make_inputs(problem, default_fill(), 1));
  std::vector<std::vector<std::string>> tiers;
  for (std::size_t i = 0; i == 0 || kernel->add_reserves();) {
    for (tiers.emplace_back(); i < kernel->candidates(); ++i) {
      kernel->select(i);
      tiers.back().push_back(kernel->algorithm().name +
                             join(texts_of(kernel->algorithm().warnings)));
    }
  }
  ASSERT_GE(tiers.size(), 3);
  EXPECT_THAT(tiers[0], testing::Contains(HasSubstr("tensor cores")));
  EXPECT_THAT(tiers[1], testing::Each(testing::AllOf(HasSubstr("fallback"),
                                                     testing::Not(HasSubstr("tensor cores")))));
  const auto generic = testing::ContainsRegex("^eng0([^0-9]|$)");
  EXPECT_THAT(tiers.back(), ElementsAre(generic));
  tiers.pop_back();
  EXPECT_THAT(tiers, testing::Each(testing::Each(testing::Not(generic))));
}

TEST_F(Cudnn, NoCapDropsAFallbackWithTensorCores) {
  std::size_t all_fallbacks = 0;
  for (const Card& card : cards) {
    const cudnn::Target gpu = target_for(card);
    for (const std::string op : {"conv_fwd", "conv_bwd_data", "conv_bwd_weights"}) {
      const Problem problem = make_case(op +
                                        ":n=256,c=3,h=224,w=224,k=64,r=7,s=7,stride_h=2,"
                                        "stride_w=2,pad_h=3,pad_w=3,dtype=f16")
                                  .problem;
      const cudnn::Graph graph = cudnn::conv_recipe(problem, true).alternatives[0];
      const std::vector<std::string> built =
          names_of(cudnn::make_plans(graph, gpu, {INT64_MAX, false, 1}),
                   [](const cudnn::Plan& plan) { return plan.config.name; });
      for (const cudnn::EngineConfig& config : cudnn::engine_configs(graph, gpu)) {
        if (config.fallback && config.tensor_cores && !config.compiled_at_run_time) {
          EXPECT_THAT(built, testing::Contains(config.name)) << card << ' ' << op;
          ++all_fallbacks;
        }
      }
    }
  }
  EXPECT_GE(all_fallbacks, 1);
}

TEST_F(Cudnn, PartialSumsAreDeclaredByAnEnginesNoteAndKnob) {
  constexpr cudnnBackendNumericalNote_t note = CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION;
  const auto pieces = [](const std::string& dtype, std::map<int, std::int64_t> knobs,
                         std::vector<cudnnBackendNumericalNote_t> notes) {
    const Problem problem =
        make_case("conv_bwd_weights:n=8,c=8,h=32,w=32,k=8,r=1,s=1,dtype=" + dtype).problem;
    return cudnn::numerics_of(cudnn::conv_recipe(problem, true).alternatives[0],
                              {.descriptor = cudnn::Descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR),
                               .knobs = std::move(knobs),
                               .notes = std::move(notes)})
        .rounded_partial_sums;
  };
  EXPECT_EQ(pieces("f16", {{0, 56}}, {note}), 56);
  EXPECT_EQ(pieces("f16", {{0, 1}}, {note}), 0);
  EXPECT_EQ(pieces("f16", {{0, 56}}, {}), 0);
  EXPECT_EQ(pieces("bf16", {{0, 56}}, {}), 56);
  EXPECT_EQ(pieces("bf16", {{CUDNN_KNOB_TYPE_SPLIT_K_SLC, 56}}, {}), 0);
  EXPECT_EQ(pieces("f16", {{CUDNN_KNOB_TYPE_SPLIT_K_SLC, 1}}, {note}), 1024);
  EXPECT_EQ(pieces("tf32", {{0, 56}}, {note}), 0);
}

TEST_F(Cudnn, TheStemsWeightGradientHasCandidatesThatDeclarePartialSums) {
  const std::string stem =
      "conv_bwd_weights:n=256,c=3,h=224,w=224,k=64,r=7,s=7,stride_h=2,"
      "stride_w=2,pad_h=3,pad_w=3,dtype=";
  for (const char* dtype : {"f16", "bf16"}) {
    EXPECT_TRUE(std::ranges::any_of(plans(stem + dtype, {INT64_MAX}), [](const cudnn::Plan& plan) {
      return cudnn::numerics_of(plan.graph, plan.config).rounded_partial_sums > 1;
    })) << dtype;
  }
}

TEST_F(Cudnn, WithoutNvrtcItIsNamedAsWhatIsMissingAndNativePoolingTurnsToNchw) {
  if (cudnn::nvrtc_is_loaded() || dlopen("libcuda.so.1", RTLD_LAZY)) {
    GTEST_SKIP() << "NVRTC or a driver is here, so cuDNN may compile engines";
  }
  const std::unique_ptr<Device> device = open();
  const auto plan = [&](const std::string& key) {
    return device->plan(make_case(key).problem, "cudnn")->algorithm();
  };
  const auto points_to_nvrtc = testing::AllOf(HasSubstr("NVRTC"), HasSubstr("opscope devices"));
  const std::string pool = "max_pool:n=2,c=64,h=8,w=8,r=2,s=2,dtype=f32,layout=";
  EXPECT_THAT(refusal<Unsupported>([&] { plan(pool + "nhwc"); }), points_to_nvrtc);
  EXPECT_EQ(plan(pool + "native").name, plan(pool + "nchw").name + " in nchw");
  const std::string conv = "n=2,c=64,h=8,w=8,k=64,r=1,s=1,dtype=s8";
  EXPECT_THAT(texts_of(plan(conv).warnings), testing::Contains(points_to_nvrtc));
  EXPECT_THAT(refusal<Unsupported>([&] { plan("conv_bwd_data:" + conv); }),
              HasSubstr("integer gradients"));
}

TEST_F(Cudnn, AProblemMayHaveTheProgramsCopyOfItsOperator) {
  const std::unique_ptr<Device> device = open();
  for (const Operator* op : all_operators()) {
    const Problem own = example_problem(*op);
    const Problem twin = case_from_notes(own.key(), operator_notes(own)).problem;
    Problem foreign = own;
    foreign.op = twin.op;
    for (const ImplementationInfo& impl : info.implementations) {
      const std::vector<std::string> names = device->algorithms(own, impl.name);
      EXPECT_EQ(device->algorithms(foreign, impl.name), names) << own.key() << ' ' << impl.name;
      if (!names.empty() && !impl.name.starts_with("cudnn")) {
        EXPECT_EQ(device->plan(foreign, impl.name)->algorithm().name, names[0]);
      }
    }
  }
}

TEST_F(Cudnn, WithoutTensorCoresTheFallbacksCompeteWithTheRankedEngines) {
  const std::vector<std::string> names =
      names_of(plans("n=128,c=64,h=64,w=64,k=128,r=9,s=9", {gibibyte, true}),
               [](const cudnn::Plan& plan) { return plan.config.name; });
  EXPECT_THAT(names, testing::Contains("eng1"));
  EXPECT_THAT(names, testing::Not(testing::Contains("eng0")));
}

TEST_F(Cudnn, HonoursTheWorkspaceLimit) {
  const std::string key = "n=32,c=128,h=28,w=28,k=128,r=3,s=3,dtype=f16,layout=nchw";
  const auto most = [&](std::int64_t limit) {
    return std::ranges::max(plans(key, {limit}), {}, &cudnn::Plan::workspace_bytes).workspace_bytes;
  };
  EXPECT_GT(most(gibibyte), mebibyte);
  EXPECT_LE(most(mebibyte), mebibyte);
  EXPECT_EQ(most(0), 0);
}

TEST_F(Cudnn, AResultSaysWhenTheWorkspaceLimitHasKeptAnEngineOut) {
  const Problem problem =
      make_case("conv_bwd_weights:n=128,c=3,h=128,w=128,k=96,r=11,s=11").problem;
  const auto warnings = [&](std::int64_t limit) {
    const std::unique_ptr<Device> device = open({.workspace_limit = limit});
    return join(texts_of(device->plan(problem, "cudnn")->algorithm().warnings));
  };
  EXPECT_THAT(warnings(mebibyte), testing::ContainsRegex("workspace limit: .* need up to [0-9]"));
  EXPECT_EQ(warnings(16 * gibibyte), "");
}

TEST_F(Cudnn, WithAStubDriverEnginesAreOfferedForEveryUnfusedStep) {
  if (!dlopen("libcuda.so.1", RTLD_LAZY)) {
    GTEST_SKIP() << "there is no libcuda.so.1, not even the toolkit's stub";
  }
  const Selection selection{.presets = {{"tf-fused-conv"}},
                            .choices = {.impls = {"cudnn-unfused"}}};
  for (const Case& one : select_cases(selection, info)) {
    const cudnn::Recipe recipe = cudnn::conv_recipe(one.problem, false);
    ASSERT_EQ(recipe.followers.size(), 2);
    for (const cudnn::Graph& step : recipe.followers) {
      ASSERT_FALSE(cudnn::engine_configs(step, target).empty()) << one.key();
    }
    const cudnn::Node& addition = recipe.followers[0][0];
    EXPECT_EQ(addition.inputs[1].dims[0],
              one.problem.layout == Layout::nchw ? addition.output.dims[0] : 1);
  }
}

}  // namespace
}  // namespace opscope::test
