#include "kernels/cpu/convolution/int_gemm.h"

#include "kernels/arithmetic.h"
#include "kernels/fixed_point.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/int_gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/convolution/int_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

template <Operands Kind, std::int64_t Runs = panel_columns(Kind) / lanes>
HWY_INLINE auto* tile_function(std::int64_t runs) {
  if constexpr (Runs > 1) {
    if (runs < Runs) {
      return tile_function<Kind, Runs - 1>(runs);
    }
  }
  return &compute_tile<Kind, Runs>;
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
template <Operands Kind>
void multiply_as(const gemm::Left& left, const gemm::Right& right, const gemm::Block& block,
                 const gemm::Sums& sums, const gemm::Upcoming& upcoming) {
  using Sum = SumOf<Kind>;
  constexpr std::int64_t width = panel_columns(Kind);
  constexpr std::int64_t depth_of_a_step = gemm::step_depth(Kind);
  constexpr std::int64_t element_size = Kind == Operands::bytes ? 1 : 2;
  const std::int64_t steps = divide_up(block.depth, depth_of_a_step);
  const std::int64_t rows = left.rows;
  Lookahead ahead(upcoming.data ? upcoming.data : left.data, upcoming.bytes,
                  steps * divide_up(rows, tile_rows) * divide_up(block.columns, width));
  for (std::int64_t column = 0; column < block.columns; column += width) {
    const IntPanel panel(right, block.first_column + column);
    const auto compute = tile_function<Kind>(panel.runs);
    const bool starts = Kind == Operands::bytes && block.first_depth == 0;
    TileWork<Sum> work{nullptr,
                       nullptr,
                       left.row_stride * element_size,
                       left.step_stride * element_size,
                       left.run_depth > 0 ? left.run_depth / depth_of_a_step : steps,
                       left.gap * element_size,
                       panel.step(steps_before(Kind, block.first_depth)),
                       steps,
                       starts ? panel.step(steps_of_a_panel(right) - 1) : nullptr,
                       nullptr,
                       sums.stride,
                       sums.accumulate};
    for (std::int64_t row = 0; row < rows; row += tile_rows) {
      work.left = static_cast<const std::byte*>(left.data) + row * work.row_stride;
      if constexpr (Kind == Operands::wrapped) {
        work.high_bytes =
            reinterpret_cast<const std::byte*>(left.high_bytes) + row * left.row_stride;
      }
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

void multiply_block(const gemm::Left& left, const gemm::Right& right, const gemm::Block& block,
                    const gemm::Sums& sums, const gemm::Upcoming& upcoming) {
  constexpr std::array by_operands{multiply_as<Operands::bytes>, multiply_as<Operands::widened>,
                                   multiply_as<Operands::split>, multiply_as<Operands::wrapped>};
  by_operands[static_cast<std::size_t>(right.operands)](left, right, block, sums, upcoming);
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

HWY_EXPORT(multiply_block);
HWY_EXPORT(narrow_rows);

void gemm::multiply(const Left& left, const Right& right, const Block& block, const Sums& sums,
                    const Upcoming& upcoming) {
  HWY_DYNAMIC_DISPATCH(multiply_block)(left, right, block, sums, upcoming);
}

void gemm::narrow(const std::int64_t* sums, std::int64_t rows, std::int64_t columns, int shift,
                  std::int16_t* out, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(narrow_rows)(sums, rows, columns, shift, out, stride);
}

}  // namespace opscope::cpu
#endif
