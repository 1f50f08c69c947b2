// One register tile of an integer product. Highway includes this once for each instruction set.

#if defined(OPSCOPE_INT_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_INT_TILE_INL_H
#undef OPSCOPE_INT_TILE_INL_H
#else
#define OPSCOPE_INT_TILE_INL_H
#endif

#include "kernels/cpu/convolution/int_panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

using gemm::tile_rows;

template <Operands Kind>
using SumOf = std::conditional_t<gemm::is_s16(Kind), std::int64_t, std::int32_t>;

/// One register tile's work. The left operand's strides are in bytes.
template <class Sum>
struct TileWork {
  const std::byte* left;
  const std::byte* high_bytes;  ///< Their strides are half as long.
  std::int64_t row_stride;
  std::int64_t step_stride;
  std::int64_t run_steps;
  std::int64_t gap;
  const std::int32_t* panel;
  std::int64_t steps;
  const std::int32_t* start;  ///< What the sums start from. Null for zero.
  Sum* sums;
  std::int64_t stride;
  bool accumulate;
};

template <class Sum>
HWY_INLINE void store_sums(hn::Vec<hn::ScalableTag<Sum>> sums, Sum* at, bool accumulate) {
  const hn::ScalableTag<Sum> d;
  hn::StoreU(accumulate ? hn::Add(sums, hn::LoadU(d, at)) : sums, d, at);
}

/// The 64-bit sums of a run's first half, and of its second, from the run's two vectors in a tile.
template <Operands Kind>
HWY_INLINE auto wide_sums(Ints low, Ints high) {
  const hn::ScalableTag<std::int64_t> d;
  if constexpr (Kind == Operands::split) {
    const hn::Half<IntTag> half;
    const auto join = [&](auto low_half, auto high_half) HWY_ATTR {
      return hn::Add(hn::PromoteTo(d, low_half), hn::ShiftLeft<8>(hn::PromoteTo(d, high_half)));
    };
    return std::array{join(hn::LowerHalf(half, low), hn::LowerHalf(half, high)),
                      join(hn::UpperHalf(half, low), hn::UpperHalf(half, high))};
  } else {
    // Interleaving works within each four lanes, so these first get two from each half.
    static constexpr auto order = [] {
      std::array<std::int32_t, lanes> from{};
      for (std::int64_t i = 0; i < lanes; ++i) {
        from[i] = static_cast<std::int32_t>(i / 2 % 2 * (lanes / 2) + i / 4 * 2 + i % 2);
      }
      return from;
    }();
    const auto places = hn::SetTableIndices(IntTag(), order.data());
    low = hn::TableLookupLanes(low, places);
    high = hn::TableLookupLanes(hn::ShiftRight<16>(high), places);
    return std::array{hn::BitCast(d, hn::InterleaveLower(IntTag(), low, high)),
                      hn::BitCast(d, hn::InterleaveUpper(IntTag(), low, high))};
  }
}

template <Operands Kind, std::size_t Vectors>
HWY_INLINE void store_row(const std::array<Ints, Vectors>& row, SumOf<Kind>* out, bool accumulate) {
  constexpr std::size_t runs = Vectors / sums_of_a_run(Kind);
#pragma GCC unroll 4
  for (std::size_t run = 0; run < runs; ++run) {
    if constexpr (gemm::is_s16(Kind)) {
      const auto halves = wide_sums<Kind>(row[2 * run], row[2 * run + 1]);
      store_sums(halves[0], out + run * lanes, accumulate);
      store_sums(halves[1], out + run * lanes + lanes / 2, accumulate);
    } else {
      store_sums(row[run], out + run * lanes, accumulate);
    }
  }
}

template <Operands Kind, std::int64_t Runs>
using SumTile = std::array<std::array<Ints, Runs * sums_of_a_run(Kind)>, tile_rows>;

/// Adds the products of four bytes from each row with a step's vectors. Vector `From + v · Every`
/// of the step goes to the sums `To + v · Apart`.
template <auto Add, int From = 0, int Every = 1, int To = 0, int Apart = 1, std::size_t Sums>
HWY_INLINE void add_step(const std::byte* left, std::int64_t row_stride, const std::int32_t* panel,
                         std::array<std::array<Ints, Sums>, tile_rows>& tile) {
  std::array<Ints, Sums / Apart> columns;
#pragma GCC unroll 4
  for (std::size_t v = 0; v < columns.size(); ++v) {
    columns[v] = hn::Load(IntTag(), panel + (From + v * Every) * lanes);
  }
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < tile_rows; ++row) {
    const Ints factors = broadcast_step(left + row * row_stride);
#pragma GCC unroll 4
    for (std::size_t v = 0; v < columns.size(); ++v) {
      Ints& sums = tile[row][To + v * Apart];
      sums = Add(factors, columns[v], sums);
    }
  }
}

template <Operands Kind, std::int64_t Runs>
HWY_INLINE void sum_tile(const TileWork<SumOf<Kind>>& work, Lookahead& ahead,
                         SumTile<Kind, Runs>& tile) {
  const IntTag d;
  constexpr std::int64_t vectors = Runs * vectors_of_a_run(Kind);
  constexpr auto add =
      Kind == Operands::bytes ? add_byte_products : add_word_products<DotStep::plain>;
#pragma GCC unroll 4
  for (std::int64_t v = 0; v < vectors; ++v) {
    const Ints start = work.start ? hn::Load(d, work.start + v * lanes) : hn::Zero(d);
#pragma GCC unroll 6
    for (auto& row : tile) {
      row[v] = start;
    }
  }
  const std::int64_t row_stride = work.row_stride;
  const std::int64_t step_stride = work.step_stride;
  const std::byte* left = work.left;
  const std::int32_t* const end = work.panel + work.steps * vectors * lanes;
  for (const std::int32_t* panel = work.panel; panel != end; left += work.gap) {
    const std::int32_t* const run_end = panel + work.run_steps * vectors * lanes;
    do {
      ahead.step();
      add_step<add>(left, row_stride, panel, tile);
      left += step_stride;
      panel += vectors * lanes;
    } while (panel != run_end);
  }
}

/// Hides from GCC where a sum comes from. Or it keeps the sum twice, once for each type that it is
/// seen as, and runs out of registers.
HWY_INLINE Ints unseen(Ints sums) {
  auto raw = sums.raw;
  asm volatile("" : "+v"(raw));
  return {raw};
}

/// Calls `change(run, wrapped, high)` for each pair of sums in a tile of `Operands::wrapped`.
template <std::size_t Sums, class Change>
HWY_INLINE void change_pairs(std::array<std::array<Ints, Sums>, tile_rows>& tile,
                             const Change& change) {
#pragma GCC unroll 6
  for (auto& row : tile) {
#pragma GCC unroll 2
    for (std::size_t run = 0; run < Sums / 2; ++run) {
      change(run, row[2 * run], row[2 * run + 1]);
    }
  }
}

/// Leaves two parts of each sum: its low 32 bits, and all but its low 16.
template <std::int64_t Runs>
HWY_INLINE void sum_wrapped_tile(const TileWork<std::int64_t>& work, Lookahead& ahead,
                                 SumTile<Operands::wrapped, Runs>& tile) {
  const IntTag d;
  constexpr std::int64_t step_size = 3 * Runs * lanes;
  constexpr std::int64_t leg_steps = gemm::leg_depth / 4;
  constexpr auto add_words = add_word_products<DotStep::vnni>;
  change_pairs(
      tile, [&](std::size_t, Ints& wrapped, Ints& high) HWY_ATTR { wrapped = high = hn::Zero(d); });
  const std::int64_t row_stride = work.row_stride;
  const std::int64_t step_stride = work.step_stride;
  const std::byte* left = work.left;
  const std::byte* high_bytes = work.high_bytes;
  const std::int32_t* panel = work.panel;
  const std::int64_t gap = work.gap;
  const std::int64_t run_steps = work.run_steps;
  std::int64_t left_of_run = run_steps;
  for (std::int64_t steps = work.steps; steps > 0; steps -= leg_steps) {
    const std::int32_t* const amends = panel + 2 * lanes;
    panel += step_size;
    const std::int32_t* const leg_end = panel + std::min(steps, leg_steps) * step_size;
    do {
      ahead.step();
      add_step<add_words, 0, 3, 0, 2>(left, row_stride, panel, tile);
      add_step<add_byte_products, 2, 3, 1, 2>(high_bytes, row_stride / 2, panel, tile);
      const std::byte* second = left + 4;
      asm("" : "+r"(second));  // Or each of its rows takes a register.
      add_step<add_words, 1, 3, 0, 2>(second, row_stride, panel, tile);
      // With a branch here, GCC spills the sums.
      const std::int64_t at_gap = -static_cast<std::int64_t>(--left_of_run == 0);
      const std::int64_t bytes_on = step_stride + (at_gap & gap);
      left_of_run += at_gap & run_steps;
      left += bytes_on;
      high_bytes += bytes_on >> 1;
      panel += step_size;
    } while (panel != leg_end);
    // What the high bytes lack fits in 32 bits, so the wrapped sum has all of it.
    change_pairs(tile, [&](std::size_t run, Ints& wrapped, Ints& high) HWY_ATTR {
      const Ints guess = hn::Add(unseen(high), hn::Load(d, amends + 3 * run * lanes));
      const Ints lack = hn::Sub(unseen(wrapped), hn::ShiftLeft<16>(guess));
      high = unseen(hn::Add(guess, hn::ShiftRight<16>(lack)));
    });
  }
  change_pairs(tile, [&](std::size_t, Ints& wrapped, Ints& high) HWY_ATTR {
    wrapped = unseen(wrapped);
    high = unseen(high);
  });
}

template <Operands Kind, std::int64_t Runs>
HWY_NOINLINE void compute_tile(const TileWork<SumOf<Kind>>& work, Lookahead& upcoming) {
  SumTile<Kind, Runs> tile;
  Lookahead ahead = upcoming;
  if constexpr (Kind == Operands::wrapped) {
    sum_wrapped_tile<Runs>(work, ahead, tile);
  } else {
    sum_tile<Kind, Runs>(work, ahead, tile);
  }
  upcoming = ahead;
  SumOf<Kind>* const sums = work.sums;
  const std::int64_t stride = work.stride;
  const bool accumulate = work.accumulate;
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < tile_rows; ++row) {
    store_row<Kind>(tile[row], sums + row * stride, accumulate);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
