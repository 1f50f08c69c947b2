#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/arithmetic.h"
#include "kernels/cuda/queue.h"

// How the kernels share out work. Every grid has one dimension and a bounded size, and its blocks
// loop over 64-bit indices, so no tensor is too large for a grid.
namespace opscope::cuda {

inline constexpr int warp_size = 32;
inline constexpr int block_size = 256;

/// Enough to fill the device several times over, which evens out the blocks' finishing times.
constexpr std::int64_t max_blocks(const Queue& queue) {
  return std::int64_t{32} * queue.multiprocessors;
}

template <class... Parameters>
void launch(const Queue& queue, std::int64_t blocks, void (*kernel)(Parameters...),
            const std::type_identity_t<Parameters>&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim.x = static_cast<unsigned>(std::clamp<std::int64_t>(blocks, 1, max_blocks(queue)));
  config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
  config.blockDim.x = block_size;
  config.stream = queue.stream;
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

/// Neighbouring threads that work on one item together: 1, a warp or a block.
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

  /// Every member must call it, and each gets the result.
  template <class T, class Combine>
  __device__ static T reduce(T value, const Combine& combine) {
    if constexpr (Size > 1) {
      for (int distance = warp_size / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(~0U, value, distance));
      }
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

/// Division by a number that is known before the launch, as a multiplication.
class Divisor {
 public:
  struct Parts {
    std::int64_t quotient;
    std::int64_t remainder;
  };

  explicit Divisor(std::int64_t value)
      : value_(value), shift_(std::bit_width(static_cast<std::uint64_t>(value - 1))) {
    const __uint128_t excess = (__uint128_t{1} << shift_) - value;
    multiplier_ = static_cast<std::uint64_t>((excess << 64U) / value) + 1;
  }

  /// `number` must not be negative.
  __device__ Parts split(std::int64_t number) const {
    const auto bits = static_cast<std::uint64_t>(number);
    const auto quotient =
        static_cast<std::int64_t>((__umul64hi(bits, multiplier_) + bits) >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  std::int64_t value_;
  std::uint64_t shift_;
  std::uint64_t multiplier_;
};

}  // namespace opscope::cuda
