// The f32 matrix product under linear and attention. Highway includes this once for each
// instruction set.

#if defined(OPSCOPE_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_PANELS_INL_H
#undef OPSCOPE_PANELS_INL_H
#else
#define OPSCOPE_PANELS_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/arithmetic.h"
#include "kernels/cpu/floats-inl.h"
#include "kernels/cpu/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// A panel is a matrix of this many vectors across. AVX-512 has twice the registers.
inline constexpr std::int64_t panel_vectors = lanes == 16 ? 4 : 2;
inline constexpr std::int64_t panel_width = panel_vectors * lanes;
inline constexpr std::int64_t panel_tile_rows = 6;

/// A matrix whose elements are taken one by one.
struct StridedMatrix {
  const float* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// c = c·keep + a·b, where a has `depth` columns, and b and c are panels.
struct PanelProduct {
  StridedMatrix a;
  const float* b;
  std::int64_t depth;
  float* c;
  const float* keep;  ///< A factor for each column of c. Null to ignore what c holds.
};

template <std::int64_t Rows>
HWY_NOINLINE void multiply_tile(const PanelProduct& product, std::int64_t first_row,
                                Lookahead& upcoming) {
  const auto [a_data, row_stride, column_stride] = product.a;
  float* const c = product.c + first_row * panel_width;
  const float* const keep = product.keep;
  std::array<Floats, Rows * panel_vectors> sums;
#pragma GCC unroll 24
  for (std::int64_t i = 0; i < Rows * panel_vectors; ++i) {
    sums[i] = splat(0);
  }
  Lookahead ahead = upcoming;
  const float* a = a_data + first_row * row_stride;
  const float* const end = product.b + product.depth * panel_width;
  for (const float* b = product.b; b != end; b += panel_width, a += column_stride) {
    ahead.step();
#pragma GCC unroll 6
    for (std::int64_t row = 0; row < Rows; ++row) {
      const Floats factor = splat(a[row * row_stride]);
#pragma GCC unroll 4
      for (std::int64_t v = 0; v < panel_vectors; ++v) {
        Floats& sum = sums[row * panel_vectors + v];
        sum = hn::MulAdd(factor, load_floats(b + v * lanes), sum);
      }
    }
  }
  upcoming = ahead;
#pragma GCC unroll 24
  for (std::int64_t i = 0; i < Rows * panel_vectors; ++i) {
    store_floats(keep ? hn::MulAdd(load_floats(c + i * lanes),
                                   load_floats(keep + i % panel_vectors * lanes), sums[i])
                      : sums[i],
                 c + i * lanes);
  }
}

/// For `rows` rows of a and c. Meanwhile `bytes` from `upcoming` on are fetched.
HWY_INLINE void multiply_by_panel(const PanelProduct& product, std::int64_t rows,
                                  const void* upcoming, std::int64_t bytes) {
  Lookahead ahead(upcoming, bytes, divide_up(rows, panel_tile_rows) * product.depth);
  std::int64_t row = 0;
  // Eight rows are better cut in two fours than in a six and a two, which cannot fill the ports.
  for (; rows - row >= panel_tile_rows && rows - row != 8; row += panel_tile_rows) {
    multiply_tile<panel_tile_rows>(product, row, ahead);
  }
  for (; rows - row >= 4; row += 4) {
    multiply_tile<4>(product, row, ahead);
  }
  for (; rows - row >= 2; row += 2) {
    multiply_tile<2>(product, row, ahead);
  }
  if (row < rows) {
    multiply_tile<1>(product, row, ahead);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
