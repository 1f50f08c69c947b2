// The activations of a vector. Highway includes this once for each instruction set.

#if defined(OPSCOPE_ACTIVATIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_ACTIVATIONS_INL_H
#undef OPSCOPE_ACTIVATIONS_INL_H
#else
#define OPSCOPE_ACTIVATIONS_INL_H
#endif

#include "kernels/cpu/floats-inl.h"
#include "kernels/transformer_shapes.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// GELU by tanh is x·sigmoid(slope·(x + bend·x³)).
inline constexpr float tanh_gelu_slope = 1.5957691F;  // √(8/π)
inline constexpr float tanh_gelu_bend = 0.044715F;

/// x / (1 + 2^exponent).
template <class T>
HWY_INLINE Floats gated(Floats x, Floats exponent) {
  if constexpr (HWY_TARGET != HWY_AVX3) {
    exponent = hn::Max(hn::Min(exponent, splat(largest_exponent)), splat(-largest_exponent));
  }
  const Floats divisor = hn::Add(power_of_two<T>(exponent), splat(1));
  // The approximation has at least 11 bits, and bf16 has 8.
  return std::is_same_v<T, BFloat16> ? hn::Mul(x, hn::ApproximateReciprocal(divisor))
                                     : hn::Div(x, divisor);
}

/// The normal distribution's share above x ≥ 0, within 4·10⁻⁷ for f32. The factors are a minimax
/// fit of its logarithm, weighted by the share.
template <class T>
HWY_INLINE Floats normal_tail(Floats x) {
  constexpr std::array factors{-0.000520448614F, 0.00739746416F, -0.0525611661F, -0.459254723F,
                               -1.15109135F};
  return power_of_two<T>(polynomial(hn::Min(x, splat(10)), factors, -1));
}

template <RowFunction Function, class T>
HWY_INLINE Floats activate(Floats x) {
  if constexpr (Function == RowFunction::relu) {
    return hn::Max(x, splat(0));
  } else if constexpr (Function == RowFunction::sigmoid) {
    return gated<T>(splat(1), hn::Mul(x, splat(-log2_e)));
  } else if constexpr (Function == RowFunction::gelu_erf) {
    return hn::NegMulAdd(hn::Abs(x), normal_tail<T>(hn::Abs(x)), hn::Max(x, splat(0)));
  } else if constexpr (Function == RowFunction::gelu_tanh) {
    constexpr float slope = -tanh_gelu_slope * log2_e;
    const Floats factor = hn::MulAdd(hn::Mul(x, x), splat(tanh_gelu_bend * slope), splat(slope));
    return gated<T>(x, hn::Mul(x, factor));
  } else {
    return gated<T>(x, hn::Mul(x, splat(-log2_e)));
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
