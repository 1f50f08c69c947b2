// Helpers for the vector kernels. Highway includes this once for each instruction set.

#if defined(OPSCOPE_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_VECTORS_INL_H
#undef OPSCOPE_VECTORS_INL_H
#else
#define OPSCOPE_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/random.h"
#include "kernels/range.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

static_assert(HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3,
              "The kernels choose their fast paths by these three targets.");

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<std::int32_t>;
using WordTag = hn::ScalableTag<std::uint32_t>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

/// 32-bit lanes in a vector.
inline constexpr std::int64_t lanes = hn::MaxLanes(FloatTag());

/// Calls `step(i)` for blocks of `width` that cover [0, count), where `count` is at least `width`.
/// The last block overlaps the one before it, so `step` must not mind doing an element twice.
template <class Step>
HWY_INLINE void for_each_block(std::int64_t count, std::int64_t width, const Step& step) {
  for (std::int64_t i = 0; i < count - width; i += width) {
    step(i);
  }
  step(count - width);
}

HWY_INLINE hn::Vec<WordTag> counters_from(std::uint32_t first) {
  return hn::Add(hn::Iota(WordTag(), 0), hn::Set(WordTag(), first));
}

/// `random_word` for each counter.
HWY_INLINE hn::Vec<WordTag> random_words(std::uint64_t key, hn::Vec<WordTag> counters) {
  const WordTag d;
  auto x = hn::Add(counters, hn::Set(d, static_cast<std::uint32_t>(key)));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(d, first_mixer));
  x = hn::Xor(x, hn::Set(d, static_cast<std::uint32_t>(key >> 32U)));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), hn::Set(d, second_mixer));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

/// Uniform in [0, 1), from the top 24 bits.
HWY_INLINE Floats to_unit_interval(hn::Vec<WordTag> words) {
  const FloatTag d;
  return hn::Mul(hn::ConvertTo(d, hn::BitCast(IntTag(), hn::ShiftRight<8>(words))),
                 hn::Set(d, 0x1p-24F));
}

/// `x` clamped to [0, limit], with NaN as 0: x86's maximum gives its second operand for a NaN.
HWY_INLINE Floats clamp_from_zero(Floats x, Floats limit) {
  return hn::Min(hn::Max(x, hn::Zero(FloatTag())), limit);
}

/// MXNet's rounding: half away from zero, to at most ±limit.
HWY_INLINE Ints quantize_symmetric(Floats x, float scale, float limit) {
  const FloatTag d;
  const Floats steps = hn::Add(hn::Mul(hn::Abs(x), hn::Set(d, scale)), hn::Set(d, 0.5F));
  return hn::ConvertTo(IntTag(), hn::CopySignToAbs(clamp_from_zero(steps, hn::Set(d, limit)), x));
}

/// Leaves out NaN, for the same reason as above.
HWY_INLINE Range range_of(const float* values, std::int64_t count) {
  const FloatTag d;
  constexpr std::int64_t chains = 4;
  Range range;
  if (count < chains * lanes) {
    for (std::int64_t i = 0; i < count; ++i) {
      range.include(values[i]);
    }
    return range;
  }
  std::array<Floats, chains> low;
  std::array<Floats, chains> high;
  low.fill(hn::Set(d, range.low));
  high.fill(hn::Set(d, range.high));
  for_each_block(count, chains * lanes, [&](std::int64_t i) HWY_ATTR {
    for (std::int64_t j = 0; j < chains; ++j) {
      const Floats x = hn::LoadU(d, values + i + j * lanes);
      low[j] = hn::Min(x, low[j]);
      high[j] = hn::Max(x, high[j]);
    }
  });
  return {hn::GetLane(hn::MinOfLanes(d, hn::Min(hn::Min(low[0], low[1]), hn::Min(low[2], low[3])))),
          hn::GetLane(
              hn::MaxOfLanes(d, hn::Max(hn::Max(high[0], high[1]), hn::Max(high[2], high[3]))))};
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
