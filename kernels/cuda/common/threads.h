#pragma once

#include <array>
#include <bit>

#include "kernels/arithmetic.h"
#include "kernels/cuda/common/divisor.h"
#include "kernels/cuda/common/launch.h"

// How threads share out work, and how they load.
namespace opscope::cuda {

/// Neighbouring threads that work on one item together: a power of two, up to a block.
template <int Size>
struct Team {
  static constexpr int size = Size;
  static constexpr int per_block = block_size / Size;

  static constexpr std::int64_t blocks_for(std::int64_t items) {
    return divide_up(items, per_block);
  }
  __device__ static int lane() { return static_cast<int>(threadIdx.x % Size); }
  __device__ static std::int64_t first() {
    return std::int64_t{blockIdx.x} * per_block + threadIdx.x / Size;
  }
  __device__ static std::int64_t count() { return std::int64_t{gridDim.x} * per_block; }

  /// Every member must call it, and so must the rest of its warp. Each gets its team's result.
  template <class T, class Combine>
  __device__ static T reduce(T value, const Combine& combine) {
    static_assert(Size <= warp_size || Size == block_size);
#pragma unroll
    for (int distance = (Size < warp_size ? Size : warp_size) / 2; distance > 0; distance /= 2) {
      value = combine(value, __shfl_xor_sync(~0U, value, distance));
    }
    if constexpr (Size > warp_size) {
      value = across_warps(value, combine);
    }
    return value;
  }

 private:
  template <class T, class Combine>
  __device__ static T across_warps(T value, const Combine& combine) {
    __shared__ std::array<T, block_size / warp_size> partial;
    __syncthreads();  // An earlier reduction may still be reading.
    if (threadIdx.x % warp_size == 0) {
      partial[threadIdx.x / warp_size] = value;
    }
    __syncthreads();
    value = partial[0];
    for (int warp = 1; warp < block_size / warp_size; ++warp) {
      value = combine(value, partial[warp]);
    }
    return value;
  }
};

using Thread = Team<1>;
using Warp = Team<warp_size>;
using Block = Team<block_size>;

/// Unlike `Block::first`, the compiler knows it to be the same in all threads.
__device__ inline std::int64_t block_number() {
  return blockIdx.x;
}

/// How many of `size` places are in use, with `left` items to go.
constexpr int at_most(int size, std::int64_t left) {
  return left < size ? static_cast<int>(left) : size;
}

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

/// Both leave out a NaN.
struct Least {
  __device__ float operator()(float a, float b) const { return fminf(a, b); }
};
struct Greatest {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// Elements that move in one instruction.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Pack : std::array<T, Count> {
  __device__ static Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  __device__ void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }
};

/// The elements in the widest access, of 16 bytes.
template <class T>
inline constexpr int widest = 16 / sizeof(T);

using FourWords = Pack<std::uint32_t, 4>;

/// For data that is read once, and should not push other data out of the first cache.
__device__ inline FourWords load_once(const FourWords* from) {
  const uint4 words = __ldcg(reinterpret_cast<const uint4*>(from));
  return {{words.x, words.y, words.z, words.w}};
}

/// Keeps the compiler from putting off the loads before it, which it would do to save registers.
/// The whole warp must call it.
__device__ inline void start_loads() {
  __syncwarp();
}

}  // namespace opscope::cuda
