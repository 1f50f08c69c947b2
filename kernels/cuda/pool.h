#pragma once

#include <cstdint>
#include <string>

#include "kernels/cuda/queue.h"
#include "kernels/dtype.h"
#include "kernels/pool_shape.h"

namespace opscope::cuda {

/// 8-bit cells are summed in 32 bits, so an 8-bit average must not have a larger window.
inline constexpr std::int64_t max_8_bit_window = std::int64_t{1} << 23;

/// How a pooling of u8, s8 or s32 is shared out.
struct PoolPlan {
  PoolPlan(const PoolShape& pooling, Dtype type, bool channels_last);

  std::string method_name() const;

  PoolShape shape;  ///< Channels-last. Planes of NCHW count as images of one channel.
  Dtype dtype;
  std::int64_t window_cells = 0;  ///< No window has more.
  bool warp_per_output = false;
  bool packs_channels = false;  ///< A thread takes 16 bytes of channels.
  /// If not 0, a block copies the input of this many output rows into shared memory first.
  std::int64_t staged_rows = 0;
  bool tabled = false;  ///< Staged, and the windows come from tables. See pool_tabled.h.
};

void pool(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

}  // namespace opscope::cuda
