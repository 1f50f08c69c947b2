#include "kernels/cpu/row_functions.h"

#include <cmath>
#include <limits>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/row_functions.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

/// The sum of `term(x)` over a row, in two chains.
template <class T, class Term>
HWY_INLINE float sum_over(const T* x, std::int64_t count, const Term& term) {
  Floats one = splat(0);
  Floats other = splat(0);
  std::int64_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    one = hn::Add(one, term(load_floats(x + i)));
    other = hn::Add(other, term(load_floats(x + i + lanes)));
  }
  for (; i < count; i += lanes) {
    one = hn::Add(one, first_lanes(count - i, term(load_floats(x + i, count - i)), splat(0)));
  }
  return sum_of_lanes(hn::Add(one, other));
}

/// Without a bias it is an RMS norm.
template <class T>
void normalize(const T* x, const T* w, const T* bias, std::int64_t count, T* y) {
  const auto size = static_cast<float>(count);
  const Floats mean =
      splat(bias ? sum_over(x, count, [](Floats value) HWY_ATTR { return value; }) / size : 0);
  const float squares = sum_over(x, count, [&](Floats value) HWY_ATTR {
    return hn::Mul(hn::Sub(value, mean), hn::Sub(value, mean));
  });
  const Floats scale = splat(1 / std::sqrt(squares / size + norm_epsilon));
  for (std::int64_t i = 0; i < count; i += lanes) {
    const std::int64_t left = count - i;
    const Floats normal = hn::Mul(hn::Sub(load_floats(x + i, left), mean), scale);
    const Floats shift = bias ? load_floats(bias + i, left) : splat(0);
    store_floats(hn::MulAdd(normal, load_floats(w + i, left), shift), y + i, left);
  }
}

template <class T>
void softmax(const T* x, std::int64_t count, T* y) {
  Floats largest = splat(std::numeric_limits<float>::lowest());
  for (std::int64_t i = 0; i < count; i += lanes) {
    largest = hn::Max(largest, first_lanes(count - i, load_floats(x + i, count - i), largest));
  }
  largest = splat(largest_lane(largest));
  const auto weight = [&](Floats value) HWY_ATTR { return exp_to_zero(hn::Sub(value, largest)); };
  const Floats scale = splat(1 / sum_over(x, count, weight));
  for (std::int64_t i = 0; i < count; i += lanes) {
    store_floats(hn::Mul(weight(load_floats(x + i, count - i)), scale), y + i, count - i);
  }
}

HWY_INLINE Floats sigmoid(Floats x) {
  const Floats small = exp_to_zero(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, splat(0)), small, splat(1)), hn::Add(small, splat(1)));
}

/// The normal distribution's share below x, by formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Floats normal_share(Floats x) {
  const Floats t =
      hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.3275911F * 0.70710678F), splat(1)));
  Floats series = splat(1.061405429F);
  for (const float factor : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0.0F}) {
    series = hn::MulAdd(series, t, splat(factor));
  }
  const Floats bell = exp_to_zero(hn::Mul(hn::Mul(x, x), splat(-0.5F)));
  const Floats tail = hn::Mul(hn::Mul(series, bell), splat(0.5F));
  return hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
}

template <RowFunction Function>
HWY_INLINE Floats activate(Floats x, Floats other) {
  if constexpr (Function == RowFunction::add) {
    return hn::Add(x, other);
  } else if constexpr (Function == RowFunction::relu) {
    return hn::Max(x, splat(0));
  } else if constexpr (Function == RowFunction::gelu_erf) {
    return hn::Mul(x, normal_share(x));
  } else if constexpr (Function == RowFunction::gelu_tanh) {
    constexpr float slope = 1.5957691F;  // √(8/π)
    const Floats factor = hn::MulAdd(hn::Mul(x, x), splat(0.044715F * slope), splat(slope));
    return hn::Mul(x, sigmoid(hn::Mul(x, factor)));
  } else if constexpr (Function == RowFunction::swiglu) {
    return hn::Mul(hn::Mul(x, sigmoid(x)), other);
  } else {
    return hn::Mul(x, sigmoid(x));
  }
}

template <RowFunction Function, class T>
void activate_all(const T* x, const T* other, std::int64_t begin, std::int64_t end, T* y) {
  constexpr bool has_two = Function == RowFunction::add || Function == RowFunction::swiglu;
  for (std::int64_t i = begin; i < end; i += lanes) {
    const Floats own = load_floats(x + i, end - i);
    store_floats(activate<Function>(own, has_two ? load_floats(other + i, end - i) : own), y + i,
                 end - i);
  }
}

template <class T>
auto* activation_for(RowFunction function) {
  switch (function) {
    case RowFunction::swiglu:
      return &activate_all<RowFunction::swiglu, T>;
    case RowFunction::gelu_erf:
      return &activate_all<RowFunction::gelu_erf, T>;
    case RowFunction::gelu_tanh:
      return &activate_all<RowFunction::gelu_tanh, T>;
    case RowFunction::relu:
      return &activate_all<RowFunction::relu, T>;
    case RowFunction::silu:
      return &activate_all<RowFunction::silu, T>;
    default:
      return &activate_all<RowFunction::add, T>;
  }
}

}  // namespace

/// `begin` and `end` count rows if the function mixes columns, and else elements.
void row_function_part(const RowShape& shape, const FloatTensors& tensors, std::int64_t begin,
                       std::int64_t end) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    const auto* const x = static_cast<const T*>(tensors.first);
    const auto* const second = static_cast<const T*>(tensors.second);
    auto* const y = static_cast<T*>(tensors.output);
    if (!shape.mixes_columns()) {
      activation_for<T>(shape.function)(x, second, begin, end, y);
      return;
    }
    for (std::int64_t at = begin * shape.cols; at < end * shape.cols; at += shape.cols) {
      if (shape.function == RowFunction::softmax) {
        softmax(x + at, shape.cols, y + at);
      } else {
        normalize(x + at, second, static_cast<const T*>(tensors.third), shape.cols, y + at);
      }
    }
  });
}

void rope_part(const RopeShape& shape, const FloatTensors& tensors, std::int64_t begin,
               std::int64_t end) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    const std::int64_t half = shape.head_dim / 2;
    for (std::int64_t row = begin; row < end; ++row) {
      const T* const x = static_cast<const T*>(tensors.first) + row * shape.head_dim;
      T* const y = static_cast<T*>(tensors.output) + row * shape.head_dim;
      const std::int64_t angles = row % shape.len * half;
      for (std::int64_t i = 0; i < half; i += lanes) {
        const std::int64_t left = half - i;
        const Floats a = load_floats(x + i, left);
        const Floats b = load_floats(x + half + i, left);
        const Floats cosine =
            load_floats(static_cast<const float*>(tensors.second) + angles + i, left);
        const Floats sine =
            load_floats(static_cast<const float*>(tensors.third) + angles + i, left);
        store_floats(hn::NegMulAdd(b, sine, hn::Mul(a, cosine)), y + i, left);
        store_floats(hn::MulAdd(a, sine, hn::Mul(b, cosine)), y + half + i, left);
      }
    }
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(row_function_part);
HWY_EXPORT(rope_part);

void row_function(const RowShape& shape, const FloatTensors& tensors) {
  const std::int64_t elements = shape.rows * shape.cols;
  share_out(shape.mixes_columns() ? shape.rows : elements, shape.mixes_columns() ? 1 : 64,
            threads_for(elements * size_of(tensors.dtype)),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(row_function_part)(shape, tensors, begin, end);
            });
}

void rope(const RopeShape& shape, const FloatTensors& tensors) {
  const std::int64_t rows = shape.sequences * shape.len;
  share_out(rows, 1, threads_for(rows * shape.head_dim * size_of(tensors.dtype)),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(rope_part)(shape, tensors, begin, end);
            });
}

}  // namespace opscope::cpu
#endif
