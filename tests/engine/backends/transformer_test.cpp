// A transformer's operators: our kernels on every instruction set, and the faults that the check
// finds.

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "engine/backends/simd/simd.h"
#include "engine/base/names.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/linear.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

Tensors our_outputs(Device& device, const Problem& problem, const Tensors& inputs) {
  const std::unique_ptr<Kernel> kernel = device.plan(problem, "simd");
  kernel->load(inputs);
  kernel->time_launches(1);  // Nothing may be left over from an earlier launch.
  return launch_poisoned(*kernel, problem).outputs;
}

Tensor our_output(Device& device, const Problem& problem, const Tensors& inputs) {
  return std::move(our_outputs(device, problem, inputs)[0]);
}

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

TEST(AttentionCost, CountsTheUnmaskedPairsAndEachKeyOnce) {
  check_property(100, [] {
    const Problem problem = make_case(pick_attention()).problem;
    const AttentionShape shape = as_attention(problem.shape);
    std::int64_t pairs = 0;
    for (std::int64_t row = 0; row < shape.batch * shape.heads * shape.q_len; ++row) {
      pairs += shape.keys_of(row).end - shape.keys_of(row).begin;
    }
    RC_ASSERT(problem.flops() ==
              static_cast<double>(2 * (shape.head_dim + shape.v_head_dim) * pairs));
  });
  const Case decode = make_case("attention:heads=32,kv_heads=8,q_len=1,kv_len=100,head_dim=2");
  EXPECT_EQ(decode.problem.bytes(), 4 * 2 * (2 * 32 + 2 * 8 * 100));
}

TEST(GroupedLinear, DealsItsRowsInOrderAndReadsNoIdleExpert) {
  const LinearShape shape = as_linear(make_case("grouped_linear:experts=3,m=8,n=1,k=1").problem);
  std::vector<std::int64_t> experts(8);
  std::ranges::generate(experts, [&, row = 0]() mutable { return shape.expert_of(row++); });
  EXPECT_THAT(experts, ElementsAre(0, 0, 0, 1, 1, 1, 2, 2));
  const Problem idle = make_case("grouped_linear:experts=128,m=8,n=10,k=64,weights=mxfp4").problem;
  EXPECT_EQ(idle.touched_bytes(), 8 * (10 * 2 * 17 + 4 * 64 + 4 * 10));
  EXPECT_EQ(idle.flops(), 2 * 8 * 10 * 64);
}

/// Each test plants a fault in what our kernel is asked or has made.
class PlantedTransformerFault : public testing::TestWithParam<const char*> {
 protected:
  void take(const std::string& key) {
    problem = problem_of(key);
    inputs = make_inputs(problem, default_fill(), 3);
    const Verdict verdict = check_output(problem, inputs, {}, right_output());
    ASSERT_EQ(verdict.status, Status::ok) << verdict.reason;
  }

  static Problem problem_of(const std::string& key) {
    return make_case(key + ",dtype=" + GetParam()).problem;
  }
  Tensor right_output() const { return our_output(*device, problem, inputs); }

  Tensor output_with(const std::function<void(Tensors&)>& change) const {
    Tensors changed;
    std::ranges::transform(inputs, std::back_inserter(changed), &Tensor::clone);
    change(changed);
    return our_output(*device, problem, changed);
  }

  void expect_wrong(const Tensor& output) const {
    EXPECT_EQ(check_output(problem, inputs, {}, output).status, Status::wrong) << problem.key();
  }

  std::unique_ptr<Device> device = open_device(find_device("cpu"), {});
  Problem problem;
  Tensors inputs;
};

INSTANTIATE_TEST_SUITE_P(InEachType, PlantedTransformerFault, testing::Values("f32", "f16", "bf16"),
                         [](const auto& own) { return own.param; });

TEST_P(PlantedTransformerFault, AMaskThatIsOffByOne) {
  const std::string sizes = "attention:heads=2,q_len=300,head_dim=32,";
  take(sizes + "window=128");
  for (const char* mask : {"window=127", "window=129"}) {
    expect_wrong(our_output(*device, problem_of(sizes + mask), inputs));
  }
  take(sizes + "causal=1");
  // Each query is answered one place earlier, and so does not see its own key.
  const auto turn = [](Tensor& tensor, std::int64_t rows) {
    auto* const bytes = static_cast<std::byte*>(tensor.data());
    std::rotate(bytes, bytes + rows * 32 * size_of(tensor.spec().dtype),
                bytes + tensor.spec().bytes());
  };
  Tensor output = output_with([&](Tensors& own) { turn(own[0], 1); });
  turn(output, 2 * 300 - 1);
  const Tensor right = right_output();
  for (std::int64_t i = 0; i < output.spec().size(); ++i) {
    output.set(i, i / 32 % 300 < 100 ? right.at(i) : output.at(i));  // Few keys would make it easy.
  }
  expect_wrong(output);
}

TEST_P(PlantedTransformerFault, TheWrongHeadOrTheMeanOfTheValues) {
  take("attention:heads=4,kv_heads=2,q_len=1,kv_len=4096,head_dim=32");
  expect_wrong(output_with([](Tensors& own) {
    for (Tensor* tensor : {&own[1], &own[2]}) {
      auto* const bytes = static_cast<std::byte*>(tensor->data());
      std::rotate(bytes, bytes + tensor->spec().bytes() / 2, bytes + tensor->spec().bytes());
    }
  }));
  expect_wrong(output_with([](Tensors& own) { own[0] = Tensor(own[0].spec()); }));
}

TEST_P(PlantedTransformerFault, ACapOrASinkThatIsLeftOutOrOfAnotherHead) {
  for (const std::string sizes : {"attention:heads=8,kv_heads=2,q_len=1,kv_len=2000,head_dim=64",
                                  "attention:heads=2,q_len=200,head_dim=64,causal=1"}) {
    take(sizes + ",softcap=50");
    expect_wrong(our_output(*device, problem_of(sizes), inputs));
    take(sizes + ",sinks=1");
    expect_wrong(output_with([](Tensors& own) { std::ranges::fill(own[3].as<float>(), -1e4F); }));
    expect_wrong(output_with([](Tensors& own) { std::ranges::reverse(own[3].as<float>()); }));
  }
}

TEST_P(PlantedTransformerFault, AGradientWithAnotherCap) {
  const std::string sizes = "attention_bwd:heads=2,q_len=256,head_dim=256,causal=1,softcap=";
  take(sizes + "50");
  for (const char* cap : {"0", "49"}) {
    const Tensors outputs = our_outputs(*device, problem_of(sizes + cap), inputs);
    std::ranges::for_each(outputs, [&](const Tensor& output) { expect_wrong(output); });
  }
}

TEST_P(PlantedTransformerFault, AScaleFromTheValuesLength) {
  take("attention:heads=2,q_len=40,head_dim=48,v_head_dim=32");
  expect_wrong(output_with([](Tensors& own) {
    for (std::int64_t i = 0; i < own[0].spec().size(); ++i) {
      own[0].set(i, own[0].at(i) * std::sqrt(48.0 / 32));
    }
  }));
}

TEST_P(PlantedTransformerFault, AnotherGate) {
  take("geglu:rows=3,cols=500");
  expect_wrong(our_output(*device, problem_of("swiglu:rows=3,cols=500"), inputs));
  expect_wrong(output_with([](Tensors& own) { std::swap(own[0], own[1]); }));
}

TEST_P(PlantedTransformerFault, OneRowOnItsNeighboursExpert) {
  take("grouped_linear:experts=3,m=301,n=500,k=256");
  // One row further on, the last row of the first expert is the second one's.
  Tensor shifted = output_with([](Tensors& own) {
    for (std::int64_t i = 0; i < 256; ++i) {
      own[0].set(std::int64_t{101} * 256 + i, own[0].at(std::int64_t{100} * 256 + i));
    }
  });
  Tensor output = right_output();
  for (std::int64_t i = 0; i < 500; ++i) {
    output.set(50'000 + i, shifted.at(50'500 + i));
  }
  expect_wrong(output);
}

TEST_P(PlantedTransformerFault, OnePartOfEachBlockMisread) {
  struct Part {
    const char* weights;
    std::size_t first;
    std::size_t count;
    std::uint8_t kept;
  };
  for (const Part& part : {Part{"q4_k", 2, 2, 0},       // The minima.
                           Part{"q4_k", 4, 4, 0x3F},    // The top bits of the later scales.
                           Part{"q6_k", 128, 8, 0x3F},  // Those of a few codes.
                           Part{"q6_k", 207, 1, 0x7F},  // The sign of one scale.
                           Part{"mxfp4", 0, 1, 0xFE}, Part{"mxfp4", 16, 1, 0x7F}}) {
    take(std::string("linear:m=1,n=40,k=4096,weights=") + part.weights);
    expect_wrong(output_with([&](Tensors& own) {
      for (std::size_t i = 0; std::uint8_t& byte : own[1].as<std::uint8_t>()) {
        byte &= i++ % problem.types.weights->bytes - part.first < part.count ? part.kept : 0xFF;
      }
    }));
  }
}

TEST_P(PlantedTransformerFault, AnyInputOfAGradientIgnoredOrAnyOutputOffInOneTile) {
  for (const char* key : {"attention_bwd:heads=4,kv_heads=2,q_len=200,head_dim=64,causal=1",
                          "rms_norm_bwd:rows=64,cols=512", "layer_norm_bwd:rows=64,cols=512",
                          "geglu_bwd:rows=9,cols=300", "silu_bwd:rows=9,cols=300"}) {
    take(key);
    const auto status_of = [&](const Tensors& outputs) {
      return check_outputs(problem, inputs, {}, outputs).verdict.status;
    };
    for (Tensor& input : inputs) {
      Tensor kept = std::exchange(input, Tensor(input.spec()));
      const Tensors outputs = our_outputs(*device, problem, inputs);
      input = std::move(kept);
      EXPECT_EQ(status_of(outputs), Status::wrong) << key << ' ' << input.spec().name;
    }
    for (std::size_t number = 0; number < problem.outputs().size(); ++number) {
      Tensors outputs = our_outputs(*device, problem, inputs);
      for (std::int64_t i = 384; i < 448; ++i) {
        outputs[number].set(i, 0.8 * outputs[number].at(i));
      }
      EXPECT_EQ(status_of(outputs), Status::wrong) << key << " output " << number;
    }
  }
}

TEST_P(PlantedTransformerFault, NoSubtractionOfTheLargestLogit) {
  take("softmax:rows=1,cols=50");
  Tensor output(problem.first_output());
  float total = 0;
  for (int i = 0; i < 50; ++i) {
    total += std::exp(static_cast<float>(inputs[0].at(i)));
  }
  EXPECT_TRUE(std::isinf(total));

  take("attention:heads=1,q_len=2,kv_len=50,head_dim=16");
  float largest = 0;
  for (int key = 0; key < 50; ++key) {
    double logit = 0;
    for (int i = 0; i < 16; ++i) {
      logit += inputs[0].at(16 + i) * inputs[1].at(16 * key + i) / 4;
    }
    largest = std::max(largest, std::exp(static_cast<float>(logit)));
  }
  EXPECT_TRUE(std::isinf(largest));
  output = right_output();
  output.set(16, largest / total);
  expect_wrong(output);
}

TEST_P(PlantedTransformerFault, OneWrongTile) {
  for (const char* key : {"attention:heads=2,q_len=700,head_dim=64", "linear:m=96,n=1000,k=320",
                          "linear:m=96,n=1000,k=320,weights=q4_0", "swiglu:rows=600,cols=3500"}) {
    take(key);
    Tensor output = right_output();
    const std::int64_t columns = output.spec().dims.back();
    for (std::int64_t i = 0; i < 256; ++i) {
      const std::int64_t place = (48 + i / 16) * columns + 32 + i % 16;
      output.set(place, 0.8 * output.at(place));
    }
    expect_wrong(output);
  }
}

TEST_P(PlantedTransformerFault, SwappedNibbles) {
  take("linear:m=1,n=40,k=4096,weights=q4_0");
  expect_wrong(output_with([](Tensors& own) {
    for (std::int64_t i = 0; std::uint8_t& byte : own[1].as<std::uint8_t>()) {
      byte = i++ % 18 < 2 ? byte : std::rotl(byte, 4);
    }
  }));
}

TEST_P(PlantedTransformerFault, ANormThatIgnoresTheMean) {
  take("layer_norm:rows=1,cols=4096");
  Tensors without_bias;
  std::transform(inputs.begin(), inputs.end() - 1, std::back_inserter(without_bias),
                 [](const Tensor& input) { return input.clone(); });
  Tensor output = our_output(*device, problem_of("rms_norm:rows=1,cols=4096"), without_bias);
  for (std::int64_t i = 0; i < 4096; ++i) {
    output.set(i, output.at(i) + inputs[2].at(i));
  }
  expect_wrong(output);
}

TEST(TransformerShapes, WhatIsImpossibleIsNamed) {
  for (const auto& [key, cause] : std::map<std::string, std::string>{
           {"attention:heads=6,kv_heads=4,q_len=1,head_dim=8", "no multiple of kv_heads"},
           {"attention:heads=1,q_len=9,kv_len=8,head_dim=8,causal=1", "cannot pass kv_len"},
           {"attention:heads=1,q_len=9,head_dim=8,causal=0,window=2", "needs causal=1"},
           {"linear:m=1,n=1,k=33,weights=q4_0", "a multiple of 32"},
           {"linear:m=1,n=1,k=288,weights=q4_k", "a multiple of 256"},
           {"linear_bwd_data:m=1,n=1,k=32,weights=q4_0", "gradients need the weights in the dtype"},
           {"attention:heads=1,q_len=1,head_dim=8,v_head_dim=5000", "v_head_dim is past the limit"},
           {"attention:heads=1,q_len=1,head_dim=8,softcap=1001", "softcap"},
           {"linear:m=1,n=1,k=32,weights=q5", "choose from float"},
           {"rope:heads=1,len=1,head_dim=7", "must be even"},
           {"softmax:rows=1,cols=5000000", "limit of 4194304"}}) {
    EXPECT_THAT(refusal([&, own = key] { make_case(own); }), HasSubstr(cause));
  }
}

TEST_P(PlantedTransformerFault, RoundedActivationsAreInexactOnlyIfThatIsAllThatIsOff) {
  take("linear:m=40,n=900,k=512,weights=q8_0");
  const Problem wide = make_case("linear:m=40,n=900,k=512,weights=q8_0").problem;
  const auto output_with_codes_to = [&](float largest_code) {
    Tensors rounded;
    rounded.emplace_back(wide.inputs()[0]);
    rounded.push_back(inputs[1].clone());
    for (std::int64_t first = 0; first < inputs[0].spec().size(); first += 32) {
      float step = 0;
      for (std::int64_t i = first; i < first + 32; ++i) {
        step = std::max(step, static_cast<float>(std::abs(inputs[0].at(i))) / largest_code);
      }
      for (std::int64_t i = first; i < first + 32; ++i) {
        rounded[0].set(i, std::rint(static_cast<float>(inputs[0].at(i)) / step) *
                              static_cast<double>(Half(step)));
      }
    }
    const Tensor sums = our_output(*device, wide, rounded);
    Tensor output(problem.first_output());
    for (std::int64_t i = 0; i < sums.spec().size(); ++i) {
      output.set(i, sums.at(i));
    }
    return output;
  };
  const Algorithm like_ggml{.numerics = {.rounds_activations = true}};
  const Status status = check_output(problem, inputs, like_ggml, output_with_codes_to(127)).status;
  // In bf16, the result's own rounding can be the larger.
  EXPECT_TRUE(problem.types.input == Dtype::bf16 ? is_valid(status) : status == Status::inexact);
  EXPECT_EQ(check_output(problem, inputs, like_ggml, output_with_codes_to(7)).status,
            Status::wrong);
}

TEST(Float8, RoundsToTheNearestOfItsValuesAndSaturates) {
  for (int code = 0; code < 0x7E; ++code) {
    const auto value_of = [](int bits) {
      return static_cast<double>(std::bit_cast<Float8>(static_cast<std::uint8_t>(bits)));
    };
    EXPECT_EQ(Float8(-value_of(code)).bits, code + 0x80);
    EXPECT_EQ(Float8((value_of(code) + value_of(code + 1)) / 2).bits, code + code % 2);
  }
  EXPECT_EQ(Float8(1).bits, 0x38);
  EXPECT_EQ(Float8(0x1p-9).bits, 1);
  EXPECT_EQ(static_cast<double>(Float8(1e6)), 448);
  EXPECT_TRUE(std::isnan(static_cast<double>(Float8(NAN))));
}

}  // namespace
}  // namespace opscope::test
