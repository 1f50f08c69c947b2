#pragma once

#include "kernels/cuda/common/threads.h"

// Teams of threads whose size is chosen at the launch.
namespace opscope::cuda {

/// Returns what the thread at this one's number XOR `distance` gave. The whole block must call it.
template <class T>
__device__ T exchanged(const T& value, int distance) {
  constexpr std::size_t count = sizeof(T) / sizeof(unsigned);
  auto words = std::bit_cast<std::array<unsigned, count>>(value);
  if (distance < warp_size) {
    for (unsigned& word : words) {
      word = __shfl_xor_sync(~0U, word, distance);
    }
    return std::bit_cast<T>(words);
  }
  __shared__ std::array<std::array<unsigned, block_size>, count> given;
  __syncthreads();  // An earlier exchange may still be reading.
  for (std::size_t i = 0; i < count; ++i) {
    given[i][Block::lane()] = words[i];
  }
  __syncthreads();
  for (std::size_t i = 0; i < count; ++i) {
    words[i] = given[i][Block::lane() ^ distance];
  }
  return std::bit_cast<T>(words);
}

/// As `Team`, with any power of two up to a block as its size.
struct Teams {
  int size_log2 = 0;

  /// The smallest for which `is_enough(size)`, or else blocks.
  template <class Enough>
  static Teams smallest(const Enough& is_enough) {
    Teams teams;
    while (teams.size() < block_size && !is_enough(teams.size())) {
      ++teams.size_log2;
    }
    return teams;
  }

  constexpr int size() const { return 1 << size_log2; }
  constexpr int per_block() const { return block_size >> size_log2; }
  constexpr std::int64_t blocks_for(std::int64_t items) const {
    return divide_up(items, per_block());
  }

  __device__ int lane() const { return Block::lane() & (size() - 1); }
  __device__ int place_in_block() const { return Block::lane() >> size_log2; }
  __device__ std::int64_t first_of_block() const { return std::int64_t{blockIdx.x} * per_block(); }
  __device__ std::int64_t count() const { return Block::count() * per_block(); }

  /// The whole block must call it, and each thread gets its team's result.
  template <class T, class Combine>
  __device__ T reduce(T value, const Combine& combine) const {
#pragma unroll
    for (int distance = 1; distance < block_size; distance *= 2) {
      if (distance < size()) {
        value = combine(value, exchanged(value, distance));
      }
    }
    return value;
  }
};

}  // namespace opscope::cuda
