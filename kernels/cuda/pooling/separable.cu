#include "kernels/cuda/pooling/pool.h"
#include "kernels/cuda/pooling/totals.h"
#include "kernels/cuda/pooling/windows.h"

// A block takes a tile of consecutive lines. It totals each line's input rows, 16 bytes to a
// thread, and then each output totals its columns. `IsSmall` windows are up to 3×3.
namespace opscope::cuda {
namespace {

constexpr int packs_per_tile = 2 * block_size;
constexpr std::int64_t tiles_per_multiprocessor = 2;  // At least.
/// The total of an 8-bit column is kept in 16 bits.
constexpr int tallest_8_bit_window = 256;

template <class T, bool Max>
using ColumnTotal =
    std::conditional_t<sizeof(T) == 1,
                       std::conditional_t<std::is_signed_v<T>, std::int16_t, std::uint16_t>,
                       typename Reduction<T, Max>::Value>;

struct SeparableGeometry {
  std::int64_t all_lines;
  int tile_lines;
  int channels;
  int row_packs;
  int line_length;     ///< In outputs.
  int lines_at_once;   ///< That the threads of a block cover side by side.
  bool has_even_rows;  ///< Every window has the usual height.
  SmallDivisor packs;  ///< `row_packs`
  SmallDivisor cell;   ///< `channels`
  SmallDivisor line;   ///< `line_length`
  LineInputs<int> lines;
  AxisWindows<int> columns;
  Scalings scalings;
};

template <class T, bool Max>
struct ColumnTile {
  std::array<Pack<ColumnTotal<T, Max>, widest<T>>, packs_per_tile> totals;
  std::array<SmallWindow, Max ? 1 : packs_per_tile> rows;
};

/// Reads only the words that hold the first `bytes`. What follows those may be anything.
template <class Cells, class T>
__device__ Cells load_unaligned(const T* from, int bytes) {
  const int skipped = sizeof(T) == 1 ? reinterpret_cast<std::uintptr_t>(from) % 4 : 0;
  const auto* const aligned = reinterpret_cast<const unsigned*>(from - skipped);
  std::array<unsigned, 5> words;
#pragma unroll
  for (int i = 0; i < 5; ++i) {
    words[i] = i == 0 || 4 * i < skipped + bytes ? aligned[i] : 0;
  }
  Cells cells;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    cells[i] = __byte_perm(words[i], words[i + 1], 0x3210 + 0x1111 * skipped);
  }
  return cells;
}

template <class T, bool Max, bool Aligned, bool IsSmall>
__device__ void total_rows(const SeparableGeometry& geometry, const T* x, int first_line, int count,
                           ColumnTile<T, Max>& tile) {
  constexpr int wide = widest<T>;
  using Sums = Totals<T, Max, wide>;
  const unsigned pitch = geometry.lines.pitch();
#pragma unroll 1
  for (int item = Block::lane(); item < count * geometry.row_packs; item += block_size) {
    const auto [line, pack] = geometry.packs.split(item);
    const auto [first, rows] = geometry.lines[first_line + line];
    const T* const top = x + first + pack * wide;
    const int bytes = std::min<int>(pitch - pack * wide, int{wide}) * sizeof(T);
    Sums totals;
    const auto load = [&](unsigned i) {
      return Aligned ? Sums::load(top + i * pitch)
                     : load_unaligned<typename Sums::Cells>(top + i * pitch, bytes);
    };
    if constexpr (IsSmall) {
      add_batch<3>(totals, 0, rows.cells, load);
    } else {
      add_batches<(Aligned ? 8 : 4)>(totals, rows.cells, load);
    }
    Pack<ColumnTotal<T, Max>, wide> narrowed;
#pragma unroll
    for (int i = 0; i < wide; ++i) {
      narrowed[i] = static_cast<ColumnTotal<T, Max>>(totals[i]);
    }
    tile.totals[item] = narrowed;
    if (!Max && pack == 0) {
      tile.rows[line] = rows;
    }
  }
}

/// The columns of one window, in any line.
template <class T, bool Max, bool IsSmall>
class WindowColumns {
  using Rule = Reduction<T, Max>;

 public:
  __device__ WindowColumns(int columns, int channels) : columns_(columns), channels_(channels) {}

  __device__ Rule::Value total(const ColumnTotal<T, Max>* cells) const {
    typename Rule::Value total = cells[0];
    if constexpr (IsSmall) {
      // With no branch: a window of under three columns reads its last again, and a sum drops that.
#pragma unroll
      for (int i = 1; i < 3; ++i) {
        const int place = std::min(i, columns_ - 1) * channels_;
        const typename Rule::Value cell = cells[place];
        total = Rule::combine(total, Max || i < columns_ ? cell : 0);
      }
    } else {
#pragma unroll 4
      for (int i = 1; i < columns_; ++i) {
        const int place = i * channels_;
        total = Rule::combine(total, cells[place]);
      }
    }
    return total;
  }

 private:
  int columns_;
  int channels_;
};

/// A thread keeps to one place in the lines, and walks down them.
template <class T, bool Max, bool IsSmall>
__device__ void total_columns(const SeparableGeometry& geometry, const ColumnTile<T, Max>& tile,
                              int count, T* y) {
  const Scalings& scalings = geometry.scalings;
  const auto [first_line, first_place] = geometry.line.split(Block::lane());
  if (first_line >= geometry.lines_at_once) {
    return;
  }
  const int pitch = geometry.row_packs * widest<T>;
#pragma unroll 1
  for (int place = first_place; place < geometry.line_length; place += block_size) {
    const auto [column, channel] = geometry.cell.split(place);
    const SmallWindow columns = geometry.columns[column];
    const WindowColumns<T, Max, IsSmall> across(columns.cells, geometry.channels);
    const auto* cells = reinterpret_cast<const ColumnTotal<T, Max>*>(tile.totals.data());
    cells += first_line * pitch + columns.begin * geometry.channels + channel;
    T* to = y + (first_line * geometry.line_length + place);
    const auto next = [&](const PoolScaling& scaling) {
      *to = static_cast<T>(Reduction<T, Max>::finish(across.total(cells), scaling));
      cells += geometry.lines_at_once * pitch;
      to += geometry.lines_at_once * geometry.line_length;
    };
    const PoolScaling usual = Max ? PoolScaling() : scalings.of(scalings.usual_rows(), columns);
    if (Max || geometry.has_even_rows) {
#pragma unroll(IsSmall ? 4 : 1)
      for (int line = first_line; line < count; line += geometry.lines_at_once) {
        next(usual);
      }
    } else {
#pragma unroll 1
      for (int line = first_line; line < count; line += geometry.lines_at_once) {
        const SmallWindow& rows = tile.rows[line];
        next(rows.cells == scalings.usual_rows().cells ? usual : scalings.of(rows, columns));
      }
    }
  }
}

template <class T, bool Max, bool Aligned, bool IsSmall>
__global__ void __launch_bounds__(block_size, 4)
    pool_tiles(SeparableGeometry geometry, const T* __restrict__ x, T* __restrict__ y) {
  __shared__ ColumnTile<T, Max> tile;
  for (std::int64_t first = Block::first() * geometry.tile_lines; first < geometry.all_lines;
       first += Block::count() * geometry.tile_lines) {
    const int count = std::min<std::int64_t>(geometry.tile_lines, geometry.all_lines - first);
    total_rows<T, Max, Aligned, IsSmall>(geometry, x, static_cast<int>(first), count, tile);
    __syncthreads();
    total_columns<T, Max, IsSmall>(geometry, tile, count, y + first * geometry.line_length);
    __syncthreads();
  }
}

bool has_even_rows(const PoolShape& shape) {
  const PoolAxis& axis = shape.height;
  return shape.kind == PoolKind::adaptive_average ? axis.in % axis.out == 0
                                                  : axis.pad == 0 && !axis.overhangs();
}

std::int64_t input_row_bytes(const PoolPlan& plan) {
  return plan.shape.width.in * plan.shape.c * size_of(plan.dtype);
}

}  // namespace

bool can_separate(const PoolPlan& plan) {
  const bool has_whole_words = plan.shape.n * plan.shape.height.in * input_row_bytes(plan) % 4 == 0;
  return has_whole_words && divide_up(input_row_bytes(plan), 16) <= packs_per_tile &&
         (size_of(plan.dtype) > 1 || plan.window_height <= tallest_8_bit_window);
}

void pool_separable(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const PoolShape& shape = plan.shape;
  const bool is_small = std::max(plan.window_height, plan.window_width) <= 3;
  const std::int64_t packs = divide_up(input_row_bytes(plan), 16);
  const std::int64_t length = shape.width.out * shape.c;
  // A thread takes one pack of tall windows. A small problem is cut finer still.
  const std::int64_t lines = std::clamp<std::int64_t>(
      (plan.window_height <= 8 ? packs_per_tile : block_size) / packs, 1,
      divide_up(plan.lines(), tiles_per_multiprocessor * queue.multiprocessors));
  const SeparableGeometry geometry{plan.lines(),
                                   static_cast<int>(lines),
                                   static_cast<int>(shape.c),
                                   static_cast<int>(packs),
                                   static_cast<int>(length),
                                   static_cast<int>(std::max<std::int64_t>(block_size / length, 1)),
                                   has_even_rows(shape),
                                   SmallDivisor(packs),
                                   SmallDivisor(shape.c),
                                   SmallDivisor(length),
                                   LineInputs<int>(shape),
                                   {shape, shape.width},
                                   Scalings(shape)};
  visit_pooling(plan.dtype, shape.kind, [&]<class T, bool Max>() {
    const auto aligned =
        is_small ? pool_tiles<T, Max, true, true> : pool_tiles<T, Max, true, false>;
    const auto unaligned =
        is_small ? pool_tiles<T, Max, false, true> : pool_tiles<T, Max, false, false>;
    launch(queue, divide_up(plan.lines(), lines),
           input_row_bytes(plan) % 16 == 0 ? aligned : unaligned, geometry,
           static_cast<const T*>(x), static_cast<T*>(y));
  });
}

}  // namespace opscope::cuda
