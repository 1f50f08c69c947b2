#include <bit>

#include "tests/emulation/kernels/cuda/ptx.h"

namespace opscope::cuda::ptx::emulated {
namespace {

template <class T>
std::array<T, 32> gather(const T& own) {
  static_assert(sizeof(T) <= sizeof(emulation::Gift));
  emulation::Gift gift{};
  std::memcpy(gift.data(), &own, sizeof(own));
  const auto& given = emulation::gather_in_warp(gift);
  std::array<T, 32> lanes;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    std::memcpy(&lanes[lane], given[lane].data(), sizeof(own));
  }
  return lanes;
}

/// Tensor cores cut off what an f32 cannot hold, and do not round it.
float truncated(double sum) {
  const auto rounded = static_cast<float>(sum);
  return std::abs(rounded) > std::abs(sum) ? std::nextafter(rounded, 0.0F) : rounded;
}

}  // namespace

Words<4> spread_matrices(const std::array<std::uint16_t, 8>& row, bool transposed) {
  const auto rows = gather(row);
  const unsigned outer = threadIdx.x % 32 / 4;
  Words<4> words{};
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    for (unsigned half = 0; half < 2; ++half) {
      const unsigned inner = threadIdx.x % 4 * 2 + half;
      const unsigned element =
          transposed ? rows[8 * matrix + inner][outer] : rows[8 * matrix + outer][inner];
      words[matrix] |= element << (16 * half);
    }
  }
  return words;
}

/// Integers are summed in int, so that UBSan reports what would silently wrap on a GPU.
template <class A, class B, class Sum, std::size_t Sums, std::size_t Left, std::size_t Right>
void mma(std::array<Sum, Sums>& sums, const Words<Left>& a, const Words<Right>& b) {
  using Wide = std::conditional_t<std::is_integral_v<Sum>, int, double>;
  constexpr std::size_t per_word = 4 / sizeof(A);
  struct Lane {
    std::array<std::array<A, per_word>, Left> a;
    std::array<std::array<B, per_word>, Right> b;
  };
  const auto lanes =
      gather(Lane{std::bit_cast<decltype(Lane::a)>(a), std::bit_cast<decltype(Lane::b)>(b)});
  emulation::Card& card = emulation::card();
  ++card.products;
  for (std::size_t i = 0; i < Sums; ++i) {
    // Four lanes hold a row, or a column.
    const Lane* const row = &lanes[std::size_t{threadIdx.x} % 32 / 4 * 4];
    const Lane* const column = &lanes[(std::size_t{threadIdx.x} % 4 * 2 + i % 2) * 4];
    Wide sum = sums[i] + (card.spoils_products ? 1000 : 0);
    for (std::size_t k = 0; k < per_word; ++k) {
      for (std::size_t word = 0; word < Right; ++word) {
        for (std::size_t lane = 0; lane < 4; ++lane) {
          sum += static_cast<Wide>(row[lane].a[word * (Left / Right) + i / 2][k]) *
                 static_cast<Wide>(column[lane].b[word][k]);
        }
      }
    }
    if constexpr (std::is_integral_v<Sum>) {
      sums[i] = sum;
    } else {
      sums[i] = truncated(sum);
    }
  }
}

using std::int8_t, std::uint8_t;
template void mma<int8_t, int8_t>(std::array<int, 4>&, const Words<4>&, const Words<2>&);
template void mma<int8_t, uint8_t>(std::array<int, 4>&, const Words<4>&, const Words<2>&);
template void mma<uint8_t, int8_t>(std::array<int, 4>&, const Words<4>&, const Words<2>&);
template void mma<uint8_t, uint8_t>(std::array<int, 4>&, const Words<4>&, const Words<2>&);
template void mma<int8_t, int8_t>(std::array<int, 2>&, const Words<1>&, const Words<1>&);
template void mma<int8_t, uint8_t>(std::array<int, 2>&, const Words<1>&, const Words<1>&);
template void mma<uint8_t, int8_t>(std::array<int, 2>&, const Words<1>&, const Words<1>&);
template void mma<uint8_t, uint8_t>(std::array<int, 2>&, const Words<1>&, const Words<1>&);
template void mma<Half, Half>(std::array<float, 4>&, const Words<4>&, const Words<2>&);
template void mma<Half, Half>(std::array<float, 4>&, const Words<2>&, const Words<1>&);
template void mma<BFloat16, BFloat16>(std::array<float, 4>&, const Words<4>&, const Words<2>&);

}  // namespace opscope::cuda::ptx::emulated
