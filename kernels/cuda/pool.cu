#include "kernels/cuda/pool.h"
#include "kernels/cuda/pool_parts.h"
#include "kernels/cuda/pool_tabled.h"

namespace opscope::cuda {
namespace {

/// A pooling with what it takes to find an output's place.
struct PoolGeometry {
  PoolShape shape;
  Divisor packs;  ///< Of channels, in one cell.
  Divisor out_width;
  Divisor out_height;
};

/// Computes output pack number `item`. `x` points at input element number `origin`.
template <class T, bool Max, class Members, int Width>
__device__ void pool_item(const PoolGeometry& geometry, const T* x, std::int64_t origin,
                          std::int64_t item, T* y) {
  const PoolShape& shape = geometry.shape;
  const auto [cell, pack] = geometry.packs.split(item);
  const auto [line, column] = geometry.out_width.split(cell);
  const auto [image, row] = geometry.out_height.split(line);
  const PoolWindow rows = shape.window(shape.height, row);
  const PoolWindow columns = shape.window(shape.width, column);
  const std::int64_t corner =
      (image * shape.height.in + rows.begin) * shape.width.in + columns.begin;
  x += corner * shape.c + pack * Width - origin;

  // The members take the window's cells in turn. An image has fewer than 2³¹ of them.
  const Reduction<T, Max> combine;
  std::array<typename Reduction<T, Max>::Value, Width> values;
  for (auto& value : values) {
    value = Reduction<T, Max>::start;
  }
  const auto width = static_cast<unsigned>(columns.cells());
  const auto height = static_cast<unsigned>(rows.cells());
  const unsigned down = Members::size / width;
  const unsigned across = Members::size % width;
  for (unsigned i = Members::lane() / width, j = Members::lane() % width; i < height;) {
    const auto cells = Pack<T, Width>::load(x + (i * shape.width.in + j) * shape.c);
    for (int k = 0; k < Width; ++k) {
      values[k] = combine(values[k], cells[k]);
    }
    j += across;
    i += down + (j >= width ? 1 : 0);
    j -= j >= width ? width : 0;
  }

  const PoolScaling scaling = Max ? PoolScaling() : shape.scaling(rows, columns);
  Pack<T, Width> result;
  for (int k = 0; k < Width; ++k) {
    result[k] = Reduction<T, Max>::finish(Members::reduce(values[k], combine), scaling);
  }
  if (Members::lane() == 0) {
    result.store(y + item * Width);
  }
}

template <class T, bool Max, class Members, int Width>
__global__ void pool_direct(PoolGeometry geometry, std::int64_t items, const T* __restrict__ x,
                            T* __restrict__ y) {
  for (std::int64_t item = Members::first(); item < items; item += Members::count()) {
    pool_item<T, Max, Members, Width>(geometry, x, 0, item, y);
  }
}

/// For planes. Consecutive output rows read one stretch of memory, which comes in 16 bytes a time.
template <class T, bool Max, class Members>
__global__ void pool_staged(PoolGeometry geometry, std::int64_t staged_rows,
                            const T* __restrict__ x, T* __restrict__ y) {
  constexpr int wide = widest<T>;
  __shared__ Stage<T> stage;
  const PoolShape& shape = geometry.shape;
  const std::int64_t lines = shape.n * shape.height.out;
  const auto input_of = [&](std::int64_t line, std::int64_t PoolWindow::* edge) {
    const auto [image, row] = geometry.out_height.split(line);
    return (image * shape.height.in + shape.window(shape.height, row).*edge) * shape.width.in;
  };
  for (std::int64_t first = Block::first() * staged_rows; first < lines;
       first += Block::count() * staged_rows) {
    const std::int64_t last = std::min(first + staged_rows, lines) - 1;
    const std::int64_t origin = input_of(first, &PoolWindow::begin) / wide * wide;
    stage.load(x + origin, static_cast<unsigned>(input_of(last, &PoolWindow::end) - origin));
    __syncthreads();
    for (std::int64_t item = first * shape.width.out + Block::lane() / Members::size;
         item < (last + 1) * shape.width.out; item += Members::per_block) {
      pool_item<T, Max, Members, 1>(geometry, stage.cells(), origin, item, y);
    }
    __syncthreads();
  }
}

template <class T, bool Max, class Members>
void start_pool(const Queue& queue, const PoolPlan& plan, const T* x, T* y) {
  const PoolShape& shape = plan.shape;
  const std::int64_t packs = shape.c / (plan.packs_channels ? widest<T> : 1);
  const PoolGeometry geometry{shape, Divisor(packs), Divisor(shape.width.out),
                              Divisor(shape.height.out)};
  const std::int64_t lines = shape.n * shape.height.out;
  if (plan.staged_rows > 0) {
    // A small problem is cut finer, to reach every multiprocessor.
    const std::int64_t rows = std::min(plan.staged_rows, divide_up(lines, queue.multiprocessors));
    launch(queue, divide_up(lines, rows), pool_staged<T, Max, Members>, geometry, rows, x, y);
    return;
  }
  const std::int64_t items = lines * shape.width.out * packs;
  launch(queue, Members::blocks_for(items),
         plan.packs_channels ? pool_direct<T, Max, Members, widest<T>>
                             : pool_direct<T, Max, Members, 1>,
         geometry, items, x, y);
}

template <class T>
void pool_as(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const auto by_thread =
      plan.shape.kind == PoolKind::max ? start_pool<T, true, Thread> : start_pool<T, false, Thread>;
  const auto by_warp =
      plan.shape.kind == PoolKind::max ? start_pool<T, true, Warp> : start_pool<T, false, Warp>;
  (plan.warp_per_output ? by_warp : by_thread)(queue, plan, static_cast<const T*>(x),
                                               static_cast<T*>(y));
}

/// How many consecutive output rows, of any planes, are sure to have their input fit the stage.
std::int64_t rows_that_fit(const PoolShape& shape, Dtype dtype) {
  const PoolAxis& axis = shape.height;
  const std::int64_t spare_rows =
      stage_bytes / (shape.width.in * size_of(dtype)) - longest_window(shape, axis);
  const std::int64_t within_plane =
      shape.kind == PoolKind::adaptive_average ? divide_up(axis.in, axis.out) : axis.stride;
  const std::int64_t to_next_plane = axis.in - shape.window(axis, axis.out - 1).begin;
  return spare_rows < 0 ? 0 : 1 + spare_rows / std::max(within_plane, to_next_plane);
}

}  // namespace

PoolPlan::PoolPlan(const PoolShape& pooling, Dtype type, bool channels_last)
    : shape(pooling),
      dtype(type),
      window_cells(longest_window(shape, shape.height) * longest_window(shape, shape.width)) {
  if (!channels_last) {
    shape.n *= shape.c;
    shape.c = 1;
  }
  packs_channels = shape.c * size_of(dtype) % 16 == 0;
  staged_rows = shape.c == 1 ? rows_that_fit(shape, dtype) : 0;
  tabled = fits_tables(*this);
  // With many channels, threads side by side already read whole lines of memory.
  warp_per_output = !tabled && window_cells >= (shape.c == 1 ? 2 : 16) * std::int64_t{warp_size};
}

std::string PoolPlan::method_name() const {
  if (tabled) {
    return "tabled";
  }
  const std::string direct = packs_channels ? "packed" : "direct";
  return (staged_rows > 0 ? "staged" : direct) + (warp_per_output ? "-warp" : "");
}

void pool(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  if (plan.tabled) {
    pool_by_tables(queue, plan, x, y);
  } else if (plan.dtype == Dtype::u8) {
    pool_as<std::uint8_t>(queue, plan, x, y);
  } else if (plan.dtype == Dtype::s8) {
    pool_as<std::int8_t>(queue, plan, x, y);
  } else {
    pool_as<std::int32_t>(queue, plan, x, y);
  }
}

}  // namespace opscope::cuda
