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

template <std::size_t Count>
using Words = std::array<unsigned, Count>;

/// Each lane gives a row of one of four matrices, and gets two elements of each.
Words<4> spread_matrices(const std::array<std::uint16_t, 8>& row, bool transposed);

inline Words<4> load_matrices(const void* row, bool transposed) {
  require_shared_run(row);
  const auto elements = *static_cast<const std::array<std::uint16_t, 8>*>(row);
  return spread_matrices(elements, transposed);
}

template <class A, class B, class Sum, std::size_t Sums, std::size_t Left, std::size_t Right>
void mma(std::array<Sum, Sums>& sums, const Words<Left>& a, const Words<Right>& b);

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

using GroupSums = std::array<std::array<float, 4>, 16>;

// Here a product is over when it has been started, so a missing wait does not show.
inline void share_with_products() {}
inline void wgmma_fence(GroupSums& /*sums*/) {}
inline void wgmma_commit() {}
inline void wgmma_wait(GroupSums& /*sums*/) {}

template <class T>
void wgmma_m64n128k16(GroupSums& sums, const std::array<unsigned, 4>& a, const void* b) {
  if (capability() != 90) {
    emulation::trap("only sm_90a has this instruction");
  }
  const auto first = static_cast<std::size_t>(static_cast<const std::byte*>(b) - shared_memory());
  for (std::size_t band = 0; band < sums.size(); ++band) {
    emulated::Words<2> words{};
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::size_t place = first + (8 * band + threadIdx.x % 32 / 4) * 128 + 16 * i;
      const std::byte* const pack = shared_memory() + (place ^ place / 128 % 8 * 16);
      emulated::require_shared_run(pack);
      std::memcpy(&words[i], pack + threadIdx.x % 4 * sizeof(unsigned), sizeof(unsigned));
    }
    emulated::mma<T, T>(sums[band], a, words);
  }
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
