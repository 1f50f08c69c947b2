#include "kernels/cpu/fill.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/cpu/memory.h"
#include "tests/support/expect.h"
#include "tests/support/instruction_sets.h"

namespace opscope::test {
namespace {

using Kind = Distribution::Kind;

std::vector<double> draw(Distribution distribution, Dtype dtype, std::int64_t count,
                         std::uint64_t seed = 7) {
  Tensor tensor({.dtype = dtype, .dims = {count + 1}});
  cpu::fill(distribution, seed, dtype, tensor.data(), count);
  EXPECT_EQ(tensor.at(count), 0) << "it wrote past the end";
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = tensor.at(i);
  }
  return values;
}

double moment(const std::vector<double>& values, int power) {
  double sum = 0;
  for (const double value : values) {
    sum += std::pow(value, power);
  }
  return sum / static_cast<double>(values.size());
}

double largest(const std::vector<double>& values) {
  return std::max(std::ranges::max(values), -std::ranges::min(values));
}

TEST(Fill, DistributionsHaveTheirMomentsOnEveryInstructionSet) {
  on_every_instruction_set([] {
    const auto uniform = draw({Kind::uniform, 2}, Dtype::f32, 300'001);
    EXPECT_NEAR(moment(uniform, 1), 0, 0.01);
    EXPECT_NEAR(moment(uniform, 2), 4.0 / 3, 0.01);
    const auto normal = draw({Kind::normal, 0.2F}, Dtype::f32, 300'001);
    EXPECT_NEAR(moment(normal, 1), 0, 0.002);
    EXPECT_NEAR(std::sqrt(moment(normal, 2)), 0.2, 0.002);
    EXPECT_NEAR(moment(normal, 4) / std::pow(0.2, 4), 3, 0.08);
    const auto truncated = draw({Kind::truncated_normal, 1}, Dtype::f32, 300'001);
    EXPECT_NEAR(std::sqrt(moment(truncated, 2)), 0.8796, 0.005);
    EXPECT_LE(largest(truncated), 2);
  });
}

TEST(Fill, NarrowFloatsAreTheNearestToTheF32Values) {
  on_every_instruction_set([] {
    // Some are subnormal in f16.
    const auto wide = draw({Kind::uniform, 0.001F}, Dtype::f32, 5000);
    const auto brain = draw({Kind::uniform, 0.001F}, Dtype::bf16, 5000);
    const auto half = draw({Kind::uniform, 0.001F}, Dtype::f16, 5000);
    for (std::size_t i = 0; i < wide.size(); ++i) {
      ASSERT_EQ(brain[i], static_cast<double>(BFloat16(wide[i])));
      ASSERT_EQ(half[i], static_cast<double>(Half(wide[i])));
    }
  });
}

TEST(Fill, DependsOnTheSeedAndNotOnTheThreads) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const auto alone = draw({Kind::normal, 1}, Dtype::s8, 50'003);
  omp_set_num_threads(3);
  EXPECT_EQ(draw({Kind::normal, 1}, Dtype::s8, 50'003), alone);
  EXPECT_NE(draw({Kind::normal, 1}, Dtype::s8, 50'003, 8), alone);
  omp_set_num_threads(threads);
}

TEST(Fill, UsesTheWholeMantissa) {
  const auto values = draw({Kind::uniform, 1}, Dtype::f32, 10'000);
  const auto odd = std::ranges::count_if(values, [](double value) {
    return (std::bit_cast<int>(static_cast<float>(value)) & 1) != 0;
  });
  EXPECT_GT(odd, 4000);
}

TEST(Fill, Int8IsMxnetsQuantizationOfTheFloatData) {
  const auto real = draw({Kind::normal, 0.2F}, Dtype::f32, 10'007);
  const auto quantized = draw({Kind::normal, 0.2F}, Dtype::s8, 10'007);
  const float scale = 127 / static_cast<float>(largest(real));
  for (std::size_t i = 0; i < real.size(); ++i) {
    const auto x = static_cast<float>(real[i]);
    ASSERT_EQ(quantized[i],
              std::copysign(std::trunc(std::min(std::abs(x) * scale + 0.5F, 127.0F)), x));
  }
  EXPECT_EQ(largest(quantized), 127);
}

TEST(Fill, NarrowFloatsFollowTheFloatData) {
  const auto real = draw({Kind::uniform, 1}, Dtype::f32, 999);
  const auto half = draw({Kind::uniform, 1}, Dtype::f16, 999);
  const auto brain = draw({Kind::uniform, 1}, Dtype::bf16, 999);
  for (std::size_t i = 0; i < real.size(); ++i) {
    ASSERT_NEAR(half[i], real[i], 0x1p-10);
    ASSERT_NEAR(brain[i], real[i], 0x1p-7);
  }
}

TEST(Fill, SmallIntegersAreNotRescaled) {
  const auto values = draw({Kind::integers, 3}, Dtype::s8, 1000);
  EXPECT_THAT(std::set(values.begin(), values.end()), ElementsAre(-3, -2, -1, 0, 1, 2, 3));
}

TEST(Fill, PositiveDataStopsShortOfItsLimit) {
  const auto mantissas = draw({Kind::positive, 1}, Dtype::s16, 1'000'000);
  EXPECT_EQ(std::ranges::min(mantissas), 0);
  EXPECT_EQ(std::ranges::max(mantissas), 32766);
  EXPECT_NEAR(moment(draw({Kind::positive, 1}, Dtype::f32, 100'000), 1), 0.5, 0.005);
}

TEST(Half, EveryBitPatternConvertsAsTheCompilerDoes) {
  for (int bits = 0; bits < 65536; ++bits) {
    const auto pattern = static_cast<std::uint16_t>(bits);
    ASSERT_THAT(static_cast<double>(std::bit_cast<Half>(pattern)),
                testing::NanSensitiveDoubleEq(std::bit_cast<_Float16>(pattern)));
  }
}

TEST(Transpose, MovesEachMatrixOnItsOwn) {
  const std::vector<std::int16_t> source{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  std::vector<std::int16_t> target(source.size());
  cpu::transpose(source.data(), target.data(), 2, 2, 2, 3);
  EXPECT_THAT(target, ElementsAre(1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12));
}

}  // namespace
}  // namespace opscope::test
