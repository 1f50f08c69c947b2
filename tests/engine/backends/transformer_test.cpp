// A transformer's operators: our kernels on every instruction set.

#include <fmt/format.h>

#include "engine/backends/simd/simd.h"
#include "engine/base/names.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/ops/transformer/linear.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/our_outputs.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

void expect_ours_within_tolerance(int trials, const std::function<std::string()>& pick_key,
                                  int most_threads = 2) {
  const DeviceInfo cpu = find_device("cpu");
  on_every_instruction_set([&] {
    check_property(trials, [&] {
      const Problem problem = make_case(pick_key()).problem;
      const Fill& fill = all_fills()[pick(0, std::ssize(all_fills()) - 1)];
      const Tensors inputs = make_inputs(problem, fill, pick(0, 99));
      const auto device = open_device(cpu, {.threads = static_cast<int>(pick(1, most_threads))});
      const Verdict verdict =
          check_outputs(problem, inputs, {}, our_outputs(*device, problem, inputs)).verdict;
      RC_LOG() << problem.key() << ' ' << fill.name << ": " << verdict.reason;
      RC_ASSERT(verdict.status == Status::ok);
    });
  });
}

TEST(SimdTransformer, Attention) {
  expect_ours_within_tolerance(60, pick_attention);
}

TEST(SimdTransformer, LatentAttentionAtItsRealSizes) {
  expect_ours_within_tolerance(4, [] {
    return fmt::format(
        "attention:heads={},kv_heads=1,q_len=1,kv_len=130,head_dim=576,v_head_dim=512",
        pick_from<int>({4, 16, 128}));
  });
}

TEST(SimdTransformer, AttentionsGradients) {
  expect_ours_within_tolerance(40, [] { return pick_attention().insert(9, "_bwd"); });
}

TEST(SimdTransformer, RowGradients) {
  expect_ours_within_tolerance(120, pick_row_gradient);
  expect_ours_within_tolerance(
      4, [] { return fmt::format("layer_norm_bwd:rows={},cols=300", pick(200, 500)); }, 5);
}

TEST(SimdTransformer, DecodingSharesLongContextsAmongThreads) {
  expect_ours_within_tolerance(
      15,
      [] {
        const std::int64_t kv_heads = pick(1, 3);
        return fmt::format(
            "attention:batch={},heads={},kv_heads={},q_len={},kv_len={},head_dim={},window={},"
            "sinks={},dtype={}",
            pick(1, 2), kv_heads * pick(1, 4), kv_heads, pick(1, 2), pick(300, 1500),
            pick_from<int>({8, 40, 96, 128}), pick(200, 2000), pick(0, 1),
            pick_from<std::string>({"f32", "f16", "bf16"}));
      },
      7);
}

TEST(SimdTransformer, Linear) {
  expect_ours_within_tolerance(90, [] { return pick_linear(); });
}

TEST(SimdTransformer, LinearOfOneRowAndManyPanels) {
  expect_ours_within_tolerance(10, [] {
    return fmt::format("linear:m=1,n={},k={},dtype={}", pick(380, 900), pick(1, 90),
                       pick_from<std::string>({"f32", "f16", "bf16"}));
  });
}

TEST(SimdTransformer, RoundingTheActivationsIsAllThatQ8Loses) {
  with_every_dot_step([](cpu::DotStep step) {
    check_property(80, [&] {
      const Problem problem = make_case(pick_linear(pick_from(formats_of_our_kernels()))).problem;
      const Fill& fill = all_fills()[pick(0, std::ssize(all_fills()) - 1)];
      const Tensors inputs = make_inputs(problem, fill, pick(0, 99));
      const auto device = open_cpu(simd_library(step), {.threads = static_cast<int>(pick(1, 3))});
      const std::unique_ptr<Kernel> kernel = device->plan(problem, "simd-q8");
      kernel->load(inputs);
      const Verdict verdict = check_output(problem, inputs, kernel->algorithm(),
                                           launch_poisoned(*kernel, problem).outputs[0]);
      RC_LOG() << problem.key() << ' ' << fill.name << ": " << verdict.reason;
      RC_ASSERT(is_valid(verdict.status));
    });
  });
}

TEST(SimdTransformer, Q8IsOfferedOnlyForWeightsInBlocks) {
  const auto implementations = [](const std::string& key) {
    return names_of(select_cases({.shapes = {key}}, find_device("cpu")), &Case::impl);
  };
  EXPECT_THAT(implementations("linear:m=1,n=8,k=32"), ElementsAre("onednn", "simd"));
  EXPECT_THAT(implementations("linear:m=1,n=8,k=32,weights=q4_0"), ElementsAre("simd", "simd-q8"));
}

TEST(SimdTransformer, ActivationsOfHugeAndTinyValues) {
  const std::array values{-6e4, -200.0, -88.0, -20.0, -5.5,  -1e-4,
                          0.0,  1e-4,   5.5,   20.0,  200.0, 6e4};
  on_every_instruction_set([&] {
    const auto device = open_device(find_device("cpu"), {});
    for (const char* op : {"gelu:", "gelu:tanh=1,", "silu:", "sigmoid:", "softmax:"}) {
      for (const char* dtype : {"f32", "f16", "bf16"}) {
        const Problem problem =
            make_case(fmt::format("{}rows=1,cols=60,dtype={}", op, dtype)).problem;
        Tensors inputs = make_inputs(problem, default_fill(), 0);
        for (std::size_t i = 0; i < 60; ++i) {
          inputs[0].set(static_cast<std::int64_t>(i), values[i % values.size()]);
        }
        const Verdict verdict =
            check_output(problem, inputs, {}, our_output(*device, problem, inputs));
        EXPECT_EQ(verdict.status, Status::ok) << problem.key() << ": " << verdict.reason;
      }
    }
  });
}

TEST(SimdTransformer, ChannelAndElementFunctions) {
  expect_ours_within_tolerance(200, [] {
    return pick_row_function(
        {"sigmoid", "clip", "mul", "broadcast_add", "broadcast_mul", "batch_norm"});
  });
}

TEST(SimdTransformer, RowFunctions) {
  expect_ours_within_tolerance(200, [] {
    return pick_row_function(
        {"rms_norm", "layer_norm", "softmax", "swiglu", "geglu", "gelu", "relu", "silu", "add"});
  });
}

TEST(SimdTransformer, Rope) {
  expect_ours_within_tolerance(40, pick_rope);
  expect_ours_within_tolerance(
      3, [] { return fmt::format("rope:heads=3,len={},head_dim=128", pick(520, 700)); }, 3);
}

TEST(SimdTransformer, ScratchIsSmallerThanTheTensors) {
  const auto device = open_device(find_device("cpu"), {.threads = 12});
  for (const char* key : {"attention:heads=12,q_len=32,head_dim=64,dtype=bf16",
                          "linear:m=4096,n=64,k=4096,dtype=bf16", "linear:m=100000,n=32,k=32"}) {
    const Problem problem = make_case(key).problem;
    EXPECT_LT(device->plan(problem, "simd")->algorithm().workspace_bytes, problem.bytes()) << key;
  }
}

TEST(SimdTransformer, AttentionKeepsNoMatrixOfScores) {
  const auto device = open_device(find_device("cpu"), {.threads = 2});
  const auto scratch = [&](int length) {
    const Case one = make_case(fmt::format("attention:heads=8,head_dim=64,q_len={}", length));
    return device->plan(one.problem, "simd")->algorithm().workspace_bytes;
  };
  EXPECT_EQ(scratch(65536), scratch(256));
}

}  // namespace
}  // namespace opscope::test
