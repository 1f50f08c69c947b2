#include "kernels/cuda/convolution/mma_pipeline.h"
#include "kernels/cuda/convolution/mma_products.h"

// In shared memory, each line of a slice is a strip. The rows come first, and then the columns.
namespace opscope::cuda::mma {
namespace {

struct FilterJob {
  FilterProduct product;
  const FourWords* source;
  const FourWords* filters;
  void* result;
  unsigned across;  ///< In tiles.
  unsigned down;
  SmallDivisor by_across;
  SmallDivisor by_down;
};

/// Where a block's tile starts.
struct Corner {
  unsigned group;
  unsigned row;
  unsigned column;
};

template <class Shape>
__device__ Corner corner_of(const FilterJob& job) {
  const unsigned band = job.by_across.quotient(static_cast<int>(blockIdx.x));
  const unsigned group = job.by_down.quotient(static_cast<int>(band));
  return {group, (band - group * job.down) * Shape::rows,
          (blockIdx.x - band * job.across) * Shape::columns};
}

/// The column that goes in a strip, so that a lane's four sums of a row are neighbours.
__device__ unsigned column_in(unsigned strip) {
  return (strip & ~14U) | (strip & 6U) << 1U | (strip & 8U) >> 2U;
}

/// The first slice, and those in which some row of a tile is not all padding, in any order.
template <class Shape>
struct LiveSlices {
  /// `count` must be 0.
  __device__ void find(const FilterProduct& product, const std::array<Spot, Shape::rows>& rows,
                       int slices) {
    const MatrixView& patches = product.patches;
    for (int slice = static_cast<int>(threadIdx.x); slice < slices; slice += Shape::threads) {
      bool live = slice == 0;
#pragma unroll 1
      for (int run = 0; run < Shape::slice_runs && !live; ++run) {
        const Spot term = patches.column_spots[slice * Shape::slice_runs + run];
        live = patches.contains(rows.back() + term);
        for (unsigned row = 0; row < Shape::rows; row += product.rows_per_position) {
          live = live || patches.contains(rows[row] + term);
        }
      }
      if (live) {
        list[atomicAdd(&count, 1)] = static_cast<std::uint16_t>(slice);
      }
    }
  }

  int count;
  std::array<std::uint16_t, longest_s16_sum / (Shape::slice_runs * widest<std::int16_t>)> list;
};

template <class Shape>
__device__ __forceinline__ void copy_slice(const FilterJob& job, const Corner& corner,
                                           const std::array<Spot, Shape::rows>& rows,
                                           unsigned slice, unsigned stage) {
  constexpr unsigned runs = Shape::slice_runs;
  constexpr int together = Shape::threads / runs;  // Strips.
  static_assert(together % 16 == 0 && Shape::rows % together == 0);
  const MatrixView& patches = job.product.patches;
  const unsigned strip = threadIdx.x / runs;
  const unsigned run = slice * runs + threadIdx.x % runs;
  const unsigned place = stage + shuffled_place<runs>(strip, threadIdx.x % runs);
  const bool is_term = run < patches.columns;
  const Spot term = patches.column_spots[run];
  // A read of shared memory would wait for the copy before it.
  std::array<Spot, Shape::rows / together> spots;
#pragma unroll
  for (int i = 0; i < Shape::rows / together; ++i) {
    spots[i] = rows[strip + i * together] + term;
  }
#pragma unroll
  for (int i = 0; i < Shape::rows / together; ++i) {
    start_copy(shared_at(place + i * Shape::threads * run_size), job.source + spots[i].offset,
               is_term && patches.contains(spots[i]));
  }
  const unsigned columns = job.product.result.columns;
  const unsigned column = corner.column + column_in(strip);
  const unsigned first = (corner.group * columns + column) * patches.columns + run;
#pragma unroll
  for (int i = 0; i < Shape::columns; i += together) {
    if (i + together <= Shape::columns || strip + i < Shape::columns) {
      const unsigned index = first + i * patches.columns;
      start_copy(shared_at(place + (Shape::rows + i) * runs * run_size), job.filters + index,
                 is_term && column + i < columns);
    }
  }
}

/// The fragments of the lines from `first_strip` on.
template <class Shape>
__device__ auto line_fragments(unsigned stage, unsigned first_strip, const Quarter& quarter) {
  const unsigned place = shuffled_place<Shape::slice_runs>(
      first_strip + 8 * quarter.lines + threadIdx.x % 8, quarter.terms);
  return [=](unsigned square, unsigned part) {
    return ptx::load_matrices(
        shared_at(((stage + place) ^ part * 32) + square * 16 * Shape::slice_runs * run_size));
  };
}

/// A lane stores `Width` neighbouring columns at a time.
template <class Element, int Width, class Shape>
__device__ __forceinline__ void store_tile(const FilterJob& job, const Corner& corner,
                                           const Squares<Shape>& values) {
  const MatrixView& result = job.product.result;
  const unsigned first_row = corner.row + first_warp_row<Shape>() + Warp::lane() / 4;
  const unsigned first_column = corner.column + first_warp_column<Shape>() + Warp::lane() % 4 * 4;
  std::array<Spot, Shape::warp_rows / 8> rows;
#pragma unroll
  for (int i = 0; i < Shape::warp_rows / 8; ++i) {
    rows[i] = result.row_spots[first_row + 8 * i] + result.group_spot(corner.group);
  }
#pragma unroll
  for (int own = 0; own < Shape::warp_columns / 4; own += Width) {
    const unsigned column = first_column + own / 4 * 16 + own % 4;
    const Spot across = result.column_spots[column];
    const unsigned end_row = column < result.columns ? result.rows : 0;
#pragma unroll
    for (int i = 0; i < Shape::warp_rows / 8; ++i) {
      Pack<Element, Width> elements;
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        const int in_square = own % 4 + k;
        elements[k] =
            static_cast<Element>(values[i / 2][own / 4][in_square / 2][i % 2 * 2 + in_square % 2]);
      }
      if (const Spot spot = rows[i] + across;
          result.contains(spot) && first_row + 8 * i < end_row) {
        elements.store(static_cast<Element*>(job.result) + spot.offset);
      }
    }
  }
}

template <class T, class Shape>
__global__ void __launch_bounds__(Shape::threads, resident_blocks(Shape::resident))
    multiply_filters(FilterJob job) {
  __shared__ std::array<Spot, Shape::rows> rows;
  __shared__ LiveSlices<Shape> live;
  static_assert(sizeof(rows) + sizeof(live) <= table_bytes);
  if (!fits(Shape::ring_bytes, ptx::capability())) {
    return;  // It is never launched there, and so need not be compiled.
  }
  const FilterProduct& product = job.product;
  const Corner corner = corner_of<Shape>(job);
  for (unsigned i = threadIdx.x; i < Shape::rows; i += Shape::threads) {
    rows[i] = product.patches.row_spots[std::min(corner.row + i, product.patches.rows - 1)] +
              product.patches.group_spot(corner.group);
  }
  const bool skips = sizeof(T) == 2 && product.rows_per_position != 0;
  if (skips && threadIdx.x == 0) {
    live.count = 0;
  }
  __syncthreads();
  int slices = static_cast<int>((product.patches.columns - 1) / Shape::slice_runs + 1);
  if (skips) {
    live.find(product, rows, slices);
    __syncthreads();
    slices = live.count;
  }

  const auto sums = sum_slices<T, Shape>(
      slices,
      [&](int slice, unsigned stage) {
        copy_slice<Shape>(job, corner, rows, skips ? live.list[slice] : slice, stage);
      },
      [&](unsigned stage, int step) {
        return Step<T, Shape>(
            line_fragments<Shape>(stage, first_warp_row<Shape>(), Quarter::of_rows()),
            line_fragments<Shape>(stage, Shape::rows + first_warp_column<Shape>(),
                                  Quarter::of_columns()),
            step);
      });
  using Element = std::conditional_t<sizeof(T) == 1, std::int32_t, std::int16_t>;
  const Squares<Shape> values = sums.results(product.shift);
  if (product.stores_fours) {
    store_tile<Element, 4, Shape>(job, corner, values);
  } else {
    store_tile<Element, 1, Shape>(job, corner, values);
  }
}

}  // namespace

void multiply(const Queue& queue, const FilterProduct& product, const void* source,
              const void* filters, void* result) {
  const auto across =
      static_cast<unsigned>(divide_up(product.result.columns, product.tile.columns));
  const auto down = static_cast<unsigned>(divide_up(product.result.rows, product.tile.rows));
  const FilterJob job{product,
                      static_cast<const FourWords*>(source),
                      static_cast<const FourWords*>(filters),
                      result,
                      across,
                      down,
                      SmallDivisor(across),
                      SmallDivisor(down)};
  const std::int64_t jobs = std::int64_t{across} * down * product.result.groups;
  if (product.dtype == Dtype::s8) {
    S8Tiles::with_shape(product.tile, [&]<class Shape>(Shape) {
      launch_grid(queue, grid_of<Shape>(jobs), multiply_filters<std::int8_t, Shape>, job);
    });
  } else {
    S16Tiles::with_shape(product.tile, [&]<class Shape>(Shape) {
      launch_grid(queue, grid_of<Shape>(jobs), multiply_filters<std::int16_t, Shape>, job);
    });
  }
}

}  // namespace opscope::cuda::mma
