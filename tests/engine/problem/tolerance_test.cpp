// Float tolerances against simulated hardware: honest rounding passes, and a narrower type fails.

#include <bit>
#include <cmath>

#include "engine/measure/check.h"
#include "engine/measure/fill.h"
#include "engine/problem/conv.h"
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
  Tensor output(problem.output());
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

}  // namespace
}  // namespace opscope::test
