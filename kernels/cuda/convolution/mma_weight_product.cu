#include "kernels/cuda/convolution/mma_pipeline.h"
#include "kernels/cuda/convolution/mma_products.h"
#include "kernels/fixed_point.h"

// The terms are pixels, so neighbours in memory are lines. In shared memory a slice is panels of 32
// lines, with a strip for each term, and `ldmatrix` transposes them. The rows come first.
namespace opscope::cuda::mma {
namespace {

constexpr unsigned panel_runs = 4;
constexpr int run_lines = widest<std::int16_t>;
constexpr int panel_lines = panel_runs * run_lines;

template <class Shape>
constexpr int slice_pixels = Shape::slice_runs * widest<std::int16_t>;
template <class Shape>
constexpr unsigned panel_bytes = slice_pixels<Shape> * panel_runs * run_size;

struct WeightJob {
  WeightProduct product;
  const FourWords* x;
  const FourWords* dy;
  std::int64_t* partial;
  unsigned across;  ///< In tiles.
  unsigned down;
  unsigned slices;         ///< Of a split.
  unsigned longer_splits;  ///< The first so many have one more.
};

/// A block's tile, and its share of the sums.
struct Share {
  unsigned split;
  unsigned group;
  unsigned row;
  unsigned column;
};

/// Blocks that run together read the same pixels.
template <class Shape>
__device__ Share share_of(const WeightJob& job) {
  const unsigned band = blockIdx.x / job.across;
  const unsigned matrix = band / job.down;
  const unsigned groups = job.product.patches.groups;
  return {matrix / groups, matrix % groups, band % job.down * Shape::rows,
          blockIdx.x % job.across * Shape::columns};
}

template <class Shape>
__device__ __forceinline__ void copy_pixels(
    const WeightJob& job, const Share& share,
    const std::array<Spot, Shape::columns / run_lines>& columns, unsigned slice, unsigned stage) {
  constexpr int together = Shape::threads / panel_runs;  // Strips.
  static_assert(slice_pixels<Shape> % together == 0);
  const MatrixView& patches = job.product.patches;
  const unsigned run = threadIdx.x % panel_runs;
  const unsigned filter_runs = (job.product.filters + run_lines - 1) / run_lines;
  const unsigned filter_run = share.row / run_lines + run;
  // A read of shared memory would wait for the copy before it.
  std::array<Spot, Shape::columns / panel_lines> thread_spots;
#pragma unroll
  for (int k = 0; k < Shape::columns / panel_lines; ++k) {
    thread_spots[k] = columns[run + k * panel_runs];
  }
#pragma unroll
  for (int i = 0; i < slice_pixels<Shape>; i += together) {
    const unsigned strip = threadIdx.x / panel_runs;
    const unsigned pixel = slice * slice_pixels<Shape> + strip + i;
    const bool is_term = pixel < patches.rows;
    unsigned place = stage + shuffled_place<panel_runs>(strip, run) + i * panel_runs * run_size;
    const unsigned first = (pixel * patches.groups + share.group) * filter_runs + filter_run;
#pragma unroll
    for (int k = 0; k < Shape::rows / run_lines; k += panel_runs, place += panel_bytes<Shape>) {
      start_copy(shared_at(place), job.dy + (first + k), is_term && filter_run + k < filter_runs);
    }
    const Spot term = patches.row_spots[pixel];
#pragma unroll
    for (int k = 0; k < Shape::columns / run_lines; k += panel_runs, place += panel_bytes<Shape>) {
      const Spot spot = term + thread_spots[k / panel_runs];
      start_copy(shared_at(place), job.x + spot.offset, is_term && patches.contains(spot));
    }
  }
}

/// The fragments of the lines from `first_line` on.
template <class Shape>
__device__ auto panel_fragments(unsigned stage, unsigned first_line, const Quarter& quarter) {
  const unsigned place =
      shuffled_place<panel_runs>(8 * quarter.terms + threadIdx.x % 8, quarter.lines);
  return [=](unsigned square, unsigned part) {
    const unsigned line = first_line + 16 * square;
    return ptx::load_transposed_matrices(shared_at(line / panel_lines * panel_bytes<Shape> +
                                                   ((stage + place) ^ line % panel_lines * 2) +
                                                   part * 16 * panel_runs * run_size));
  };
}

template <class Shape>
__device__ __forceinline__ void store_partial(const WeightJob& job, const Share& share,
                                              const Sums<std::int16_t, Shape>& sums) {
  const unsigned filters = job.product.filters;
  const unsigned columns = job.product.patches.columns * run_lines;
  const unsigned lane = threadIdx.x % warp_size;
  const std::int64_t matrix = share.split * job.product.patches.groups + share.group;
#pragma unroll
  for (int i = 0; i < Shape::warp_rows / 8; ++i) {
    const unsigned row = share.row + first_warp_row<Shape>() + 8 * i + lane / 4;
#pragma unroll
    for (int j = 0; j < Shape::warp_columns / 8; ++j) {
      const unsigned column = share.column + first_warp_column<Shape>() + 8 * j + lane % 4 * 2;
      if (row < filters && column < columns) {
        Pack<std::int64_t, 2>{
            {sums.at(i / 2, j / 2, j % 2, i % 2 * 2), sums.at(i / 2, j / 2, j % 2, i % 2 * 2 + 1)}}
            .store(job.partial + (matrix * filters + row) * columns + column);
      }
    }
  }
}

template <class Shape>
__global__ void __launch_bounds__(Shape::threads, resident_blocks(Shape::resident))
    multiply_pixels(WeightJob job) {
  __shared__ std::array<Spot, Shape::columns / run_lines> columns;
  static_assert(sizeof(columns) <= table_bytes);
  if (!fits(Shape::ring_bytes, ptx::capability())) {
    return;  // It is never launched there, and so need not be compiled.
  }
  const MatrixView& patches = job.product.patches;
  const Share share = share_of<Shape>(job);
  if (threadIdx.x < columns.size()) {
    const unsigned run = std::min(share.column / run_lines + threadIdx.x, patches.columns - 1);
    columns[threadIdx.x] = patches.column_spots[run] + patches.group_spot(share.group);
  }
  __syncthreads();

  const unsigned first = share.split * job.slices + std::min(share.split, job.longer_splits);
  const auto sums = sum_slices<std::int16_t, Shape>(
      static_cast<int>(job.slices) + (share.split < job.longer_splits ? 1 : 0),
      [&](int slice, unsigned stage) {
        copy_pixels<Shape>(job, share, columns, first + slice, stage);
      },
      [&](unsigned stage, int step) {
        return Step<std::int16_t, Shape>(
            panel_fragments<Shape>(stage, first_warp_row<Shape>(), Quarter::of_rows()),
            panel_fragments<Shape>(stage, Shape::rows + first_warp_column<Shape>(),
                                   Quarter::of_columns()),
            step);
      });
  store_partial(job, share, sums);
}

/// `count` is of one split, with the padding.
__global__ void add_partials(const std::int64_t* partial, unsigned splits, std::int64_t count,
                             Divisor padded_strip, unsigned strip, int shift, std::int16_t* dw) {
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    std::int64_t sum = 0;
#pragma unroll 8
    for (unsigned split = 0; split < splits; ++split) {
      sum += partial[split * count + i];
    }
    if (const auto [before, own] = padded_strip.split(i); own < strip) {
      dw[before * strip + own] = to_mantissa(sum, shift);
    }
  }
}

}  // namespace

void multiply(const Queue& queue, const WeightProduct& product, const void* x, const void* dy,
              void* partial, void* dw) {
  const MatrixView& patches = product.patches;
  const Tile& tile = product.tile;
  const std::int64_t columns = std::int64_t{patches.columns} * run_lines;
  const auto slices =
      static_cast<unsigned>(divide_up(patches.rows, std::int64_t{tile.slice_runs} * run_lines));
  const WeightJob job{product,
                      static_cast<const FourWords*>(x),
                      static_cast<const FourWords*>(dy),
                      static_cast<std::int64_t*>(partial),
                      static_cast<unsigned>(divide_up(columns, tile.columns)),
                      static_cast<unsigned>(divide_up(product.filters, tile.rows)),
                      slices / product.splits,
                      slices % product.splits};
  const std::int64_t jobs = std::int64_t{job.across} * job.down * patches.groups * product.splits;
  WeightTiles::with_shape(tile, [&]<class Shape>(Shape) {
    launch_grid(queue, grid_of<Shape>(jobs), multiply_pixels<Shape>, job);
  });
  const std::int64_t count = columns * product.filters * patches.groups;
  launch(queue, Thread::blocks_for(count), add_partials, job.partial, product.splits, count,
         Divisor(round_up(product.strip, run_lines)), product.strip, product.shift,
         static_cast<std::int16_t*>(dw));
}

}  // namespace opscope::cuda::mma
