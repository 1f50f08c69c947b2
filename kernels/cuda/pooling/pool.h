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

/// Each of the methods below that takes it.
std::vector<Candidate> poolings(const Queue& queue, const PoolPlan& plan);

// The methods, each in the file of its name. All but the last need `has_small_indices`.

/// An 8-bit enlargement by whole factors only copies its cells.
bool can_repeat(const PoolPlan& plan);
void pool_repeated(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// 8-bit planes with windows of up to 3×3, two columns apart, are pooled in registers.
bool can_halve(const PoolPlan& plan);
void pool_halved(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// A window that is a whole plane is one stretch of memory.
bool is_global(const PoolPlan& plan);
void pool_global(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// Whole rows are totalled into shared memory, and then the windows across those totals.
bool can_separate(const PoolPlan& plan);
void pool_separable(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// Each output reads its own window, for 16 bytes of channels at once if it can.
void pool_direct(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

}  // namespace opscope::cuda
