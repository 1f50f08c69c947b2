// The 64-bit sums of the s16 product, of which a convolution's mantissas show only a part.

#include "kernels/cpu/convolution/int_gemm.h"

#include <gtest/gtest.h>
#include <hwy/aligned_allocator.h>

#include <array>
#include <vector>

#include "tests/support/instruction_sets.h"

namespace opscope::test {
namespace {

/// Both ends of the high byte's range, and its middle, with both ends of the low byte's.
constexpr std::array<std::int16_t, 12> extreme_words{-32768, -32641, -32513, -256,  -129,  -1,
                                                     0,      128,    255,    32512, 32640, 32767};

/// Each row and each column holds one of those throughout, so that its errors never cancel.
std::vector<std::int64_t> sums_of_extremes(cpu::gemm::Operands operands, std::int64_t depth) {
  namespace gemm = cpu::gemm;
  constexpr std::int64_t count = std::ssize(extreme_words);
  const std::int64_t stride = round_up(depth, gemm::step_depth(operands));
  std::vector<std::int16_t> rows;
  for (const std::int16_t word : extreme_words) {
    rows.insert(rows.end(), stride, word);
  }
  std::vector<std::uint8_t> high_bytes(rows.size());
  gemm::take_high_bytes(operands, rows.data(), std::ssize(rows), high_bytes.data());

  std::vector<std::int16_t> columns;
  for (std::int64_t i = 0; i < depth; ++i) {
    columns.insert(columns.end(), extreme_words.begin(), extreme_words.end());
  }
  gemm::Right right{operands, nullptr, depth, count};
  const auto packed = hwy::AllocateAligned<std::uint8_t>(right.bytes());
  right.data = packed.get();
  gemm::pack(columns.data(), count, right);

  std::vector<std::int64_t> sums(count * count);
  const std::int64_t block = gemm::block_depth(operands, depth, depth);
  for (std::int64_t done = 0; done < depth; done += block) {
    gemm::multiply({&rows[done], &high_bytes[done], count, stride, gemm::step_depth(operands)},
                   right, {done, std::min(block, depth - done), 0, count},
                   {sums.data(), count, done > 0});
  }
  return sums;
}

TEST(IntGemm, SumsOfExtremeWordsAreExact) {
  with_every_dot_step([](cpu::DotStep step) {
    for (const std::int64_t depth : {1, 127, 128, 133, 504, 505, 2048, 2049, 4999}) {
      std::vector<std::int64_t> want;
      for (const std::int64_t a : extreme_words) {
        for (const std::int64_t b : extreme_words) {
          want.push_back(depth * a * b);
        }
      }
      EXPECT_EQ(sums_of_extremes(cpu::gemm::s16_operands(step), depth), want) << depth;
    }
  });
}

}  // namespace
}  // namespace opscope::test
