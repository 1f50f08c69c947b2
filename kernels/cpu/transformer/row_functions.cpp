// Otherwise GCC leaves a pass's chains one after another, and a core sees too few of them at once.
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include "kernels/cpu/transformer/transformer.h"

#include <cmath>
#include <limits>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/row_functions.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/transformer/activations-inl.h"
#include "kernels/cpu/transformer/passes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

/// Folds `term(x)` of a row into the lanes of a vector, in four chains.
template <class T, std::size_t Count, class Term, class Fold>
HWY_INLINE Floats fold_row(const T* x, std::int64_t count, const Upcoming<Count> upcoming,
                           Floats nothing, const Term term, const Fold fold) {
  Pair chains{nothing, nothing};
  Pair others = chains;
  std::int64_t i = 0;
  for (; i + pair_size <= count; i += pair_size) {
    fetch<T>(upcoming, i);
    const Pair values = load_pair(x + i);
    const Pair next{fold(others[0], term(values[0])), fold(others[1], term(values[1]))};
    others = chains;
    chains = next;
  }
  Floats all = fold(fold(chains[0], chains[1]), fold(others[0], others[1]));
  for (; i < count; i += lanes) {
    all = fold(all, first_lanes(count - i, term(load_floats(x + i, count - i)), nothing));
  }
  return all;
}

template <class T, std::size_t Count, class Term>
HWY_INLINE float sum_over(const T* x, std::int64_t count, const Upcoming<Count> upcoming,
                          const Term& term) {
  return sum_of_lanes(fold_row(x, count, upcoming, splat(0), term,
                               [](Floats a, Floats b) HWY_ATTR { return hn::Add(a, b); }));
}

// The passes over a row share out the fetching of its output and of the next row, so that memory is
// busy during each.

template <class T>
void rms_norm(const T* x, const T* w, std::int64_t count, float eps, T* y) {
  const float squares = sum_over(x, count, Upcoming<1>{ahead_of(y)},
                                 [](Floats value) HWY_ATTR { return hn::Mul(value, value); });
  const Floats scale = splat(1 / std::sqrt(squares / static_cast<float>(count) + eps));
  transform(
      y, count, Upcoming<1>{ahead_of(x, count * sizeof(T))},
      [=](Floats value, Floats gain) HWY_ATTR { return hn::Mul(hn::Mul(value, scale), gain); }, x,
      w);
}

template <class T>
void layer_norm(const T* x, const T* w, const T* bias, std::int64_t count, float eps, T* y) {
  const auto size = static_cast<float>(count);
  const Floats mean =
      splat(sum_over(x, count, Upcoming<0>(), [](Floats value) HWY_ATTR { return value; }) / size);
  const float squares = sum_over(x, count, Upcoming<1>{ahead_of(y)}, [=](Floats value) HWY_ATTR {
    return hn::Mul(hn::Sub(value, mean), hn::Sub(value, mean));
  });
  const Floats scale = splat(1 / std::sqrt(squares / size + eps));
  transform(
      y, count, Upcoming<1>{ahead_of(x, count * sizeof(T))},
      [=](Floats value, Floats gain, Floats shift)
          HWY_ATTR { return hn::MulAdd(hn::Mul(hn::Sub(value, mean), scale), gain, shift); },
      x, w, bias);
}

/// The weights of a row's first elements are kept, and the others worked out twice.
template <class T>
void softmax(const T* x, std::int64_t count, T* y) {
  const Floats largest = splat(largest_lane(fold_row(
      x, count, Upcoming<0>(), splat(std::numeric_limits<float>::lowest()),
      [](Floats value) HWY_ATTR { return value; },
      [](Floats a, Floats b) HWY_ATTR { return hn::Max(a, b); })));
  const auto weight = [=](Floats value) HWY_ATTR {
    return power_of_two_or_zero<T>(hn::Mul(hn::Sub(value, largest), splat(log2_e)));
  };
  std::array<Pair, 8192 / pair_size> weights;
  const std::int64_t kept = std::min(count / pair_size, std::ssize(weights)) * pair_size;
  const Upcoming<2> upcoming{ahead_of(x, std::min<std::int64_t>(count, 8192) * sizeof(T)),
                             ahead_of(y)};
  Floats total = splat(0);
  for (std::int64_t i = 0; i < kept; i += pair_size) {
    fetch<T>(upcoming, i);
    const Pair values = load_pair(x + i);
    const Pair own{weight(values[0]), weight(values[1])};
    weights[i / pair_size] = own;
    total = hn::Add(total, hn::Add(own[0], own[1]));
  }
  const Floats scale =
      splat(1 / (sum_of_lanes(total) + sum_over(x + kept, count - kept, Upcoming<0>(), weight)));
  for (std::int64_t i = 0; i < kept; i += pair_size) {
    const Pair& own = weights[i / pair_size];
    store_pair({hn::Mul(own[0], scale), hn::Mul(own[1], scale)}, y + i);
  }
  transform(
      y + kept, count - kept, Upcoming<2>{ahead_of(x + kept), ahead_of(y + kept)},
      [=](Floats value) HWY_ATTR { return hn::Mul(weight(value), scale); }, x + kept);
}

template <RowFunction Function, class T>
void activate_all(const RowShape& shape, const T* x, const T* other, std::int64_t begin,
                  std::int64_t end, T* y) {
  x += begin;
  y += begin;
  if constexpr (has_two_operands(Function)) {
    const auto combine = [](Floats own, Floats second) HWY_ATTR {
      return Function == RowFunction::add
                 ? hn::Add(own, second)
                 : hn::Mul(Function == RowFunction::mul ? own
                                                        : activate<activation_of(Function), T>(own),
                           second);
    };
    transform(y, end - begin, Upcoming<3>{ahead_of(x), ahead_of(other + begin), ahead_of(y)},
              combine, x, other + begin);
  } else if constexpr (Function == RowFunction::clip) {
    const Floats low = splat(shape.low);
    const Floats high = splat(shape.high);
    transform(
        y, end - begin, Upcoming<2>{ahead_of(x), ahead_of(y)},
        [=](Floats own) HWY_ATTR { return hn::Min(hn::Max(own, low), high); }, x);
  } else {
    transform(
        y, end - begin, Upcoming<2>{ahead_of(x), ahead_of(y)},
        [](Floats own) HWY_ATTR { return activate<Function, T>(own); }, x);
  }
}

template <class T>
auto* activation_for(RowFunction function) {
  switch (function) {
    case RowFunction::swiglu:
      return &activate_all<RowFunction::swiglu, T>;
    case RowFunction::geglu_erf:
      return &activate_all<RowFunction::geglu_erf, T>;
    case RowFunction::geglu_tanh:
      return &activate_all<RowFunction::geglu_tanh, T>;
    case RowFunction::gelu_erf:
      return &activate_all<RowFunction::gelu_erf, T>;
    case RowFunction::gelu_tanh:
      return &activate_all<RowFunction::gelu_tanh, T>;
    case RowFunction::relu:
      return &activate_all<RowFunction::relu, T>;
    case RowFunction::silu:
      return &activate_all<RowFunction::silu, T>;
    case RowFunction::sigmoid:
      return &activate_all<RowFunction::sigmoid, T>;
    case RowFunction::clip:
      return &activate_all<RowFunction::clip, T>;
    case RowFunction::mul:
      return &activate_all<RowFunction::mul, T>;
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
      activation_for<T>(shape.function)(shape, x, second, begin, end, y);
      return;
    }
    for (std::int64_t at = begin * shape.cols; at < end * shape.cols; at += shape.cols) {
      if (shape.function == RowFunction::softmax) {
        softmax(x + at, shape.cols, y + at);
      } else if (shape.function == RowFunction::rms_norm) {
        rms_norm(x + at, second, shape.cols, shape.eps, y + at);
      } else {
        layer_norm(x + at, second, static_cast<const T*>(tensors.third), shape.cols, shape.eps,
                   y + at);
      }
    }
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(row_function_part);

void row_function(const RowShape& shape, const FloatTensors& tensors) {
  const std::int64_t elements = shape.rows * shape.cols;
  share_out(shape.mixes_columns() ? shape.rows : elements, shape.mixes_columns() ? 1 : 64,
            threads_for(elements * size_of(tensors.dtype)),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(row_function_part)(shape, tensors, begin, end);
            });
}

}  // namespace opscope::cpu
#endif
