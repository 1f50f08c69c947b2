#pragma once

#include "kernels/cuda/common/threads.h"

// Symmetric quantization, in two launches: each block of the first leaves its largest magnitude in
// the workspace, and each block of the second combines those.
namespace opscope::cuda {

inline constexpr int max_partial_magnitudes = 1024;

inline int partial_magnitudes(const Queue& queue, std::int64_t blocks) {
  return static_cast<int>(
      std::min({blocks, max_blocks(queue), std::int64_t{max_partial_magnitudes}}));
}

__device__ inline void leave_magnitude(float largest, float* partial) {
  largest = Block::reduce(largest, Greatest());
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = largest;
  }
}

__device__ inline float combined_magnitude(const float* partial, int count) {
  float largest = 0;
  for (int i = Block::lane(); i < count; i += block_size) {
    largest = fmaxf(largest, partial[i]);
  }
  return Block::reduce(largest, Greatest());
}

/// MXNet's rounding: half away from zero, to at most ±limit. A NaN gives 0.
__device__ inline int quantize_symmetric(float x, float scale, float limit) {
  const auto steps = static_cast<int>(fminf(fmaxf(fabsf(x) * scale + 0.5F, 0), limit));
  return x < 0 ? -steps : steps;
}

}  // namespace opscope::cuda
