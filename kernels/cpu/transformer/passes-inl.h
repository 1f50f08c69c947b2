// One pass over a row of floats. Highway includes this once for each instruction set.

#if defined(OPSCOPE_PASSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_PASSES_INL_H
#undef OPSCOPE_PASSES_INL_H
#else
#define OPSCOPE_PASSES_INL_H
#endif

#include "kernels/cpu/floats-inl.h"
#include "kernels/cpu/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// Two vectors of a row.
using Pair = std::array<Floats, 2>;
inline constexpr std::int64_t pair_size = 2 * lanes;

/// Which lane gets which element depends on the type alone. bf16 is quickest as evens and odds.
template <class T>
HWY_INLINE Pair load_pair(const T* from) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto both =
        hn::BitCast(WordTag(), hn::LoadU(hn::ScalableTag<std::uint16_t>(), &from->bits));
    return {hn::BitCast(FloatTag(), hn::ShiftLeft<16>(both)),
            hn::BitCast(FloatTag(), hn::And(both, hn::Set(WordTag(), 0xFFFF0000)))};
  } else {
    return {load_floats(from), load_floats(from + lanes)};
  }
}

template <class T>
HWY_INLINE void store_pair(const Pair& pair, T* to) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    const hn::ScalableTag<std::uint16_t> d;
    // A tie goes away from zero, since ties to even would cost as much as a norm's arithmetic.
    const auto rounded = [](Floats x) HWY_ATTR {
      return hn::Add(hn::BitCast(WordTag(), x), hn::Set(WordTag(), 0x8000));
    };
    const auto both = hn::OrAnd(hn::ShiftRight<16>(rounded(pair[0])), rounded(pair[1]),
                                hn::Set(WordTag(), 0xFFFF0000));
    hn::StoreU(hn::BitCast(d, both), d, &to->bits);
  } else {
    store_floats(pair[0], to);
    store_floats(pair[1], to + lanes);
  }
}

/// Memory that a pass over a row fetches meanwhile, in step with it.
template <std::size_t Count>
using Upcoming = std::array<const void*, Count>;

template <class T, std::size_t Count>
HWY_INLINE void fetch(const Upcoming<Count>& upcoming, std::int64_t element) {
  constexpr std::int64_t size = sizeof(T);
  for (const void* const first : upcoming) {
    for (std::int64_t at = 0; at < pair_size * size; at += cache_line) {
      prefetch_near(first, element * size + at);
    }
  }
}

inline const void* ahead_of(const void* place, std::int64_t bytes = prefetch_distance) {
  return static_cast<const char*>(place) + std::max(bytes, prefetch_distance);
}

/// y = function(inputs...), element by element.
template <class T, std::size_t Count, class Function, class... Input>
HWY_INLINE void transform(T* y, std::int64_t count, const Upcoming<Count> upcoming,
                          const Function function, const Input*... inputs) {
  // An activation is one long chain of steps, so several go side by side.
  constexpr std::int64_t at_once = lanes == 16 ? 4 : 2;
  std::int64_t i = 0;
  for (; i + at_once * pair_size <= count; i += at_once * pair_size) {
    std::array<Pair, at_once> results;
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < at_once; ++j) {
      const std::int64_t at = i + j * pair_size;
      fetch<T>(upcoming, at);
      results[j] = {function(load_pair(inputs + at)[0]...), function(load_pair(inputs + at)[1]...)};
    }
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < at_once; ++j) {
      store_pair(results[j], y + i + j * pair_size);
    }
  }
  for (; i < count; i += lanes) {
    store_floats(function(load_floats(inputs + i, count - i)...), y + i, count - i);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
