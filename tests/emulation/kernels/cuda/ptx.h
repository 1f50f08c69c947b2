#pragma once

#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "tests/emulation/cuda_bf16.h"
#include "tests/emulation/cuda_fp16.h"
#include "tests/emulation/cuda_runtime.h"

// Stands in for kernels/cuda/ptx.h. fragments_test.cpp holds it against the PTX manual and CuTe.
namespace opscope::cuda::ptx {

inline int capability() {
  return emulation::card().capability;
}

inline std::byte* shared_memory() {
  return emulation::dynamic_shared_memory().data();
}

namespace emulated {

inline void require_sm80() {
  if (capability() < 80) {
    emulation::trap("sm_75 lacks this instruction");
  }
}

inline void require_shared_run(const void* run) {
  const std::ptrdiff_t place = static_cast<const std::byte*>(run) - shared_memory();
  if (place % 16 != 0 || place < 0 || place >= std::ssize(emulation::dynamic_shared_memory())) {
    emulation::trap("16 bytes of shared memory are misaligned, or not the block's");
  }
}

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

inline std::array<unsigned, 4> load_matrices(const void* row, bool transposed) {
  require_shared_run(row);
  const auto rows = gather(*static_cast<const std::array<std::uint16_t, 8>*>(row));
  const unsigned outer = threadIdx.x % 32 / 4;
  std::array<unsigned, 4> words{};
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

/// Tensor cores cut off what an f32 cannot hold, and do not round it.
inline float truncated(double sum) {
  const auto rounded = static_cast<float>(sum);
  return std::abs(rounded) > std::abs(sum) ? std::nextafter(rounded, 0.0F) : rounded;
}

/// Integers are summed in int, so that UBSan reports what would silently wrap on a GPU.
template <class A, class B, class Sum, std::size_t Sums, std::size_t Left, std::size_t Right>
void mma(std::array<Sum, Sums>& sums, const std::array<unsigned, Left>& a,
         const std::array<unsigned, Right>& b) {
  using Wide = std::conditional_t<std::is_integral_v<Sum>, int, double>;
  constexpr std::size_t per_word = 4 / sizeof(A);
  struct Words {
    std::array<std::array<A, per_word>, Left> a;
    std::array<std::array<B, per_word>, Right> b;
  };
  const auto lanes =
      gather(Words{std::bit_cast<decltype(Words::a)>(a), std::bit_cast<decltype(Words::b)>(b)});
  emulation::Card& card = emulation::card();
  ++card.products;
  for (std::size_t i = 0; i < Sums; ++i) {
    // Four lanes hold a row, or a column.
    const Words* const row = &lanes[std::size_t{threadIdx.x} % 32 / 4 * 4];
    const Words* const column = &lanes[(std::size_t{threadIdx.x} % 4 * 2 + i % 2) * 4];
    Wide sum = sums[i] + (card.spoils_products ? 1000 : 0);
    for (std::size_t term = 0; term < 4 * Right * per_word; ++term) {
      const auto [lane, word, k] = std::array{term % 4, term / 4 % Right, term / 4 / Right};
      sum += static_cast<Wide>(row[lane].a[word * (Left / Right) + i / 2][k]) *
             static_cast<Wide>(column[lane].b[word][k]);
    }
    if constexpr (std::is_integral_v<Sum>) {
      sums[i] = sum;
    } else {
      sums[i] = truncated(sum);
    }
  }
}

}  // namespace emulated

/// It lands as late as it may, and spoils its target at once. So a missing wait shows, and so does
/// a missing barrier before it.
inline void copy_async(void* to, const void* from, bool exists) {
  using Bytes = std::array<std::byte, 16>;
  emulated::require_sm80();
  emulated::require_shared_run(to);
  emulation::pending_copies().push_back(
      {static_cast<std::byte*>(to),
       exists ? std::bit_cast<Bytes>(*static_cast<const uint4*>(from)) : Bytes{}});
  std::memset(to, 0x7B, sizeof(Bytes));
}

inline void commit_group() {
  emulated::require_sm80();
  for (emulation::PendingCopy& copy : emulation::pending_copies()) {
    ++copy.later_groups;
  }
}

template <int Left>
void wait_group() {
  std::erase_if(emulation::pending_copies(), [](const emulation::PendingCopy& copy) {
    if (copy.later_groups >= Left) {
      std::ranges::copy(copy.bytes, copy.to);
    }
    return copy.later_groups >= Left;
  });
}

inline std::array<unsigned, 4> load_matrices(const void* row) {
  return emulated::load_matrices(row, false);
}

inline std::array<unsigned, 4> load_transposed_matrices(const void* row) {
  return emulated::load_matrices(row, true);
}

template <class A, class B>
void mma_m16n8k32(std::array<int, 4>& sums, const std::array<unsigned, 4>& a,
                  const std::array<unsigned, 2>& b) {
  emulated::require_sm80();
  emulated::mma<A, B>(sums, a, b);
}

template <class A, class B>
void mma_m8n8k16(int& first, int& second, unsigned a, unsigned b) {
  std::array sums{first, second};
  emulated::mma<A, B>(sums, std::array{a}, std::array{b});
  first = sums[0];
  second = sums[1];
}

template <class T>
void mma_m16n8k16(std::array<float, 4>& sums, const std::array<unsigned, 4>& a,
                  const std::array<unsigned, 2>& b) {
  emulated::require_sm80();
  emulated::mma<T, T>(sums, a, b);
}

inline void mma_m16n8k8(std::array<float, 4>& sums, const std::array<unsigned, 2>& a, unsigned b) {
  emulated::mma<__half, __half>(sums, a, std::array{b});
}

inline unsigned mask_and_flip(unsigned bits, unsigned mask, unsigned flips) {
  return (bits & mask) ^ flips;
}

/// A unit in the last place too small, as the GPU's may be.
inline float reciprocal(float x) {
  return std::nextafter(1 / x, 0.0F);
}

inline std::int64_t nanoseconds() {
  return clock64();
}

}  // namespace opscope::cuda::ptx
