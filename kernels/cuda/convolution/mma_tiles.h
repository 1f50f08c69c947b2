#pragma once

#include <array>

#include "kernels/cuda/common/queue.h"

// The tiles that the tensor-core kernels are compiled for. A block computes one tile.
namespace opscope::cuda::mma {

/// 2 · 128 · 255 · 32,768 is just below 2³¹.
inline constexpr int longest_s16_sum = 32768;

/// The shared memory that a block needs beside its ring, at most.
inline constexpr int table_bytes = 2560;

constexpr bool fits(int ring_bytes, int capability) {
  return ring_bytes + table_bytes <= most_shared_bytes(capability);
}

/// What planning needs of a `TileShape`.
struct Tile {
  int number;  ///< In its list.
  int rows;
  int columns;
  int slice_runs;
  int resident;
  int ring_bytes;
};

template <int Rows, int Columns, int WarpRows, int WarpColumns, int SliceRuns, int Stages,
          int Resident>
struct TileShape {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr int warp_rows = WarpRows;
  static constexpr int warp_columns = WarpColumns;
  static constexpr int slice_runs = SliceRuns;  ///< A slice has this many times 16 bytes of a line.
  static constexpr int stages = Stages;
  static constexpr int resident = Resident;  ///< The blocks on a multiprocessor.

  static constexpr int threads = rows / warp_rows * (columns / warp_columns) * 32;
  static constexpr int stage_bytes = (rows + columns) * slice_runs * 16;
  static constexpr int ring_bytes = stages * stage_bytes;
};

template <class... Shapes>
struct TileList {
  static std::array<Tile, sizeof...(Shapes)> tiles() {
    int number = 0;
    return {Tile{number++, Shapes::rows, Shapes::columns, Shapes::slice_runs, Shapes::resident,
                 Shapes::ring_bytes}...};
  }

  template <class Visit>
  static void with_shape(const Tile& tile, const Visit& visit) {
    int number = 0;
    ((number++ == tile.number ? visit(Shapes{}) : void()), ...);
  }
};

// An s16 tile keeps three sums for each result, so one of 128×128 would not fit the registers.
using S8Tiles = TileList<TileShape<128, 128, 64, 32, 8, 3, 2>, TileShape<128, 64, 32, 32, 8, 3, 3>,
                         TileShape<64, 64, 32, 32, 8, 3, 3>, TileShape<96, 128, 48, 64, 8, 3, 2>,
                         TileShape<96, 64, 48, 32, 8, 3, 3>>;
using S16Tiles = TileList<TileShape<96, 128, 48, 32, 8, 3, 1>, TileShape<128, 96, 32, 48, 8, 3, 1>,
                          TileShape<128, 48, 32, 48, 8, 3, 2>, TileShape<64, 64, 32, 32, 8, 3, 3>>;
using WeightTiles =
    TileList<TileShape<96, 128, 48, 32, 8, 3, 1>, TileShape<128, 96, 32, 48, 8, 3, 1>,
             TileShape<64, 64, 32, 32, 8, 3, 2>>;

}  // namespace opscope::cuda::mma
