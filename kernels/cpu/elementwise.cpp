#include "kernels/cpu/elementwise.h"

#include "kernels/cpu/parallel.h"
#include "kernels/rowwise_format.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

/// out = combine(a, b), where `out` may be either of them.
template <class Combine>
HWY_INLINE void combine_arrays(const float* a, const float* b, float* out, std::int64_t count,
                               const Combine& combine) {
  const auto step = [&](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(combine(d, hn::LoadU(d, a + i), hn::LoadU(d, b + i)), d, out + i);
  };
  std::int64_t i = 0;
#pragma GCC unroll 4
  for (; i <= count - lanes; i += lanes) {
    step(FloatTag(), i);
  }
  for (; i < count; ++i) {
    step(hn::CappedTag<float, 1>(), i);
  }
}

}  // namespace

Range range_of_part(const float* values, std::int64_t count) {
  return range_of(values, count);
}

void quantize_part(const float* values, std::int64_t count, float scale, std::int8_t* codes) {
  const hn::Rebind<std::int8_t, IntTag> d8;
  const auto step = [&](const float* from, std::int8_t* to) HWY_ATTR {
    hn::StoreU(hn::DemoteTo(d8, quantize_symmetric(hn::LoadU(FloatTag(), from), scale, 127)), d8,
               to);
  };
  if (count >= lanes) {
    for_each_block(count, lanes, [&](std::int64_t i) HWY_ATTR { step(values + i, codes + i); });
    return;
  }
  std::array<float, lanes> from{};
  std::array<std::int8_t, lanes> to{};
  std::copy_n(values, count, from.begin());
  step(from.data(), to.data());
  std::copy_n(to.begin(), count, codes);
}

void subtract_part(const float* x1, const float* x2, float* dx, std::int64_t count) {
  combine_arrays(x1, x2, dx, count, [](auto, auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
}

void scale_part(float* dx, std::int64_t count) {
  combine_arrays(dx, dx, dx, count, [](auto d, auto a, auto) HWY_ATTR {
    return hn::Mul(a, hn::Set(d, sub_scale_sum_factor));
  });
}

void add_part(const float* dx, float* x2, std::int64_t count) {
  combine_arrays(x2, dx, x2, count, [](auto, auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(range_of_part);
HWY_EXPORT(quantize_part);
HWY_EXPORT(subtract_part);
HWY_EXPORT(scale_part);
HWY_EXPORT(add_part);

namespace {

/// Calls `work(first, length)` on parts of an array of `count` floats.
template <class Work>
void in_parts(std::int64_t count, const Work& work) {
  share_out(
      count, 64, threads_for(count * std::int64_t{sizeof(float)}),
      [&](int /*thread*/, std::int64_t begin, std::int64_t end) { work(begin, end - begin); });
}

}  // namespace

Range find_range(const float* values, std::int64_t count) {
  Range range;
  in_parts(count, [&](std::int64_t first, std::int64_t length) {
    const Range part = HWY_DYNAMIC_DISPATCH(range_of_part)(values + first, length);
#pragma omp critical(opscope_find_range)
    range = {std::min(range.low, part.low), std::max(range.high, part.high)};
  });
  return range;
}

void quantize_int8(const float* values, std::int64_t count, const Range& range,
                   std::int8_t* codes) {
  const float largest = range.largest_magnitude();
  in_parts(count, [&](std::int64_t first, std::int64_t length) {
    HWY_DYNAMIC_DISPATCH(quantize_part)(values + first, length, largest == 0 ? 0 : 127 / largest,
                                        codes + first);
  });
}

void sub_scale_sum(const float* x1, float* x2, float* dx, std::int64_t count) {
  in_parts(count, [&](std::int64_t first, std::int64_t length) {
    HWY_DYNAMIC_DISPATCH(subtract_part)(x1 + first, x2 + first, dx + first, length);
    HWY_DYNAMIC_DISPATCH(scale_part)(dx + first, length);
    HWY_DYNAMIC_DISPATCH(add_part)(dx + first, x2 + first, length);
  });
}

}  // namespace opscope::cpu
#endif
