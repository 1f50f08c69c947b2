#include "kernels/cuda/pooling/pool.h"
#include "kernels/cuda/pooling/totals.h"
#include "kernels/cuda/pooling/windows.h"

// An item is `Words` neighbouring words of a line's input. Each word gives two outputs, whose
// windows hold its two pairs of columns.
namespace opscope::cuda {
namespace {

/// Where a window has a column beside its pair.
enum class Third : std::uint8_t { none, before, after };

struct HalvedGeometry {
  unsigned items;
  int last_pack;
  /// Only a line's first window can be cut short by the padding, or its last by the ceil mode.
  int cut_pack;  ///< Negative if neither is.
  /// A line's last pair of columns has no output, so lines are not aligned. A warp's last thread
  /// then only helps the one before it.
  bool is_ragged;
  std::int64_t outputs;
  SmallDivisor packs;  ///< In a row.
  LineInputs<int> lines;
  SmallWindow cut_columns;
  Scalings scalings;

  constexpr int items_per_warp() const { return is_ragged ? warp_size - 1 : warp_size; }
  constexpr int items_per_block() const { return items_per_warp() * Warp::per_block; }
};

/// An item's words in each row, between the words before and after them.
template <int Words, Third Column>
using HalvedPatch = std::array<std::array<unsigned, Words + 2>, Column == Third::none ? 2 : 3>;

/// An item's output bytes.
template <int Words>
using HalvedBytes = std::conditional_t<Words == 4, std::uint64_t, unsigned>;

template <class T, bool Max, int Words, Third Column>
__device__ HalvedPatch<Words, Column> load_patch(const HalvedGeometry& geometry, const T* x,
                                                 int rows, int pack) {
  const bool has_beside =
      Column != Third::none && pack != (Column == Third::before ? 0 : geometry.last_pack);
  constexpr int beside = Column == Third::before ? -1 : Words;
  HalvedPatch<Words, Column> patch;
#pragma unroll
  for (int i = 0; i < static_cast<int>(patch.size()); ++i, x += geometry.lines.pitch()) {
    for (unsigned& word : patch[i]) {
      word = Totals<T, Max, 4>::neutral()[0];
    }
    const auto* const words = reinterpret_cast<const unsigned*>(x);
    const bool inside = i == 0 || i < rows;
    if (inside) {
      const auto own = Pack<unsigned, Words>::load(words);
      for (int j = 0; j < Words; ++j) {
        patch[i][j + 1] = own[j];
      }
    }
    if (inside && has_beside) {
      patch[i][beside + 1] = words[beside];
    }
  }
  return patch;
}

template <class T, int Words, Third Column>
__device__ Pack<unsigned, Words / 2> halved_maxima(const HalvedPatch<Words, Column>& patch) {
  std::array<unsigned, Words + 2> even;
  std::array<unsigned, Words + 2> odd;
#pragma unroll
  for (int j = 0; j < Words + 2; ++j) {
    even[j] = patch[0][j] << 8U;
    odd[j] = patch[0][j];
    for (std::size_t i = 1; i < patch.size(); ++i) {
      even[j] = max_of_halves<T>(even[j], patch[i][j] << 8U);
      odd[j] = max_of_halves<T>(odd[j], patch[i][j]);
    }
  }
  const auto windows_of = [&](int j) {
    const unsigned pairs = max_of_halves<T>(even[j], odd[j]);
    const unsigned thirds = Column == Third::before ? __byte_perm(odd[j - 1], odd[j], 0x5432)
                                                    : __byte_perm(even[j], even[j + 1], 0x5432);
    return Column == Third::none ? pairs : max_of_halves<T>(pairs, thirds);
  };
  Pack<unsigned, Words / 2> results;
#pragma unroll
  for (int j = 0; j < Words; j += 2) {
    results[j / 2] = __byte_perm(windows_of(j + 1), windows_of(j + 2), 0x7531);
  }
  return results;
}

template <class T, int Words, Third Column>
__device__ Pack<unsigned, Words / 2> halved_averages(const HalvedGeometry& geometry,
                                                     const HalvedPatch<Words, Column>& patch,
                                                     const SmallWindow& rows, int pack) {
  constexpr int count = 2 * Words;
  constexpr int outer = Column == Third::before ? 0 : count - 1;
  constexpr unsigned even_bytes = Column == Third::after ? 0x010101 : 0x0101;
  constexpr unsigned odd_bytes = Column == Third::before ? 0x01010100 : 0x01010000;
  const Scalings& scalings = geometry.scalings;
  const PoolScaling inner = scalings.of(rows, scalings.usual_columns());
  const bool is_cut = Column != Third::none && pack == geometry.cut_pack;
  const PoolScaling at_edge = is_cut ? scalings.of(rows, geometry.cut_columns) : inner;
  return pack_results<T, count>([&](int i) {
    const int j = i / 2 + 1;
    int sum = 0;
    for (const auto& row : patch) {
      if (i % 2 == 0) {
        sum = add_bytes<T>(sum, row[j], even_bytes);
        sum = Column == Third::before ? add_bytes<T>(sum, row[j - 1], 0x01000000) : sum;
      } else {
        sum = add_bytes<T>(sum, row[j], odd_bytes);
        sum = Column == Third::after ? add_bytes<T>(sum, row[j + 1], 0x01) : sum;
      }
    }
    return Reduction<T, false>::finish(sum, i == outer ? at_edge : inner);
  });
}

/// Stores the aligned word that starts among this item's outputs, and ends among the next one's.
/// The whole warp must call it.
template <class Word>
__device__ void store_ragged(const HalvedGeometry& geometry, Word own, unsigned item, unsigned line,
                             bool ends_line, std::uint8_t* y) {
  constexpr unsigned size = sizeof(Word);
  const int lane = Warp::lane();
  Word next = __shfl_xor_sync(~0U, own, lane ^ (lane + 1) % warp_size);
  if (ends_line) {
    own = (own & ~Word{0} >> 8U) | next << (8 * size - 8);
    next >>= 8U;
  }
  const unsigned skipped = line % size;
  if (lane == warp_size - 1 || item >= geometry.items || (ends_line && skipped == size - 1)) {
    return;
  }
  Word word = own >> (8 * skipped) | next << 8U << (8 * (size - 1 - skipped));
  std::int64_t place = std::int64_t{item - line / size} * size;
  if (place + size <= geometry.outputs) {
    *reinterpret_cast<Word*>(y + place) = word;
    return;
  }
#pragma unroll 1
  for (; place < geometry.outputs; ++place, word >>= 8U) {
    y[place] = static_cast<std::uint8_t>(word);
  }
}

template <class T, bool Max, int Words, Third Column>
__global__ void __launch_bounds__(block_size)
    halve_rows(HalvedGeometry geometry, const T* __restrict__ x, std::uint8_t* __restrict__ y) {
  const unsigned per_warp = Column == Third::after ? geometry.items_per_warp() : warp_size;
  const auto step = static_cast<unsigned>(Warp::count()) * per_warp;
  for (auto first = static_cast<unsigned>(Warp::first()) * per_warp; first < geometry.items;
       first += step) {
    const unsigned item = first + Warp::lane();
    const auto [line, pack] = geometry.packs.split(std::min(item, geometry.items - 1));
    const auto [top, rows] = geometry.lines[line];
    const auto patch =
        load_patch<T, Max, Words, Column>(geometry, x + top + pack * 4 * Words, rows.cells, pack);
    const auto results = std::bit_cast<HalvedBytes<Words>>(
        Max ? halved_maxima<T, Words, Column>(patch)
            : halved_averages<T, Words, Column>(geometry, patch, rows, pack));
    if (per_warp < warp_size) {
      store_ragged(geometry, results, item, line, pack == geometry.last_pack, y);
    } else if (item < geometry.items) {
      reinterpret_cast<HalvedBytes<Words>*>(y)[item] = results;
    }
  }
}

template <class T, bool Max, int Words>
void start_halved(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const PoolShape& shape = plan.shape;
  const std::int64_t packs = shape.width.in / 4 / Words;
  const bool is_padded = plan.window_width == 3 && shape.width.pad > 0;
  const PoolWindow outer = shape.window(shape.width, is_padded ? 0 : shape.width.out - 1);
  const std::int64_t outer_pack = is_padded ? 0 : packs - 1;
  const std::int64_t cut_pack = outer.cells() < plan.window_width ? outer_pack : -1;
  const HalvedGeometry geometry{
      static_cast<unsigned>(plan.lines() * packs),
      static_cast<int>(packs - 1),
      static_cast<int>(cut_pack),
      2 * shape.width.out < shape.width.in,
      plan.outputs(),
      SmallDivisor(packs),
      LineInputs<int>(shape),
      {0, static_cast<int>(outer.cells()), static_cast<int>(outer.padded)},
      Scalings(shape)};
  const auto of_three = is_padded ? halve_rows<T, Max, Words, Third::before>
                                  : halve_rows<T, Max, Words, Third::after>;
  launch(queue, divide_up(geometry.items, geometry.items_per_block()),
         plan.window_width == 2 ? halve_rows<T, Max, Words, Third::none> : of_three, geometry,
         static_cast<const T*>(x), static_cast<std::uint8_t*>(y));
}

}  // namespace

bool can_halve(const PoolPlan& plan) {
  const PoolShape& shape = plan.shape;
  const PoolAxis& axis = shape.width;
  const bool has_pairs = shape.kind == PoolKind::adaptive_average
                             ? axis.in == 2 * axis.out
                             : axis.stride == 2 && 2 * axis.out <= axis.in &&
                                   (axis.size == 3 || (axis.size == 2 && axis.pad == 0));
  return has_pairs && shape.c == 1 && size_of(plan.dtype) == 1 && axis.in % 8 == 0 &&
         plan.window_height <= plan.window_width && plan.lines() * (axis.in / 8) <= max_small_index;
}

void pool_halved(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  visit_pooling(plan.dtype, plan.shape.kind, [&]<class T, bool Max>() {
    if constexpr (sizeof(T) == 1) {
      const bool is_wide = plan.shape.width.in % 16 == 0;
      (is_wide ? start_halved<T, Max, 4> : start_halved<T, Max, 2>)(queue, plan, x, y);
    }
  });
}

}  // namespace opscope::cuda
