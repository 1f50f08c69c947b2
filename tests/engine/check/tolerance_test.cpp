// Float tolerances against simulated hardware: honest rounding passes, and a narrower type fails.

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>

#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/tolerance.h"
#include "kernels/reference/conv.h"
#include "tests/support/expect.h"

namespace opscope::test {
namespace {

struct Hardware {
  int input_bits = 23;       ///< Of mantissa kept, by truncation.
  int products_per_add = 1;  ///< More than one is a matrix unit, which truncates its accumulator.
};

float cut(double value, int bits) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) &
                              ~((1U << (23 - bits)) - 1));
}

float toward_zero(double value) {
  const auto rounded = static_cast<float>(value);
  return std::abs(rounded) > std::abs(value) ? std::nextafter(rounded, 0.0F) : rounded;
}

Tensor simulate(const Problem& problem, const Tensors& inputs, const Hardware& hardware) {
  const Convolution conv = as_convolution(problem);
  Tensor output(problem.first_output());
  const std::int64_t size = output.spec().size();
#pragma omp parallel for
  for (std::int64_t i = 0; i < size; ++i) {
    double sum = 0;
    int terms = 0;
    reference::for_each_conv_term(conv.shape, conv.pass, i, [&](std::int64_t a, std::int64_t b) {
      sum += double{cut(inputs[0].at(a), hardware.input_bits)} *
             cut(inputs[1].at(b), hardware.input_bits);
      if (++terms % hardware.products_per_add == 0) {
        sum = hardware.products_per_add == 1 ? static_cast<float>(sum) : toward_zero(sum);
      }
    });
    output.set(i, sum);
  }
  return output;
}

/// Reductions of 1 to 200,000 products; the larger outputs get the projection.
std::vector<std::string> shapes() {
  return {"conv_fwd:n=17,c=1,h=64,w=64,k=32,r=1,s=1",
          "conv_fwd:n=4,c=3,h=50,w=50,k=64,r=3,s=3,pad_h=1,pad_w=1",
          "conv_fwd:n=2,c=256,h=9,w=9,k=96,r=3,s=3",
          "conv_bwd_data:n=2,c=96,h=12,w=12,k=256,r=3,s=3,stride_h=2,groups=2",
          "conv_bwd_weights:n=32,c=3,h=80,w=80,k=4,r=2,s=2"};
}

Verdict check_simulated(const std::string& shape, const std::string& dtype, const char* fill,
                        const Hardware& hardware) {
  const Problem problem = make_case(shape + ",dtype=" + dtype).problem;
  const Tensors inputs = make_inputs(problem, find_fill(fill), 3);
  return check_output(problem, inputs, {}, simulate(problem, inputs, hardware));
}

TEST(Tolerance, PassesHonestRounding) {
  const std::vector<std::pair<std::string, Hardware>> machines{
      {"f32", {}}, {"tf32", {10, 4}}, {"f16", {23, 8}}, {"bf16", {23, 8}}};
  for (const std::string& shape : shapes()) {
    for (const auto& [dtype, hardware] : machines) {
      for (const char* fill : {"uniform", "mxnet-normal"}) {
        const Verdict verdict = check_simulated(shape, dtype, fill, hardware);
        EXPECT_EQ(verdict.status, Status::ok) << shape << ' ' << dtype << ": " << verdict.reason;
      }
    }
  }
}

TEST(Tolerance, FailsTf32DisguisedAsF32) {
  for (const std::string& shape : shapes()) {
    EXPECT_EQ(check_simulated(shape, "f32", "uniform", {10, 4}).status, Status::wrong) << shape;
  }
}

TEST(Tolerance, FailsEachNarrowTypeWhenItLosesMoreBits) {
  const std::string shape = shapes()[2];
  EXPECT_EQ(check_simulated(shape, "tf32", "uniform", {7, 4}).status, Status::wrong);
  EXPECT_EQ(check_simulated(shape, "f16", "uniform", {7, 8}).status, Status::wrong);
  EXPECT_EQ(check_simulated(shape, "bf16", "uniform", {4, 8}).status, Status::wrong);
}

TEST(Tolerance, PassesTheBiasOfALongPositiveF32SumButNotAMissingImage) {
  for (const int images : {16, 64, 256}) {
    const Problem problem =
        make_case(fmt::format("conv_bwd_weights:n={},c=1,h=224,w=224,k=1,r=1,s=1", images)).problem;
    Tensors inputs = make_inputs(problem, find_fill("positive"), 3);
    const Tensor honest = simulate(problem, inputs, {});
    const Verdict verdict = check_output(problem, inputs, {}, honest);
    EXPECT_EQ(verdict.status, Status::ok) << images << ": " << verdict.reason;
    if (images <= 64) {
      Tensor short_of_one = honest.clone();
      short_of_one.set(0, honest.at(0) * (images - 1) / images);
      EXPECT_EQ(check_output(problem, inputs, {}, short_of_one).status, Status::wrong) << images;
    }
  }
}

TEST(Tolerance, AllowsNoBiasInASumWithRandomSigns) {
  const SumScale scale{.length = 1 << 24, .terms = 1000, .total = 5000};
  EXPECT_NEAR(sum_tolerance(Dtype::f32, {}, scale), 8 * 0x1p-24 * 0x1p12 * 6000, 1e-3);
}

enum class Fault : std::uint8_t { none, zeros, shifted_pad, dropped_channel, dropped_piece };

/// Sums each of `pieces` runs of products exactly, and adds them up in the output's type.
Tensor simulate_split(const Problem& problem, const Tensors& inputs, std::int64_t pieces,
                      Fault fault) {
  Convolution conv = as_convolution(problem);
  if (fault == Fault::shifted_pad) {
    ++conv.shape.axes[2].pad_begin;
    --conv.shape.axes[2].pad_end;
  }
  const TensorSpec& first = inputs[0].spec();
  const std::int64_t channel_size = first.size() / first.dims[0] / first.dims[1];
  const std::int64_t length = reduction_length(conv.shape, conv.pass);
  Tensor output(problem.first_output());
  const std::int64_t size = output.spec().size();
  const auto widen = [](const Tensor& tensor) {
    std::vector<double> values(tensor.spec().size());
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = tensor.at(i);
    }
    return values;
  };
  std::vector<double> left = widen(inputs[0]);
  const std::vector<double> right = widen(inputs[1]);
  for (std::int64_t i = 0; fault == Fault::dropped_channel && i < first.size(); ++i) {
    left[i] = i / channel_size % first.dims[1] == 1 ? 0 : left[i];
  }
  for (std::int64_t i = 0; i < size; ++i) {
    std::vector<double> sums(pieces);
    std::int64_t term = 0;
    reference::for_each_conv_term(conv.shape, conv.pass, i, [&](std::int64_t a, std::int64_t b) {
      sums[term++ * pieces / length] += left[a] * right[b];
    });
    sums[1] = fault == Fault::dropped_piece ? 0 : sums[1];
    output.set(i, 0);
    for (const double sum : sums) {
      output.set(i, fault == Fault::zeros ? 0 : output.at(i) + sum);
    }
  }
  return output;
}

/// The first is checked element by element; the second is sampled and projected.
constexpr std::array split_shapes{
    "conv_bwd_weights:n=8,c=3,h=32,w=32,k=4,r=3,s=3,pad_h=1,pad_w=1",
    "conv_bwd_weights:n=4,c=24,h=14,w=14,k=96,r=3,s=3,pad_h=1,pad_w=1"};

struct Split {
  const char* shape;
  const char* dtype;
  const char* fill;
  std::int64_t pieces;

  std::string label() const { return fmt::format("{} {} {} {}", shape, dtype, fill, pieces); }

  Verdict check(Fault fault, std::int64_t declared_pieces) const {
    const Problem problem = make_case(fmt::format("{},dtype={}", shape, dtype)).problem;
    const Tensors inputs = make_inputs(problem, find_fill(fill), pieces);
    return check_output(problem, inputs, {.numerics = {.rounded_partial_sums = declared_pieces}},
                        simulate_split(problem, inputs, pieces, fault));
  }
};

TEST(Tolerance, CallsRoundedPartialSumsInexactOnlyIfTheyAreDeclared) {
  for (const char* shape : split_shapes) {
    for (const char* dtype : {"f16", "bf16"}) {
      for (const char* fill : {"uniform", "positive"}) {
        for (const std::int64_t pieces : {9, 256}) {
          const Split split{shape, dtype, fill, pieces};
          const Verdict verdict = split.check(Fault::none, pieces);
          EXPECT_TRUE(is_valid(verdict.status)) << split.label() << ": " << verdict.reason;
          EXPECT_EQ(verdict.check.kind, shape == split_shapes[0] ? "full" : "sampled+projected");
          if (pieces == 256) {
            EXPECT_EQ(verdict.status, Status::inexact) << split.label();
          }
        }
      }
    }
  }
  EXPECT_EQ((Split{split_shapes[0], "bf16", "uniform", 256}.check(Fault::none, 0).status),
            Status::wrong);
}

TEST(Tolerance, FailsFaultsUnderTheWidestAllowanceForPartialSums) {
  for (const char* dtype : {"f16", "bf16"}) {
    for (const Fault fault : {Fault::zeros, Fault::shifted_pad, Fault::dropped_channel}) {
      const Split zero_mean{split_shapes[0], dtype, "uniform", 64};
      EXPECT_EQ(zero_mean.check(fault, 1 << 20).status, Status::wrong) << zero_mean.label();
      // A shift hardly changes a sum of positive products.
      const Split positive{split_shapes[0], dtype, "positive", 64};
      EXPECT_TRUE(fault == Fault::shifted_pad ||
                  positive.check(fault, 1 << 20).status == Status::wrong)
          << positive.label();
    }
  }
}

/// With many more pieces than these, one of them is less than the others' rounding.
TEST(Tolerance, FailsADroppedPiece) {
  for (const char* shape : split_shapes) {
    for (const Split& split :
         {Split{shape, "f16", "uniform", 256}, Split{shape, "bf16", "uniform", 64},
          Split{shape, "f16", "positive", 32}, Split{shape, "bf16", "positive", 9}}) {
      EXPECT_EQ(split.check(Fault::dropped_piece, split.pieces).status, Status::wrong)
          << split.label();
    }
  }
}

}  // namespace
}  // namespace opscope::test
