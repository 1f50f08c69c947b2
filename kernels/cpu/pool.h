#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/dtype.h"
#include "kernels/pool_shape.h"

namespace opscope::cpu {

/// All that pooling can work out before it sees data. Both layouts are treated as planes of
/// height × width × channels: NCHW has N·C planes of one channel.
struct PoolPlan {
  enum class Method : std::uint8_t {
    /// 8-bit, 16 channels or more: each vector is a run of channels.
    channels,
    /// 8-bit, fewer channels: rows are reduced down first, then across by byte shuffles.
    shuffles,
    /// s32, and windows too large for 16-bit sums: rows are reduced down, then across, in 64 bits.
    rows,
  };

  /// One shuffle of 16 bytes of a reduced row. Lanes that it does not feed get zero, which changes
  /// neither an unsigned maximum nor a sum.
  struct Shuffle {
    alignas(16) std::array<std::uint8_t, 16> pattern;
    std::int64_t offset;  ///< In bytes.
  };

  /// One vector of an output row: the reduction of shuffles [first_shuffle, end_shuffle).
  struct Chunk {
    std::int64_t position;
    std::size_t first_shuffle;
    std::size_t end_shuffle;
  };

  /// PoolScaling along an output row, for 8-bit cells taken as unsigned. It has an entry for each
  /// element with `shuffles`, and for each pixel with `channels`.
  struct RowScaling {
    std::vector<std::int32_t> offsets;
    std::vector<float> factors;
  };

  PoolPlan(const PoolShape& pooled, Dtype element, bool channels_last);

  std::string_view method_name() const;
  std::int64_t in_row() const { return shape.width.in * channels; }
  std::int64_t out_row() const { return shape.width.out * channels; }
  /// For one thread's reduced rows.
  std::int64_t scratch_bytes() const;

  /// `shuffles` reduces this many rows at a time, so that each pattern is loaded once for them.
  static constexpr std::size_t batch = 4;

  PoolShape shape;
  Dtype dtype;
  std::int64_t planes;
  std::int64_t channels;
  Method method = Method::rows;
  /// Whether to take maxima. An 8-bit average of single cells is one too.
  bool maximum;
  std::vector<PoolWindow> row_windows;
  std::vector<PoolWindow> column_windows;
  std::vector<Shuffle> shuffles;
  std::vector<Chunk> chunks;
  std::vector<RowScaling> scalings;
  std::vector<std::size_t> scaling_of_row;
  float shift = 0;  ///< PoolScaling's, which is the same everywhere.
};

/// For the thread count of the moment.
std::int64_t pool_workspace_bytes(const PoolPlan& plan);

/// `x` and `y` are in the plan's layout. `workspace` is aligned to 64 bytes.
void pool(const PoolPlan& plan, const void* x, void* y, void* workspace);

}  // namespace opscope::cpu
