// Vectors of f32 over memory of any float type. Highway includes this once for each instruction
// set.

#if defined(OPSCOPE_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_FLOATS_INL_H
#undef OPSCOPE_FLOATS_INL_H
#else
#define OPSCOPE_FLOATS_INL_H
#endif

#include <hwy/highway.h>

#include <numbers>

#include "kernels/cpu/vectors-inl.h"
#include "kernels/dtype.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

using ShortTag = hn::Rebind<std::uint16_t, FloatTag>;
using HalfTag = hn::Rebind<hwy::float16_t, FloatTag>;

HWY_INLINE Floats splat(float value) {
  return hn::Set(FloatTag(), value);
}

HWY_INLINE float sum_of_lanes(Floats x) {
  return hn::GetLane(hn::SumOfLanes(FloatTag(), x));
}

HWY_INLINE float largest_lane(Floats x) {
  return hn::GetLane(hn::MaxOfLanes(FloatTag(), x));
}

HWY_INLINE Floats load_floats(const float* from) {
  return hn::LoadU(FloatTag(), from);
}

HWY_INLINE Floats load_floats(const Half* from) {
  return hn::PromoteTo(FloatTag(), hn::BitCast(HalfTag(), hn::LoadU(ShortTag(), &from->bits)));
}

HWY_INLINE Floats load_floats(const BFloat16* from) {
  const auto bits = hn::PromoteTo(IntTag(), hn::LoadU(ShortTag(), &from->bits));
  return hn::BitCast(FloatTag(), hn::ShiftLeft<16>(bits));
}

HWY_INLINE void store_floats(Floats x, float* to) {
  hn::StoreU(x, FloatTag(), to);
}

HWY_INLINE void store_floats(Floats x, Half* to) {
  hn::StoreU(hn::BitCast(ShortTag(), hn::DemoteTo(HalfTag(), x)), ShortTag(), &to->bits);
}

/// To nearest, with ties to even.
HWY_INLINE void store_floats(Floats x, BFloat16* to) {
  const WordTag d;
  const auto bits = hn::BitCast(d, x);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
  const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(d, 0x7FFF)), odd));
  hn::StoreU(hn::DemoteTo(ShortTag(), hn::BitCast(IntTag(), rounded)), ShortTag(), &to->bits);
}

/// The first `count` elements, or a whole vector if there are more. The other lanes are 0.
template <class T>
HWY_INLINE Floats load_floats(const T* from, std::int64_t count) {
  if (HWY_LIKELY(count >= lanes)) {
    return load_floats(from);
  }
  std::array<T, lanes> some{};
  std::copy_n(from, count, some.begin());
  return load_floats(some.data());
}

template <class T>
HWY_INLINE void store_floats(Floats x, T* to, std::int64_t count) {
  if (HWY_LIKELY(count >= lanes)) {
    store_floats(x, to);
    return;
  }
  std::array<T, lanes> some;
  store_floats(x, some.data());
  std::copy_n(some.begin(), count, to);
}

/// `x` in the first `count` lanes, and `rest` in the others.
HWY_INLINE Floats first_lanes(std::int64_t count, Floats x, Floats rest) {
  return count >= lanes ? x : hn::IfThenElse(hn::FirstN(FloatTag(), count), x, rest);
}

template <class From, class To>
HWY_INLINE void convert_floats(const From* from, std::int64_t count, To* to) {
  for (std::int64_t i = 0; i < count; i += lanes) {
    store_floats(load_floats(from + i, count - i), to + i, count - i);
  }
}

/// e^x for x ≤ 0, to three roundings. It is 0 where products with it could be subnormal and slow.
HWY_INLINE Floats exp_to_zero(Floats x) {
  const Floats least = splat(-69);
  const Floats bounded = hn::Max(x, least);
  const Floats twos = hn::Round(hn::Mul(bounded, splat(std::numbers::log2e_v<float>)));
  // ln 2 in two parts, of which the first has so few bits that its product is exact.
  const Floats rest =
      hn::MulAdd(twos, splat(2.12194440e-4F), hn::MulAdd(twos, splat(-355.0F / 512), bounded));
  Floats series = splat(1.0F / 720);
  for (const float factor : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, rest, splat(factor));
  }
  const auto exponent = hn::ShiftLeft<23>(hn::ConvertTo(IntTag(), twos));
  const auto bits = hn::Add(hn::BitCast(IntTag(), series), exponent);
  return hn::IfThenElseZero(hn::Gt(x, least), hn::BitCast(FloatTag(), bits));
}

/// Calls `visitor(std::type_identity<T>{})` with the float type that stores `dtype`.
template <class Visitor>
HWY_INLINE void visit_float(Dtype dtype, const Visitor& visitor) {
  if (dtype == Dtype::f16) {
    visitor(std::type_identity<Half>{});
  } else if (dtype == Dtype::bf16) {
    visitor(std::type_identity<BFloat16>{});
  } else {
    visitor(std::type_identity<float>{});
  }
}

/// A panel is a matrix of this many vectors across.
inline constexpr std::int64_t panel_vectors = 4;
inline constexpr std::int64_t panel_width = panel_vectors * lanes;

/// A matrix whose elements are taken one by one.
struct StridedMatrix {
  const float* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

template <std::int64_t Rows>
HWY_INLINE void add_tile_product(const StridedMatrix& a, const float* b, std::int64_t depth,
                                 float* c) {
  std::array<Floats, Rows * panel_vectors> sums;
#pragma GCC unroll 24
  for (std::int64_t i = 0; i < Rows * panel_vectors; ++i) {
    sums[i] = load_floats(c + i * lanes);
  }
  for (std::int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 6
    for (std::int64_t row = 0; row < Rows; ++row) {
      const Floats factor = splat(a.data[row * a.row_stride + k * a.column_stride]);
#pragma GCC unroll 4
      for (std::int64_t v = 0; v < panel_vectors; ++v) {
        Floats& sum = sums[row * panel_vectors + v];
        sum = hn::MulAdd(factor, load_floats(b + k * panel_width + v * lanes), sum);
      }
    }
  }
#pragma GCC unroll 24
  for (std::int64_t i = 0; i < Rows * panel_vectors; ++i) {
    store_floats(sums[i], c + i * lanes);
  }
}

/// c += a·b, where a is `rows`×`depth`, and b and c are panels.
HWY_INLINE void add_panel_product(StridedMatrix a, std::int64_t rows, const float* b,
                                  std::int64_t depth, float* c) {
  constexpr std::int64_t tile_rows = lanes == 16 ? 6 : 3;  // AVX-512 has twice the registers.
  const auto advance = [&](std::int64_t done) {
    a.data += done * a.row_stride;
    c += done * panel_width;
    rows -= done;
  };
  for (; rows >= tile_rows; advance(tile_rows)) {
    add_tile_product<tile_rows>(a, b, depth, c);
  }
  for (; rows >= 2; advance(2)) {
    add_tile_product<2>(a, b, depth, c);
  }
  if (rows == 1) {
    add_tile_product<1>(a, b, depth, c);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
