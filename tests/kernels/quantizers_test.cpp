#include <omp.h>

#include <cmath>
#include <limits>

#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/fill.h"
#include "kernels/cpu/rowwise.h"
#include "kernels/reference/quantize.h"
#include "tests/support/expect.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/property.h"

namespace opscope::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes encode(const RowwiseShape& shape, const std::vector<float>& values, RoundingSeed seed) {
  Bytes coded(shape.rows * shape.row_bytes(), 0xEE);
  cpu::rowwise_encode(shape, values.data(), seed, coded.data());
  return coded;
}

std::vector<float> decode(const RowwiseShape& shape, const Bytes& coded) {
  std::vector<float> values(shape.rows * shape.cols);
  EXPECT_TRUE(cpu::rowwise_decode(shape, coded.data(), values.data()));
  return values;
}

TEST(Rowwise, ConsecutiveElementsGoToConsecutiveBytes) {
  EXPECT_THAT(encode({1, 5, 2}, {0, 1, 2, 3, 1}, {}),
              ElementsAre(2, 3, 0, 0, 0, 0, 0, 0, 0x40, 0x40, 0x18, 0x0D));
}

TEST(Rowwise, AConstantRowDecodesExactly) {
  const std::vector<float> row(100, -0.3F);
  EXPECT_EQ(decode({1, 100, 4}, encode({1, 100, 4}, row, 5)), row);
}

TEST(Rowwise, StochasticRoundingIsUnbiasedAndWithinOneStep) {
  for (const int bits : {1, 2, 4, 8}) {
    const RowwiseShape shape{1000, 1002, bits};
    const auto top = static_cast<float>(shape.top_code());
    std::vector<float> values(shape.rows * shape.cols, 0.3F);
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      values[row * shape.cols] = 0;
      values[row * shape.cols + 1] = top;
    }
    const Bytes coded = encode(shape, values, bits);
    const std::vector<float> restored = decode(shape, coded);
    double error = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_LE(std::abs(restored[i] - values[i]), 1);
      error += restored[i] - values[i];
    }
    EXPECT_LT(std::abs(error), 4 * std::sqrt(1e6 * 0.3 * 0.7)) << bits;
    EXPECT_FALSE(std::equal(coded.begin(), coded.begin() + shape.row_bytes(),
                            coded.begin() + shape.row_bytes()))
        << "equal rows must get different noise";
  }
}

TEST(Rowwise, ASeedGivesTheSameBytesAtAnyThreadCount) {
  const int usual = omp_get_max_threads();
  for (const RowwiseShape shape : {RowwiseShape{1, 300'001, 2}, RowwiseShape{301, 1001, 1}}) {
    std::vector<float> values(shape.rows * shape.cols);
    cpu::fill({}, 1, Dtype::f32, values.data(), std::ssize(values));
    const Bytes first = encode(shape, values, 9);
    on_every_instruction_set([&] {
      for (const int threads : {1, 3, 7}) {
        omp_set_num_threads(threads);
        EXPECT_TRUE(encode(shape, values, 9) == first);
      }
    });
    EXPECT_FALSE(encode(shape, values, 10) == first);
  }
  omp_set_num_threads(usual);
}

TEST(Rowwise, AHeaderThatDisagreesIsReportedAndNotFollowed) {
  const RowwiseShape shape{2, 13, 2};
  for (const std::size_t byte : {0, 1}) {
    Bytes coded = encode(shape, std::vector<float>(26, 1), {});
    coded[shape.row_bytes() + byte] = 255;
    std::vector<float> values(26);
    EXPECT_FALSE(cpu::rowwise_decode(shape, coded.data(), values.data()));
    EXPECT_EQ(first_bad_header(shape, coded.data()), 1);
  }
}

TEST(Quantizers, NanIsLeftOutOfTheRangeAndCodedAsZero) {
  const std::vector<float> values{1, NAN, -2};
  std::vector<std::int8_t> codes(3);
  cpu::quantize_int8(values.data(), 3, cpu::find_range(values.data(), 3), codes.data());
  EXPECT_THAT(codes, ElementsAre(64, 0, -127));
  EXPECT_THAT(decode({1, 3, 2}, encode({1, 3, 2}, values, {})), ElementsAre(1, -2, -2));
}

TEST(Quantizers, FollowTheReferenceOnNanInfinityAndTheEndsOfTheRange) {
  using Limits = std::numeric_limits<float>;
  const std::vector<float> odd{
      NAN,  -NAN,  INFINITY, -INFINITY, Limits::max(), Limits::lowest(), Limits::denorm_min(),
      0.0F, -0.0F, 0.5F};
  on_every_instruction_set([&] {
    check_property(300, [&] {
      const RowwiseShape shape{1, pick(1, 150), 1 << pick(0, 3)};
      std::vector<float> values(shape.cols, pick_from(odd));
      for (std::int64_t left = pick(0, 4); left > 0; --left) {
        values[pick(0, shape.cols - 1)] = pick_from(odd);
      }
      const RoundingSeed seed = pick(0, 1) == 0 ? RoundingSeed() : RoundingSeed(3);
      Bytes want(shape.row_bytes());
      reference::rowwise_encode(shape, 0, values, seed, want.data());
      RC_ASSERT(encode(shape, values, seed) == want);

      std::vector<std::int8_t> codes(shape.cols);
      cpu::quantize_int8(values.data(), shape.cols, cpu::find_range(values.data(), shape.cols),
                         codes.data());
      for (std::size_t i = 0; i < codes.size(); ++i) {
        RC_ASSERT(codes[i] == reference::quantize_int8(values[i], reference::range_of(values)));
      }
    });
  });
}

}  // namespace
}  // namespace opscope::test
