#include "kernels/cuda/common/teams.h"
#include "kernels/cuda/pooling/pool.h"
#include "kernels/cuda/pooling/totals.h"
#include "kernels/cuda/pooling/windows.h"

// An item is `Count` neighbouring channels of one output.
namespace opscope::cuda {
namespace {

constexpr int cells_at_once = 8;
constexpr std::int64_t direct_threads = 384;  // That keep a multiprocessor's reads going.
constexpr std::int64_t long_share = 64;  // Of a window's cells. Half of it pays for an exchange.

/// The threads that share an item take its window's cells in turn. A thread's number is, from its
/// lowest bits up: which of some items side by side, which sharer, and which group of items.
struct WindowSharing {
  int items_log2 = 0;
  int sharers_log2 = 0;

  constexpr int sharers() const { return 1 << sharers_log2; }
  constexpr int items_per_block() const { return block_size >> sharers_log2; }
  __device__ int sharer() const { return Block::lane() >> items_log2 & (sharers() - 1); }
  __device__ int item_in_block() const {
    return Block::lane() >> (items_log2 + sharers_log2) << items_log2 |
           (Block::lane() & ((1 << items_log2) - 1));
  }
};

template <class Index>
struct DirectGeometry {
  std::int64_t items;
  Index channels;
  DivisorOf<Index> packs;  ///< Of channels, in one cell.
  DivisorOf<Index> out_width;
  LineInputs<Index> lines;
  AxisWindows<Index> columns;
  Scalings scalings;
  WindowSharing sharing;
};

template <class T, class Index>
struct ItemCells {
  __device__ ItemCells(const DirectGeometry<Index>& geometry, const T* x, Index item, int count)
      : pitch(geometry.lines.pitch()), channels(geometry.channels) {
    const auto [cell, pack] = geometry.packs.split(item);
    const auto [line, column] = geometry.out_width.split(cell);
    const auto input = geometry.lines[line];
    rows = input.rows;
    columns = geometry.columns[column];
    corner = x + input.first + (columns.begin * channels + pack * count);
  }

  __device__ const T* at(unsigned row, unsigned column) const {
    using Offset = std::make_unsigned_t<Index>;
    return corner + (row * static_cast<Offset>(pitch) + column * static_cast<Offset>(channels));
  }

  Index pitch;
  Index channels;
  SmallWindow rows;
  SmallWindow columns;
  const T* corner;
};

template <bool Max, int Count, class T, class Index>
__device__ void finish_item(const Scalings& scalings, const ItemCells<T, Index>& window,
                            const Totals<T, Max, Count>& totals, T* to) {
  const PoolScaling scaling = Max ? PoolScaling() : scalings.of(window.rows, window.columns);
  auto results =
      pack_results<T, Count>([&](int i) { return Reduction<T, Max>::finish(totals[i], scaling); });
  results.store(reinterpret_cast<decltype(results.data())>(to));
}

/// For windows of up to `Side` by `Side`. All reads are under way before the first is waited for.
template <class T, bool Max, int Count, int Side>
__global__ void __launch_bounds__(block_size, 2)
    pool_small_windows(DirectGeometry<int> geometry, const T* __restrict__ x, T* __restrict__ y) {
  using Sums = Totals<T, Max, Count>;
  for (std::int64_t item = Thread::first(); item < geometry.items; item += Thread::count()) {
    const ItemCells<T, int> window(geometry, x, static_cast<int>(item), Count);
    std::array<typename Sums::Cells, std::size_t{Side} * Side> held;
#pragma unroll
    for (int i = 0; i < Side * Side; ++i) {
      const bool inside = (i / Side == 0 || i / Side < window.rows.cells) &&
                          (i % Side == 0 || i % Side < window.columns.cells);
      held[i] = inside ? Sums::load(window.at(i / Side, i % Side)) : Sums::neutral();
    }
    Sums totals;
#pragma unroll
    for (int i = 0; i < Side * Side; ++i) {
      totals.add(held[i]);
    }
    finish_item(geometry.scalings, window, totals, y + item * Count);
  }
}

/// An image has fewer than 2³¹ cells.
template <class Sums, class T, class Index>
__device__ Sums total_of_share(const ItemCells<T, Index>& window, const WindowSharing& sharing) {
  const unsigned width = window.columns.cells;
  const unsigned height = window.rows.cells;
  const unsigned down = sharing.sharers() / width;
  const unsigned across = sharing.sharers() % width;
  Sums totals;
  for (unsigned i = sharing.sharer() / width, j = sharing.sharer() % width; i < height;) {
    std::array<typename Sums::Cells, cells_at_once> held;
#pragma unroll
    for (auto& cells : held) {
      cells = i < height ? Sums::load(window.at(i, j)) : Sums::neutral();
      j += across;
      i += down + (j >= width ? 1 : 0);
      j -= j >= width ? width : 0;
    }
#pragma unroll
    for (const auto& cells : held) {
      totals.add(cells);
    }
  }
  return totals;
}

template <class T, bool Max, int Count, class Index>
__global__ void __launch_bounds__(block_size, 3)
    pool_any_windows(DirectGeometry<Index> geometry, const T* __restrict__ x, T* __restrict__ y) {
  const WindowSharing& sharing = geometry.sharing;
  for (std::int64_t first = Block::first() * sharing.items_per_block(); first < geometry.items;
       first += Block::count() * sharing.items_per_block()) {
    // A thread past the end takes part in the exchanges, and writes nothing.
    const std::int64_t item = first + sharing.item_in_block();
    const ItemCells<T, Index> window(geometry, x,
                                     static_cast<Index>(std::min(item, geometry.items - 1)), Count);
    auto totals = total_of_share<Totals<T, Max, Count>>(window, sharing);
#pragma unroll 1
    for (int step = 0; step < sharing.sharers_log2; ++step) {
      totals.merge(exchanged(totals, 1 << (sharing.items_log2 + step)));
    }
    if (item < geometry.items && sharing.sharer() == 0) {
      finish_item(geometry.scalings, window, totals, y + item * Count);
    }
  }
}

/// Sharers are added while each has a batch of reads, and the device has too few threads or a warp
/// reads scattered pieces.
WindowSharing choose_sharing(const Queue& queue, const PoolPlan& plan, std::int64_t items,
                             std::int64_t packs) {
  const auto is_too_few = [&](std::int64_t sharers) {
    const std::int64_t share = plan.window_cells() / sharers;
    return (share > cells_at_once && items < direct_threads * queue.multiprocessors / sharers) ||
           (share >= long_share && packs * sharers < warp_size);
  };
  WindowSharing sharing;
  while (sharing.sharers() < block_size && is_too_few(sharing.sharers())) {
    ++sharing.sharers_log2;
  }
  const std::int64_t most_items = std::min<std::int64_t>(packs, 8);
  while (2 << sharing.items_log2 <= std::min<std::int64_t>(most_items, sharing.items_per_block())) {
    ++sharing.items_log2;
  }
  return sharing;
}

template <class T, bool Max, int Count, class Index>
void start_direct(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const PoolShape& shape = plan.shape;
  const std::int64_t packs = shape.c / Count;
  const std::int64_t items = plan.lines() * shape.width.out * packs;
  DirectGeometry<Index> geometry{items,
                                 static_cast<Index>(shape.c),
                                 DivisorOf<Index>(packs),
                                 DivisorOf<Index>(shape.width.out),
                                 LineInputs<Index>(shape),
                                 {shape, shape.width},
                                 Scalings(shape),
                                 choose_sharing(queue, plan, items, packs)};
  auto* kernel = pool_any_windows<T, Max, Count, Index>;
  if constexpr (std::is_same_v<Index, int>) {
    if (const std::int64_t side = std::max(plan.window_height, plan.window_width); side <= 3) {
      kernel =
          side <= 2 ? pool_small_windows<T, Max, Count, 2> : pool_small_windows<T, Max, Count, 3>;
      geometry.sharing = {};
    }
  }
  launch(queue, divide_up(items, geometry.sharing.items_per_block()), kernel, geometry,
         static_cast<const T*>(x), static_cast<T*>(y));
}

}  // namespace

void pool_direct(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  visit_pooling(plan.dtype, plan.shape.kind, [&]<class T, bool Max>() {
    const int count = plan.packs_channels() ? widest<T> : 1;
    if (!plan.has_small_indices || plan.outputs() / count > max_small_index) {
      start_direct<T, Max, 1, std::int64_t>(queue, plan, x, y);
    } else if (plan.packs_channels()) {
      start_direct<T, Max, widest<T>, int>(queue, plan, x, y);
    } else {
      start_direct<T, Max, 1, int>(queue, plan, x, y);
    }
  });
}

}  // namespace opscope::cuda
