// The faults that the check finds in a transformer's operators.

#include <bit>
#include <cmath>
#include <utility>

#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/our_outputs.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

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

}  // namespace
}  // namespace opscope::test
