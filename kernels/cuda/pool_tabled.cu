#include "kernels/cuda/pool_parts.h"
#include "kernels/cuda/pool_tabled.h"
#include "kernels/cuda/small_divisor.h"

namespace opscope::cuda {
namespace {

constexpr int table_size = 1024;
constexpr unsigned max_side = 16;
constexpr int any_side = 0;
constexpr std::int64_t max_begin = 0xFFFF;

/// A window along one axis, in 32 bits.
struct WindowEntry {
  __device__ static WindowEntry of(const PoolShape& shape, const PoolWindow& window) {
    const std::int64_t counted = shape.count_include_pad ? window.padded : window.cells();
    return {static_cast<unsigned>(window.begin | (counted - 1) << 16 | window.cells() << 24)};
  }

  __device__ unsigned begin() const { return bits & max_begin; }
  /// The length that an average divides by, less one.
  __device__ unsigned factor_index() const { return __byte_perm(bits, 0, 0x4442); }
  __device__ unsigned cells() const { return bits >> 24; }
  __device__ WindowEntry moved_to(unsigned place) const { return {bits - begin() + place}; }

  unsigned bits;
};

struct TabledGeometry {
  PoolShape shape;
  std::int64_t staged_lines;
  unsigned lines_at_once;  ///< That the threads of a block cover side by side.
  Divisor out_height;
  SmallDivisor small_out_height;
  SmallDivisor small_out_width;
  PoolScaling one_cell;  ///< Only its factor differs between windows, and its offset is per cell.
};

/// Lines start on different rows of their windows, or planes of 16×16 would all share one bank.
template <class T, bool Max>
__device__ int reduce_in_loops(const T* cells, unsigned pitch, unsigned height, unsigned width,
                               unsigned line) {
  const Reduction<T, Max> combine;
  int value = Reduction<T, Max>::start;
  unsigned row = line % max_side * height / max_side;
#pragma unroll 1
  for (unsigned i = 0; i < height; ++i, row = row + 1 < height ? row + 1 : 0) {
    const unsigned begin = row * pitch;
#pragma unroll 4
    for (unsigned j = 0; j < width; ++j) {
      value = combine(value, cells[begin + j]);
    }
  }
  return value;
}

/// For windows of up to `Side` by `Side`, with no branch. The maximum of a smaller one reads its
/// last row and column again, and a sum multiplies what lies past the edge by 0.
template <class T, bool Max, int Side>
__device__ int reduce_unrolled(const T* cells, unsigned pitch, unsigned height, unsigned width) {
  const Reduction<T, Max> combine;
  int value = 0;
#pragma unroll
  for (unsigned i = 0; i < Side; ++i) {
    cells += i > 0 && i < height ? pitch : 0;
    int row = +cells[0];
    for (unsigned j = 1; j < Side; ++j) {
      const int weight = static_cast<int>(std::min(width, j + 1) - std::min(width, j));
      row = combine(row, Max ? cells[std::min(j, width - 1)] : cells[j] * weight);
    }
    value = i == 0 ? row : combine(value, Max || i < height ? row : 0);
  }
  return value;
}

template <class T, bool Max, int Side>
__device__ int reduce_window(const T* cells, unsigned pitch, unsigned height, unsigned width,
                             unsigned line) {
  if constexpr (Side == any_side) {
    return reduce_in_loops<T, Max>(cells, pitch, height, width, line);
  } else {
    return reduce_unrolled<T, Max, Side>(cells, pitch, height, width);
  }
}

/// A line is an output row of any plane. A thread keeps to a column and walks down a stage's lines.
/// So neighbouring threads take neighbouring outputs.
/// The bound of 4 blocks leaves it the registers to have all reads of a stage under way at once.
template <class T, bool Max, int Side>
__global__ void __launch_bounds__(block_size, 4)
    pool_tabled(TabledGeometry geometry, const T* __restrict__ x, T* __restrict__ y) {
  __shared__ Stage<T> stage;
  __shared__ std::array<WindowEntry, table_size> columns;
  __shared__ std::array<WindowEntry, table_size> rows;   // These begin at a row of a plane,
  __shared__ std::array<WindowEntry, table_size> lines;  // and these at a cell of the stage.
  __shared__ std::array<float, std::size_t{max_side} * max_side> factors;
  const PoolShape& shape = geometry.shape;
  const unsigned lane = Block::lane();
#pragma unroll 1
  for (unsigned i = lane; i < shape.width.out + shape.height.out; i += block_size) {
    const bool vertical = i >= shape.width.out;
    const unsigned output = vertical ? i - shape.width.out : i;
    const PoolAxis axis = vertical ? shape.height : shape.width;
    (vertical ? rows : columns)[output] = WindowEntry::of(shape, shape.window(axis, output));
  }
  if constexpr (!Max) {
    static_assert(max_side * max_side == block_size);
    const unsigned height = lane / max_side + 1;
    const unsigned width = lane % max_side + 1;
    factors[lane] = shape.scaling({0, height, height}, {0, width, width}).factor;
  }
  __syncthreads();

  const auto pitch = static_cast<unsigned>(shape.width.in);
  const auto out_width = static_cast<unsigned>(shape.width.out);
  const SmallDivisor::Parts own = geometry.small_out_width.split(lane);
  const unsigned first_column = own.quotient < geometry.lines_at_once ? own.remainder : out_width;
  const std::int64_t all_lines = shape.n * shape.height.out;
  for (std::int64_t first = Block::first() * geometry.staged_lines; first < all_lines;
       first += Block::count() * geometry.staged_lines) {
    const auto count = static_cast<unsigned>(std::min(geometry.staged_lines, all_lines - first));
    const Divisor::Parts start = geometry.out_height.split(first);
    const unsigned top = rows[start.remainder].begin();
    const std::int64_t corner = (start.quotient * shape.height.in + top) * pitch;
    const unsigned skipped = static_cast<unsigned>(corner) % widest<T>;
    const auto entry_of = [&](unsigned line) {
      const auto [plane, row] = geometry.small_out_height.split(start.remainder + line);
      const unsigned below = plane * static_cast<unsigned>(shape.height.in) + rows[row].begin();
      return rows[row].moved_to((below - top) * pitch + skipped);
    };
    const WindowEntry last = entry_of(count - 1);
    stage.load(x + corner - skipped, last.begin() + last.cells() * pitch);
#pragma unroll 1
    for (unsigned line = lane; line < count; line += block_size) {
      lines[line] = entry_of(line);
    }
    __syncthreads();

    T* const results = y + first * out_width;
#pragma unroll 1
    for (unsigned j = first_column; j < out_width; j += block_size) {
      const WindowEntry column = columns[j];
      const T* const cells = stage.cells() + column.begin();
#pragma unroll 1
      for (unsigned i = own.quotient; i < count; i += geometry.lines_at_once) {
        const WindowEntry line = lines[i];
        PoolScaling scaling = geometry.one_cell;
        if constexpr (!Max) {
          scaling.offset = scaling.offset * column.cells() * line.cells();
          scaling.factor = factors[column.factor_index() + line.factor_index() * max_side];
        }
        results[i * out_width + j] =
            Reduction<T, Max>::finish(reduce_window<T, Max, Side>(cells + line.begin(), pitch,
                                                                  line.cells(), column.cells(), i),
                                      scaling);
      }
    }
    __syncthreads();
  }
}

template <class T, bool Max>
void start_tabled(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const PoolShape& shape = plan.shape;
  const std::int64_t lines = shape.n * shape.height.out;
  // A small problem is cut finer, to reach every multiprocessor.
  const std::int64_t staged_lines = std::min(
      {plan.staged_rows, std::int64_t{table_size}, divide_up(lines, queue.multiprocessors)});
  const TabledGeometry geometry{
      shape,
      staged_lines,
      static_cast<unsigned>(std::max<std::int64_t>(block_size / shape.width.out, 1)),
      Divisor(shape.height.out),
      SmallDivisor(shape.height.out),
      SmallDivisor(shape.width.out),
      shape.scaling({0, 1, 1}, {0, 1, 1})};
  const std::int64_t side =
      std::max(longest_window(shape, shape.height), longest_window(shape, shape.width));
  const auto unrolled = side <= 2 ? pool_tabled<T, Max, 2> : pool_tabled<T, Max, 3>;
  launch(queue, divide_up(lines, staged_lines),
         side <= 3 ? unrolled : pool_tabled<T, Max, any_side>, geometry, static_cast<const T*>(x),
         static_cast<T*>(y));
}

template <class T>
void start_tabled_as(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const bool is_max = plan.shape.kind == PoolKind::max;
  (is_max ? start_tabled<T, true> : start_tabled<T, false>)(queue, plan, x, y);
}

}  // namespace

bool fits_tables(const PoolPlan& plan) {
  const PoolShape& shape = plan.shape;
  const auto fits = [&](const PoolAxis& axis) {
    return axis.in <= max_begin && axis.out <= table_size &&
           std::max(axis.size, longest_window(shape, axis)) <= max_side;
  };
  return size_of(plan.dtype) == 1 && plan.staged_rows > 0 && fits(shape.height) &&
         fits(shape.width);
}

void pool_by_tables(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const bool is_signed = plan.dtype == Dtype::s8;
  (is_signed ? start_tabled_as<std::int8_t> : start_tabled_as<std::uint8_t>)(queue, plan, x, y);
}

}  // namespace opscope::cuda
