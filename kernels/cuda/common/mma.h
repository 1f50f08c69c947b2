#pragma once

#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/ptx.h"

// Tensor cores and the copies that feed them, alike on every GPU: sm_75 makes each step out of
// smaller ones. ptx.h says which lane holds what.
namespace opscope::cuda {

using MmaLeft = std::array<unsigned, 4>;   ///< A lane's share of 16 rows by 32 bytes of terms.
using MmaRight = std::array<unsigned, 2>;  ///< Of 32 bytes of terms by 8 columns.

inline constexpr int mma_rows = 16;
inline constexpr int mma_columns = 8;

/// The g and the t of lane 4g + t.
__device__ inline int mma_group() {
  return Warp::lane() / 4;
}
__device__ inline int mma_member() {
  return Warp::lane() % 4;
}

/// For bytes of the types `A` and `B`.
template <class A, class B>
__device__ void multiply_bytes(std::array<int, 4>& sums, const MmaLeft& left,
                               const MmaRight& right) {
  if (ptx::capability() >= 80) {
    ptx::mma_m16n8k32<A, B>(sums, left, right);
  } else {
    ptx::mma_m8n8k16<A, B>(sums[0], sums[1], left[0], right[0]);
    ptx::mma_m8n8k16<A, B>(sums[2], sums[3], left[1], right[0]);
    ptx::mma_m8n8k16<A, B>(sums[0], sums[1], left[2], right[1]);
    ptx::mma_m8n8k16<A, B>(sums[2], sums[3], left[3], right[1]);
  }
}

/// For f16, and from sm_80 on for bf16.
template <class T>
__device__ void multiply_floats(std::array<float, 4>& sums, const MmaLeft& left,
                                const MmaRight& right) {
  if (ptx::capability() >= 80 || !std::is_same_v<T, __half>) {
    ptx::mma_m16n8k16<T>(sums, left, right);
  } else {
    ptx::mma_m16n8k8(sums, {left[0], left[1]}, right[0]);
    ptx::mma_m16n8k8(sums, {left[2], left[3]}, right[1]);
  }
}

/// Starts to copy 16 bytes to `ptx::shared_memory`. Unless the source `exists`, it writes zeros.
__device__ inline void start_copy(void* to, const void* from, bool exists) {
  if (ptx::capability() >= 80) {
    ptx::copy_async(to, from, exists);
  } else {
    *static_cast<FourWords*>(to) = exists ? *static_cast<const FourWords*>(from) : FourWords{};
  }
}

/// Makes a group of the copies that this thread has started since the last group.
__device__ inline void group_copies() {
  if (ptx::capability() >= 80) {
    ptx::commit_group();
  }
}

/// Waits for all but this thread's `Left` latest groups.
template <int Left>
__device__ void wait_for_copies() {
  if (ptx::capability() >= 80) {
    ptx::wait_group<Left>();
  }
}

}  // namespace opscope::cuda
