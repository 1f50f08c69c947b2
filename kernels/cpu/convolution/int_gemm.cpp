// A panel is as wide as the register tile, and the last one only as many vectors as it needs. One
// step of it is a vector for each run of columns, or for s16 two: the low bytes and the high ones.
// A panel of bytes has one more step at its end, which holds what its sums start from.

#include "kernels/cpu/convolution/int_gemm.h"

#include "kernels/arithmetic.h"
#include "kernels/fixed_point.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/int_gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

using gemm::Operands;

constexpr std::int64_t vectors_of_a_run(Operands operands) {
  return operands == Operands::split ? 2 : 1;
}

constexpr std::int64_t steps_of_a_panel(const gemm::Right& right) {
  return divide_up(right.depth, gemm::step_depth(right.operands)) +
         (right.operands == Operands::bytes ? 1 : 0);
}

namespace {

using gemm::tile_rows;

constexpr std::int64_t panel_columns(Operands operands) {
  return tile_vectors / vectors_of_a_run(operands) * lanes;
}

struct Panel {
  Panel(const gemm::Right& right, std::int64_t first_column)
      : data(static_cast<std::int32_t*>(right.data) +
             first_column * vectors_of_a_run(right.operands) * steps_of_a_panel(right)),
        columns(std::min(panel_columns(right.operands), right.columns - first_column)),
        vectors(divide_up(columns, lanes) * vectors_of_a_run(right.operands)) {}

  std::int32_t* step(std::int64_t number) const { return data + number * vectors * lanes; }

  std::int32_t* data;
  std::int64_t columns;
  std::int64_t vectors;
};

/// `count` may be short of a vector, or not positive; the rest is zero.
HWY_INLINE Ints load_widened(const std::int16_t* values, std::int64_t first, std::int64_t count) {
  const hn::Rebind<std::int16_t, IntTag> d;
  if (count >= lanes) {
    return hn::PromoteTo(IntTag(), hn::LoadU(d, values + first));
  }
  std::array<std::int16_t, lanes> padded{};
  for (std::int64_t i = 0; i < count; ++i) {
    padded[i] = values[first + i];
  }
  return hn::PromoteTo(IntTag(), hn::LoadU(d, padded.data()));
}

/// The low `Bits` of `first`, with `second` above them.
template <int Bits>
HWY_INLINE Ints joined(Ints first, Ints second) {
  return hn::Or(hn::And(first, hn::Set(IntTag(), (1 << Bits) - 1)), hn::ShiftLeft<Bits>(second));
}

/// One run of a panel's columns, whose steps are `step_size` apart from `out` on.
void pack_run(const std::int16_t* matrix, std::int64_t stride, std::int64_t columns,
              const gemm::Right& packed, std::int32_t* out, std::int64_t step_size) {
  const IntTag d;
  const std::int64_t depth = packed.depth;
  const Operands operands = packed.operands;
  // The low byte is signed too, so the high one makes up for it, and lies in [-128, 128].
  const auto low = [](Ints x) HWY_ATTR { return hn::ShiftRight<24>(hn::ShiftLeft<24>(x)); };
  const auto high = [&](Ints x) HWY_ATTR { return hn::ShiftRight<8>(hn::Sub(x, low(x))); };
  const auto load = [&](std::int64_t row) HWY_ATTR {
    return load_widened(matrix, row * stride, row < depth ? columns : 0);
  };
  Ints total = hn::Zero(d);
  for (std::int64_t row = 0; row < depth; row += gemm::step_depth(operands), out += step_size) {
    const Ints first = load(row);
    const Ints second = load(row + 1);
    if (operands == Operands::split) {
      hn::Store(joined<16>(low(first), low(second)), d, out);
      hn::Store(joined<16>(high(first), high(second)), d, out + lanes);
    } else if (operands == Operands::widened) {
      hn::Store(joined<16>(first, second), d, out);
    } else {
      const Ints third = load(row + 2);
      const Ints fourth = load(row + 3);
      hn::Store(joined<16>(joined<8>(first, second), joined<8>(third, fourth)), d, out);
      total = hn::Add(total, hn::Add(hn::Add(first, second), hn::Add(third, fourth)));
    }
  }
  if (operands == Operands::bytes) {
    hn::Store(hn::Neg(hn::ShiftLeft<7>(total)), d, out);
  }
}

template <Operands Kind>
using SumOf = std::conditional_t<Kind == Operands::split, std::int64_t, std::int32_t>;

/// One register tile's work. The left operand's strides are in bytes.
template <class Sum>
struct TileWork {
  const std::byte* left;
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

template <class Sum, std::size_t Vectors>
HWY_INLINE void store_row(const std::array<Ints, Vectors>& row, Sum* out, bool accumulate) {
  if constexpr (sizeof(Sum) == sizeof(std::int32_t)) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) {
      store_sums(row[v], out + v * lanes, accumulate);
    }
  } else {
    const hn::ScalableTag<Sum> d;
    const hn::Half<IntTag> half;
    const auto join = [&](auto low, auto high) HWY_ATTR {
      return hn::Add(hn::PromoteTo(d, low), hn::ShiftLeft<8>(hn::PromoteTo(d, high)));
    };
#pragma GCC unroll 2
    for (std::size_t v = 0; v < Vectors; v += 2, out += lanes) {
      store_sums(join(hn::LowerHalf(half, row[v]), hn::LowerHalf(half, row[v + 1])), out,
                 accumulate);
      store_sums(join(hn::UpperHalf(half, row[v]), hn::UpperHalf(half, row[v + 1])),
                 out + lanes / 2, accumulate);
    }
  }
}

template <Operands Kind, DotStep Step, std::size_t Vectors>
HWY_INLINE void add_step(const std::byte* left, std::int64_t row_stride, const std::int32_t* panel,
                         std::array<std::array<Ints, Vectors>, tile_rows>& tile) {
  std::array<Ints, Vectors> columns;
#pragma GCC unroll 4
  for (std::size_t v = 0; v < Vectors; ++v) {
    columns[v] = hn::Load(IntTag(), panel + v * lanes);
  }
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < tile_rows; ++row) {
    const Ints factors = broadcast_step(left + row * row_stride);
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) {
      Ints& sums = tile[row][v];
      sums = Kind == Operands::bytes ? add_byte_products(factors, columns[v], sums)
                                     : add_word_products<Step>(factors, columns[v], sums);
    }
  }
}

template <Operands Kind, DotStep Step, std::int64_t Vectors>
HWY_NOINLINE void compute_tile(const TileWork<SumOf<Kind>>& work, Lookahead& upcoming) {
  const IntTag d;
  std::array<std::array<Ints, Vectors>, tile_rows> tile;
#pragma GCC unroll 4
  for (std::int64_t v = 0; v < Vectors; ++v) {
    const Ints start = work.start ? hn::Load(d, work.start + v * lanes) : hn::Zero(d);
#pragma GCC unroll 6
    for (auto& row : tile) {
      row[v] = start;
    }
  }
  Lookahead ahead = upcoming;
  const std::int64_t row_stride = work.row_stride;
  const std::int64_t step_stride = work.step_stride;
  const std::byte* left = work.left;
  const std::int32_t* const end = work.panel + work.steps * Vectors * lanes;
  for (const std::int32_t* panel = work.panel; panel != end; left += work.gap) {
    const std::int32_t* const run_end = panel + work.run_steps * Vectors * lanes;
    do {
      ahead.step();
      add_step<Kind, Step>(left, row_stride, panel, tile);
      left += step_stride;
      panel += Vectors * lanes;
    } while (panel != run_end);
  }
  upcoming = ahead;
  SumOf<Kind>* const sums = work.sums;
  const std::int64_t stride = work.stride;
  const bool accumulate = work.accumulate;
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < tile_rows; ++row) {
    store_row(tile[row], sums + row * stride, accumulate);
  }
}

template <Operands Kind, DotStep Step, std::int64_t Vectors = tile_vectors>
HWY_INLINE auto* tile_function(std::int64_t vectors) {
  if constexpr (Vectors > vectors_of_a_run(Kind)) {
    if (vectors < Vectors) {
      return tile_function<Kind, Step, Vectors - vectors_of_a_run(Kind)>(vectors);
    }
  }
  return &compute_tile<Kind, Step, Vectors>;
}

/// Copies the part of a whole tile that lies inside the result.
template <class Sum>
void store_edge(const Sum* tile, std::int64_t width, std::int64_t rows, std::int64_t columns,
                const TileWork<Sum>& work) {
  const hn::ScalableTag<Sum> d;
  constexpr std::int64_t count = hn::MaxLanes(d);
  for (std::int64_t r = 0; r < rows; ++r, tile += width) {
    Sum* const out = work.sums + r * work.stride;
    std::int64_t c = 0;
    for (; c + count <= columns; c += count) {
      store_sums(hn::LoadU(d, tile + c), out + c, work.accumulate);
    }
    for (; c < columns; ++c) {
      // As unsigned numbers, since a sum of bytes may wrap before its last part is added.
      out[c] = static_cast<Sum>(static_cast<std::make_unsigned_t<Sum>>(tile[c]) +
                                (work.accumulate ? out[c] : 0));
    }
  }
}

template <class Sum>
HWY_INLINE void prefetch_rows(const Sum* sums, std::int64_t stride, std::int64_t columns) {
  constexpr std::int64_t size = sizeof(Sum);
  for (std::int64_t at = 0; at < columns * size; at += cache_line) {
    for (std::int64_t row = 0; row < tile_rows; ++row) {
      prefetch_near(sums + row * stride, at);
    }
  }
}

/// A panel stays in the cache while the rows go past it.
template <Operands Kind, DotStep Step>
void multiply_as(const gemm::Left& left, const gemm::Right& right, const gemm::Block& block,
                 const gemm::Sums& sums, const gemm::Upcoming& upcoming) {
  using Sum = SumOf<Kind>;
  constexpr std::int64_t width = panel_columns(Kind);
  constexpr std::int64_t depth_of_a_step = gemm::step_depth(Kind);
  constexpr std::int64_t element_size = 4 / depth_of_a_step;
  const std::int64_t steps = divide_up(block.depth, depth_of_a_step);
  const std::int64_t rows = left.rows;
  Lookahead ahead(upcoming.data ? upcoming.data : left.data, upcoming.bytes,
                  steps * divide_up(rows, tile_rows) * divide_up(block.columns, width));
  for (std::int64_t column = 0; column < block.columns; column += width) {
    const Panel panel(right, block.first_column + column);
    const auto compute = tile_function<Kind, Step>(panel.vectors);
    const bool starts = Kind == Operands::bytes && block.first_depth == 0;
    TileWork<Sum> work{nullptr,
                       left.row_stride * element_size,
                       left.step_stride * element_size,
                       left.run_depth > 0 ? left.run_depth / depth_of_a_step : steps,
                       left.gap * element_size,
                       panel.step(block.first_depth / depth_of_a_step),
                       steps,
                       starts ? panel.step(steps_of_a_panel(right) - 1) : nullptr,
                       nullptr,
                       sums.stride,
                       sums.accumulate};
    for (std::int64_t row = 0; row < rows; row += tile_rows) {
      work.left = static_cast<const std::byte*>(left.data) + row * work.row_stride;
      work.sums = static_cast<Sum*>(sums.data) + row * work.stride + column;
      prefetch_rows(work.sums + tile_rows * work.stride, work.stride, panel.columns);
      if (row + tile_rows <= rows && panel.columns % lanes == 0) {
        compute(work, ahead);
        continue;
      }
      HWY_ALIGN std::array<Sum, tile_rows * width> edge;
      TileWork<Sum> whole = work;
      whole.sums = edge.data();
      whole.stride = width;
      whole.accumulate = false;
      compute(whole, ahead);
      store_edge(edge.data(), width, std::min(tile_rows, rows - row), panel.columns, work);
    }
  }
}

}  // namespace

void pack_panels(const std::int16_t* matrix, std::int64_t stride, const gemm::Right& packed) {
  for (std::int64_t first = 0; first < packed.columns; first += panel_columns(packed.operands)) {
    const Panel panel(packed, first);
    for (std::int64_t column = 0; column < panel.columns; column += lanes) {
      pack_run(matrix + first + column, stride, panel.columns - column, packed,
               panel.data + column * vectors_of_a_run(packed.operands), panel.vectors * lanes);
    }
  }
}

void interleave_rows(const std::int16_t* first, const std::int16_t* second, std::int64_t count,
                     std::int16_t* out) {
  for (std::int64_t i = 0; i < count; ++i) {
    out[2 * i] = first[i];
    out[2 * i + 1] = second[i];
  }
}

void multiply_block(DotStep step, const gemm::Left& left, const gemm::Right& right,
                    const gemm::Block& block, const gemm::Sums& sums,
                    const gemm::Upcoming& upcoming) {
  if (right.operands == Operands::bytes) {
    multiply_as<Operands::bytes, DotStep::vnni>(left, right, block, sums, upcoming);
  } else if (right.operands == Operands::widened) {
    multiply_as<Operands::widened, DotStep::plain>(left, right, block, sums, upcoming);
  } else if (step == DotStep::vnni) {
    multiply_as<Operands::split, DotStep::vnni>(left, right, block, sums, upcoming);
  } else {
    multiply_as<Operands::split, DotStep::plain>(left, right, block, sums, upcoming);
  }
}

void narrow_rows(const std::int64_t* sums, std::int64_t rows, std::int64_t columns, int shift,
                 std::int16_t* out, std::int64_t stride) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t c = 0; c < columns; ++c) {
      out[row * stride + c] = to_mantissa(sums[row * columns + c], shift);
    }
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(pack_panels);
HWY_EXPORT(interleave_rows);
HWY_EXPORT(multiply_block);
HWY_EXPORT(narrow_rows);

std::int64_t gemm::Right::bytes() const {
  return HWY_NAMESPACE::steps_of_a_panel(*this) * HWY_NAMESPACE::vectors_of_a_run(operands) *
         round_up(4 * columns, cache_line);
}

void gemm::pack(const std::int16_t* matrix, std::int64_t stride, const Right& packed) {
  HWY_DYNAMIC_DISPATCH(pack_panels)(matrix, stride, packed);
}

void gemm::interleave(const std::int16_t* first, const std::int16_t* second, std::int64_t count,
                      std::int16_t* out) {
  HWY_DYNAMIC_DISPATCH(interleave_rows)(first, second, count, out);
}

void gemm::multiply(DotStep step, const Left& left, const Right& right, const Block& block,
                    const Sums& sums, const Upcoming& upcoming) {
  HWY_DYNAMIC_DISPATCH(multiply_block)(step, left, right, block, sums, upcoming);
}

void gemm::narrow(const std::int64_t* sums, std::int64_t rows, std::int64_t columns, int shift,
                  std::int16_t* out, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(narrow_rows)(sums, rows, columns, shift, out, stride);
}

}  // namespace opscope::cpu
#endif
