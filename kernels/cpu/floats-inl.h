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
#if HWY_TARGET >= HWY_SSE4
  // Without the F16C instructions, some versions of Highway cut the lower bits off and others round
  // them. So it gets only values that need neither.
  const WordTag d;
  const auto bits = hn::BitCast(d, x);
  const auto odd = hn::And(hn::ShiftRight<13>(bits), hn::Set(d, 1));
  const Floats normal = hn::BitCast(
      FloatTag(), hn::And(hn::Add(hn::Add(bits, hn::Set(d, 0xFFF)), odd), hn::Set(d, ~0x1FFFU)));
  // The floats near 0.75 are as far apart as the subnormal halves.
  const Floats subnormal = hn::Sub(hn::Add(x, splat(0.75F)), splat(0.75F));
  x = hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0x1p-14F)), subnormal, normal);
#endif
  hn::StoreU(hn::BitCast(ShortTag(), hn::DemoteTo(HalfTag(), x)), ShortTag(), &to->bits);
}

/// The upper half of each lane is the nearest bf16, with ties to even.
HWY_INLINE hn::Vec<WordTag> rounded_for_bf16(Floats x) {
  const WordTag d;
  const auto bits = hn::BitCast(d, x);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
  return hn::Add(hn::Add(bits, hn::Set(d, 0x7FFF)), odd);
}

HWY_INLINE void store_floats(Floats x, BFloat16* to) {
  hn::StoreU(hn::TruncateTo(ShortTag(), hn::ShiftRight<16>(rounded_for_bf16(x))), ShortTag(),
             &to->bits);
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
  std::int64_t i = 0;
#pragma GCC unroll 4
  for (; i + lanes <= count; i += lanes) {
    store_floats(load_floats(from + i), to + i);
  }
  if (i < count) {
    store_floats(load_floats(from + i, count - i), to + i, count - i);
  }
}

/// The polynomial with these factors, the highest power's first, and then `constant`.
template <std::size_t Count>
HWY_INLINE Floats polynomial(Floats x, const std::array<float, Count>& factors, float constant) {
  Floats sum = splat(factors[0]);
#pragma GCC unroll 6
  for (std::size_t i = 1; i < Count; ++i) {
    sum = hn::MulAdd(sum, x, splat(factors[i]));
  }
  return hn::MulAdd(sum, x, splat(constant));
}

/// Below 2 to the minus this, products could be subnormal and slow.
inline constexpr float largest_exponent = 100;

/// 2^x for |x| ≤ 0.5, as finely as a result of type T needs it: within 10⁻⁷ and a rounding for f32,
/// and within 1.1·10⁻⁴ for 16 bits. The factors are minimax fits.
template <class T>
HWY_INLINE Floats small_power_of_two(Floats x) {
  // NOLINTBEGIN(modernize-use-std-numbers): the last factor is only near ln 2.
  if constexpr (sizeof(T) == sizeof(float)) {
    return polynomial(
        x, std::array{0.00132647387F, 0.00967151667F, 0.0555073375F, 0.24022242F, 0.693146978F}, 1);
  } else {
    return polynomial(x, std::array{0.0550090217F, 0.242211312F, 0.693282956F}, 1);
  }
  // NOLINTEND(modernize-use-std-numbers)
}

/// 2^x in the `wanted` lanes, where |x| must be within `largest_exponent`, and 0 in the others.
/// AVX-512 takes any x.
template <class T>
HWY_INLINE Floats power_of_two(Floats x,
                               hn::Mask<FloatTag> wanted = hn::FirstN(FloatTag(), lanes)) {
#if HWY_TARGET == HWY_AVX3
  const Floats rest{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
  return {
      _mm512_maskz_scalef_ps(wanted.raw, small_power_of_two<T>(rest).raw, hn::Sub(x, rest).raw)};
#else
  const IntTag d;
  // Adding this leaves the nearest integer in the low bits.
  const Floats shifter = splat(0x1.8p23F);
  const Floats shifted = hn::Add(x, shifter);
  const Floats power = small_power_of_two<T>(hn::Sub(x, hn::Sub(shifted, shifter)));
  const Ints bits = hn::Add(hn::BitCast(d, power), hn::ShiftLeft<23>(hn::BitCast(d, shifted)));
  return hn::IfThenElseZero(wanted, hn::BitCast(FloatTag(), bits));
#endif
}

/// For any x ≤ 0, with 0 where x is too low.
template <class T>
HWY_INLINE Floats power_of_two_or_zero(Floats x) {
  return power_of_two<T>(x, hn::Gt(x, splat(-largest_exponent)));
}

inline constexpr float log2_e = std::numbers::log2e_v<float>;

/// tanh(x), within about 2·10⁻⁷.
HWY_INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats power = power_of_two_or_zero<float>(hn::Mul(hn::Abs(x), splat(-2 * log2_e)));
  return hn::CopySignToAbs(hn::Div(hn::Sub(splat(1), power), hn::Add(splat(1), power)), x);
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

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
