#include "kernels/cpu/int_gemm.h"

#include <cstring>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/int_gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

using gemm::tile_rows;
using PairTag = hn::ScalableTag<std::int16_t>;
using ShortTag = hn::Rebind<std::int16_t, IntTag>;

/// One step of a panel is two vectors: two runs of columns, or the low and the high bytes of one.
constexpr std::int64_t step_size = 4 * lanes;

template <class Sum>
constexpr std::int64_t panel_columns = sizeof(Sum) == sizeof(std::int32_t) ? 2 * lanes : lanes;

/// `count` may be short of a vector, or not positive; the rest is zero.
HWY_INLINE Ints load_widened(const std::int16_t* values, std::int64_t first, std::int64_t count) {
  if (count >= lanes) {
    return hn::PromoteTo(IntTag(), hn::LoadU(ShortTag(), values + first));
  }
  std::array<std::int16_t, lanes> padded{};
  for (std::int64_t i = 0; i < count; ++i) {
    padded[i] = values[first + i];
  }
  return hn::PromoteTo(IntTag(), hn::LoadU(ShortTag(), padded.data()));
}

HWY_INLINE void store_pairs(Ints first, Ints second, std::int16_t* out) {
  const Ints pairs = hn::Or(hn::And(first, hn::Set(IntTag(), 0xFFFF)), hn::ShiftLeft<16>(second));
  hn::StoreU(hn::BitCast(PairTag(), pairs), PairTag(), out);
}

/// The register tile's sums.
using Tile = std::array<std::array<Ints, 2>, tile_rows>;

/// sum += pair · columns. The tile takes all 16 registers of SSE4 and AVX2, so the product must die
/// at once. Only assembly makes the compiler see that; with Highway's ReorderWidenMulAccumulate it
/// spills the sums, at half the speed.
HWY_INLINE void multiply_add(Ints pair, hn::Vec<PairTag> columns, Ints& sum) {
  decltype(sum.raw) product;
#if HWY_TARGET == HWY_SSE4
  asm("movdqa %2, %1; pmaddwd %3, %1; paddd %1, %0"
      : "+x"(sum.raw), "=&x"(product)
      : "x"(pair.raw), "x"(columns.raw));
#else
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(product)
      : "v"(pair.raw), "v"(columns.raw));
#endif
}

HWY_INLINE Tile multiply_tile(const std::int16_t* left, std::int64_t row_stride,
                              std::int64_t step_stride, const std::int16_t* panel,
                              std::int64_t steps) {
  Tile tile;
#pragma GCC unroll 6
  for (auto& row : tile) {
    row = {hn::Zero(IntTag()), hn::Zero(IntTag())};
  }

  for (std::int64_t step = 0; step < steps; ++step, left += step_stride, panel += step_size) {
    const auto first = hn::Load(PairTag(), panel);
    const auto second = hn::Load(PairTag(), panel + step_size / 2);
#pragma GCC unroll 6
    for (std::int64_t row = 0; row < tile_rows; ++row) {
      std::int32_t bits = 0;
      std::memcpy(&bits, left + row * row_stride, sizeof(bits));
      const Ints pair = hn::Set(IntTag(), bits);
      multiply_add(pair, first, tile[row][0]);
      multiply_add(pair, second, tile[row][1]);
    }
  }
  return tile;
}

template <class Sum>
HWY_INLINE void store_row(const std::array<Ints, 2>& row, Sum* out, bool accumulate) {
  const hn::ScalableTag<Sum> d;
  const auto store = [&](hn::Vec<decltype(d)> sums, Sum* at) HWY_ATTR {
    hn::StoreU(accumulate ? hn::Add(sums, hn::LoadU(d, at)) : sums, d, at);
  };
  if constexpr (sizeof(Sum) == sizeof(std::int32_t)) {
    store(row[0], out);
    store(row[1], out + lanes);
  } else {
    const hn::Half<IntTag> half;
    const auto join = [&](auto low, auto high) HWY_ATTR {
      return hn::Add(hn::PromoteTo(d, low), hn::ShiftLeft<8>(hn::PromoteTo(d, high)));
    };
    store(join(hn::LowerHalf(half, row[0]), hn::LowerHalf(half, row[1])), out);
    store(join(hn::UpperHalf(half, row[0]), hn::UpperHalf(half, row[1])), out + lanes / 2);
  }
}

template <class Sum>
HWY_NOINLINE void compute_tile(const std::int16_t* left, std::int64_t row_stride,
                               std::int64_t step_stride, const std::int16_t* panel,
                               std::int64_t steps, Sum* sums, std::int64_t stride,
                               bool accumulate) {
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < tile_rows; ++row) {
    __builtin_prefetch(sums + row * stride, 1);
  }
  const Tile tile = multiply_tile(left, row_stride, step_stride, panel, steps);
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < tile_rows; ++row) {
    store_row(tile[row], sums + row * stride, accumulate);
  }
}

/// The part of a whole tile that lies inside the result.
template <class Sum>
void store_edge(const Sum* tile, std::int64_t rows, std::int64_t columns, Sum* out,
                std::int64_t stride, bool accumulate) {
  for (std::int64_t r = 0; r < rows; ++r) {
    for (std::int64_t c = 0; c < columns; ++c) {
      out[r * stride + c] =
          tile[r * panel_columns<Sum> + c] + (accumulate ? out[r * stride + c] : 0);
    }
  }
}

template <class Sum>
void multiply_as(const gemm::Left& left, const gemm::Right& right, const gemm::Block& block,
                 Sum* sums, std::int64_t stride, bool accumulate) {
  constexpr std::int64_t width = panel_columns<Sum>;
  // A strip of panels stays in the L2 cache while the rows, six at a time in L1, go past it.
  constexpr std::int64_t strip_bytes = 128 << 10;
  const std::int64_t steps = divide_up(block.depth, 2);
  const std::int64_t panel_size = divide_up(right.depth, 2) * step_size;
  const std::int64_t strip =
      std::max<std::int64_t>(strip_bytes / (2 * steps * step_size), 1) * width;
  const std::int16_t* const panels =
      right.data + block.first_column / width * panel_size + block.first_depth / 2 * step_size;
  for (std::int64_t first = 0; first < block.columns; first += strip) {
    for (std::int64_t row = 0; row < left.rows; row += tile_rows) {
      const std::int16_t* const pairs = left.data + row * left.row_stride;
      for (std::int64_t column = first; column < std::min(first + strip, block.columns);
           column += width) {
        const std::int16_t* const panel = panels + column / width * panel_size;
        Sum* const out = sums + row * stride + column;
        if (row + tile_rows <= left.rows && column + width <= block.columns) {
          compute_tile(pairs, left.row_stride, left.step_stride, panel, steps, out, stride,
                       accumulate);
          continue;
        }
        std::array<Sum, tile_rows * width> edge;
        compute_tile(pairs, left.row_stride, left.step_stride, panel, steps, edge.data(), width,
                     false);
        store_edge(edge.data(), std::min(tile_rows, left.rows - row),
                   std::min(width, block.columns - column), out, stride, accumulate);
      }
    }
  }
}

}  // namespace

void pack_panels(const std::int16_t* matrix, std::int64_t stride, const gemm::Right& packed) {
  const bool split = packed.operands == gemm::Operands::s16;
  const std::int64_t width = split ? lanes : 2 * lanes;
  const std::int64_t panel_size = divide_up(packed.depth, 2) * step_size;
  // The low byte is signed too, so the high one makes up for it, and lies in [-128, 128].
  const auto low = [](Ints x) HWY_ATTR { return hn::ShiftRight<24>(hn::ShiftLeft<24>(x)); };
  const auto high = [&](Ints x) HWY_ATTR { return hn::ShiftRight<8>(hn::Sub(x, low(x))); };
  for (std::int64_t row = 0; row < packed.depth; row += 2) {
    std::int16_t* out = packed.data + row / 2 * step_size;
    for (std::int64_t column = 0; column < packed.columns; column += width, out += panel_size) {
      const auto load = [&](std::int64_t down, std::int64_t across) HWY_ATTR {
        return load_widened(matrix, (row + down) * stride + column + across,
                            row + down < packed.depth ? packed.columns - column - across : 0);
      };
      const Ints first = load(0, 0);
      const Ints second = load(1, 0);
      if (split) {
        store_pairs(low(first), low(second), out);
        store_pairs(high(first), high(second), out + step_size / 2);
      } else {
        store_pairs(first, second, out);
        store_pairs(load(0, lanes), load(1, lanes), out + step_size / 2);
      }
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

void multiply_block(const gemm::Left& left, const gemm::Right& right, const gemm::Block& block,
                    void* sums, std::int64_t stride, bool accumulate) {
  if (right.operands == gemm::Operands::s8) {
    multiply_as(left, right, block, static_cast<std::int32_t*>(sums), stride, accumulate);
  } else {
    multiply_as(left, right, block, static_cast<std::int64_t*>(sums), stride, accumulate);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(pack_panels);
HWY_EXPORT(interleave_rows);
HWY_EXPORT(multiply_block);

std::int64_t gemm::Right::size() const {
  const std::int64_t bytes_apart = operands == Operands::s16 ? 2 : 1;
  return round_up(depth, 2) * round_up(columns * bytes_apart, column_alignment);
}

void gemm::pack(const std::int16_t* matrix, std::int64_t stride, const Right& packed) {
  HWY_DYNAMIC_DISPATCH(pack_panels)(matrix, stride, packed);
}

void gemm::interleave(const std::int16_t* first, const std::int16_t* second, std::int64_t count,
                      std::int16_t* out) {
  HWY_DYNAMIC_DISPATCH(interleave_rows)(first, second, count, out);
}

void gemm::multiply(const Left& left, const Right& right, const Block& block, void* sums,
                    std::int64_t stride, bool accumulate) {
  HWY_DYNAMIC_DISPATCH(multiply_block)(left, right, block, sums, stride, accumulate);
}

}  // namespace opscope::cpu
#endif
