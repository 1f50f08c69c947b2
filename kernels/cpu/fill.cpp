#include "kernels/cpu/fill.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fill.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Kind = Distribution::Kind;
using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;

/// Elements per block. Each block has its own key, which keeps the counters within 32 bits.
constexpr std::int64_t block_size = 2048;
template <class T>
using Block = std::array<T, block_size>;

/// Uniform in [-1, 1], for the lanes that start at `counter`.
HWY_INLINE Floats uniform(std::uint64_t key, std::uint32_t counter) {
  const hn::RebindToUnsigned<FloatTag> du;
  auto x = hn::Add(hn::Iota(du, counter), hn::Set(du, static_cast<std::uint32_t>(key)));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(du, 0x85EBCA6BU));
  x = hn::Xor(x, hn::Set(du, static_cast<std::uint32_t>(key >> 32U)));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), hn::Set(du, 0xC2B2AE35U));
  x = hn::Xor(x, hn::ShiftRight<16>(x));
  const FloatTag d;
  return hn::Mul(hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<FloatTag>(), x)),
                 hn::Set(d, 0x1p-31F));
}

/// Standard normal, by Box and Muller's transform. Uses two blocks' worth of counters.
HWY_INLINE Floats normal(std::uint64_t key, std::uint32_t counter) {
  const FloatTag d;
  const Floats u = hn::Max(hn::Abs(uniform(key, counter)), hn::Set(d, 0x1p-31F));
  const Floats radius = hn::Sqrt(hn::Abs(hn::Mul(hn::Log(d, u), hn::Set(d, 2.0F))));
  const Floats turn = uniform(key, counter + block_size);
  return hn::Mul(radius, hn::Sin(d, hn::Mul(turn, hn::Set(d, std::numbers::pi_v<float>))));
}

HWY_INLINE Floats truncated_normal(std::uint64_t key, std::uint32_t counter) {
  const FloatTag d;
  Floats x = normal(key, counter);
  while (true) {
    const auto outside = hn::Gt(hn::Abs(x), hn::Set(d, 2.0F));
    if (hn::AllFalse(d, outside)) {
      return x;
    }
    counter += 2 * block_size;
    x = hn::IfThenElse(outside, normal(key, counter), x);
  }
}

HWY_INLINE Floats draw(const Distribution& distribution, std::uint64_t key, std::uint32_t counter) {
  const FloatTag d;
  const Floats scale = hn::Set(d, distribution.scale);
  switch (distribution.kind) {
    case Kind::integers:
      return hn::Round(hn::Mul(uniform(key, counter), hn::Set(d, distribution.scale + 0.499F)));
    case Kind::uniform:
      return hn::Mul(uniform(key, counter), scale);
    case Kind::normal:
      return hn::Mul(normal(key, counter), scale);
    case Kind::truncated_normal:
      return hn::Mul(truncated_normal(key, counter), scale);
    case Kind::constant:
      break;
  }
  return scale;
}

/// Draws at least the first `used` values of block number `block`.
void draw_block(const Distribution& distribution, std::uint64_t seed, std::int64_t block,
                std::int64_t used, Block<float>& values) {
  const FloatTag d;
  const std::uint64_t key = random_bits(seed, block);
  for (std::uint32_t i = 0; i < used; i += hn::Lanes(d)) {
    hn::StoreU(draw(distribution, key, i), d, &values[i]);
  }
}

float largest_magnitude(const Distribution& distribution, std::uint64_t seed, std::int64_t count) {
  float largest = 0;
#pragma omp parallel for reduction(max : largest) if (count > block_size)
  for (std::int64_t first = 0; first < count; first += block_size) {
    const FloatTag d;
    const std::int64_t used = std::min(block_size, count - first);
    Block<float> values;
    draw_block(distribution, seed, first / block_size, used, values);
    std::fill(values.begin() + used, values.end(), 0.0F);
    Floats peak = hn::Zero(d);
    for (std::size_t i = 0; i < block_size; i += hn::Lanes(d)) {
      peak = hn::Max(peak, hn::Abs(hn::LoadU(d, &values[i])));
    }
    largest = std::max(largest, hn::GetLane(hn::MaxOfLanes(d, peak)));
  }
  return largest;
}

/// T is one of Highway's lane types. `scale` and `limit` apply to integers.
template <class T>
HWY_INLINE void convert(Floats x, float scale, float limit, T* out) {
  const FloatTag d;
  const hn::Rebind<T, FloatTag> dt;
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(x, d, out);
  } else if constexpr (std::is_integral_v<T>) {
    const hn::RebindToSigned<FloatTag> di;
    const Floats steps = hn::Add(hn::Mul(hn::Abs(x), hn::Set(d, scale)), hn::Set(d, 0.5F));
    const auto q = hn::Add(hn::ConvertTo(di, hn::CopySign(hn::Min(steps, hn::Set(d, limit)), x)),
                           hn::Set(di, std::is_signed_v<T> ? 0 : 128));
    if constexpr (sizeof(T) == sizeof(std::int32_t)) {
      hn::StoreU(q, di, out);
    } else {
      hn::StoreU(hn::DemoteTo(dt, q), dt, out);
    }
  } else {
    hn::StoreU(hn::DemoteTo(dt, x), dt, out);
  }
}

template <class T>
void fill_as(const Distribution& distribution, std::uint64_t seed, void* data, std::int64_t count) {
  const float limit = sizeof(T) == 1 ? 127 : 32767;
  float scale = 1;
  if (std::is_integral_v<T> && distribution.kind != Kind::constant &&
      distribution.kind != Kind::integers) {
    const float largest = largest_magnitude(distribution, seed, count);
    scale = largest > 0 ? limit / largest : 0;
  }
#pragma omp parallel for if (count > block_size)
  for (std::int64_t first = 0; first < count; first += block_size) {
    const FloatTag d;
    const std::int64_t used = std::min(block_size, count - first);
    Block<float> values;
    Block<T> converted;
    draw_block(distribution, seed, first / block_size, used, values);
    for (std::int64_t i = 0; i < used; i += hn::Lanes(d)) {
      convert(hn::LoadU(d, &values[i]), scale, limit, &converted[i]);
    }
    std::memcpy(static_cast<T*>(data) + first, converted.data(), used * sizeof(T));
  }
}

}  // namespace

void fill_tensor(const Distribution& distribution, std::uint64_t seed, Dtype dtype, void* data,
                 std::int64_t count) {
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    using Lane =
        std::conditional_t<std::is_same_v<T, Half>, hwy::float16_t,
                           std::conditional_t<std::is_same_v<T, BFloat16>, hwy::bfloat16_t, T>>;
    fill_as<Lane>(distribution, seed, data, count);
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(fill_tensor);

void fill(const Distribution& distribution, std::uint64_t seed, Dtype dtype, void* data,
          std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(fill_tensor)(distribution, seed, dtype, data, count);
}

}  // namespace opscope::cpu
#endif
