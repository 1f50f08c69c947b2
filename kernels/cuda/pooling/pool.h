#pragma once

#include "kernels/cuda/common/candidate.h"
#include "kernels/dtype.h"
#include "kernels/pool_shape.h"

namespace opscope::cuda {

/// 8-bit cells are summed in 32 bits, so an 8-bit average must not have a larger window.
inline constexpr std::int64_t max_8_bit_window = std::int64_t{1} << 23;

/// A pooling of u8, s8 or s32, as the kernels see it.
struct PoolPlan {
  PoolPlan(const PoolShape& pooling, Dtype type, bool channels_last);

  std::int64_t lines() const { return shape.n * shape.height.out; }
  std::int64_t outputs() const { return lines() * shape.width.out * shape.c; }
  std::int64_t window_cells() const { return window_height * window_width; }
  bool packs_channels() const { return shape.c * size_of(dtype) % 16 == 0; }

  PoolShape shape;  ///< Channels-last. Planes of NCHW count as images of one channel.
  Dtype dtype;
  // No window has more.
  std::int64_t window_height = 0;
  std::int64_t window_width = 0;
  /// An `int` can count the rows of both tensors, and the elements of one image.
  bool has_small_indices = false;
};

/// Each of the methods in methods.h that takes it.
std::vector<Candidate> poolings(const Queue& queue, const PoolPlan& plan);

}  // namespace opscope::cuda
