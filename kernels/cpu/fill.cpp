#include "kernels/cpu/fill.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fill.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include <hwy/contrib/math/math-inl.h>

#include "kernels/cpu/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

using Kind = Distribution::Kind;

constexpr std::uint32_t block_size = Distribution::block_size;
template <class T>
using Block = std::array<T, block_size>;

/// Uniform in [-1, 1].
HWY_INLINE Floats to_uniform(hn::Vec<WordTag> words) {
  const FloatTag d;
  return hn::Mul(hn::ConvertTo(d, hn::BitCast(IntTag(), words)), hn::Set(d, 0x1p-31F));
}

/// The Taylor series of the sine (`First` = 1) or the cosine (0), good to 1e-6 up to π/2.
template <int First>
HWY_INLINE Floats taylor(Floats x) {
  const FloatTag d;
  const Floats square = hn::Mul(x, x);
  Floats sum = hn::Set(d, 1);
#pragma GCC unroll 5
  for (int n = First + 10; n > First; n -= 2) {
    const Floats factor = hn::Mul(square, hn::Set(d, 1 / static_cast<float>(n * (n - 1))));
    sum = hn::NegMulAdd(factor, sum, hn::Set(d, 1));
  }
  return First == 1 ? hn::Mul(sum, x) : sum;
}

/// `count` standard normals, by Box and Muller's transform. Short loops overlap their iterations
/// far better than one long one.
void draw_normals(std::uint64_t key, std::uint32_t count, float* values) {
  const FloatTag d;
  const std::uint32_t half = count / 2;
  for (std::uint32_t i = 0; i < half; i += lanes) {
    hn::StoreU(
        hn::Max(hn::Abs(to_uniform(random_words(key, counters_from(i)))), hn::Set(d, 0x1p-31F)), d,
        values + i);
  }
  for (std::uint32_t i = 0; i < half; i += lanes) {
    hn::StoreU(hn::Log(d, hn::LoadU(d, values + i)), d, values + i);
  }
  for (std::uint32_t i = 0; i < half; i += lanes) {
    const Floats radius = hn::Sqrt(hn::Abs(hn::Mul(hn::LoadU(d, values + i), hn::Set(d, 2))));
    // The angle covers half the circle, and the word's lowest bit picks the half.
    const auto words = random_words(key, counters_from(half + i));
    const Floats angle = hn::Mul(to_uniform(words), hn::Set(d, std::numbers::pi_v<float> / 2));
    const Floats side = hn::BitCast(d, hn::ShiftLeft<31>(words));
    hn::StoreU(hn::Mul(radius, taylor<1>(angle)), d, values + i);
    hn::StoreU(hn::Xor(hn::Mul(radius, taylor<0>(angle)), side), d, values + half + i);
  }
}

void redraw_beyond_two(std::uint64_t key, Block<float>& values) {
  std::array<float, Distribution::spare_size> spare{};
  std::size_t used = 0;
  for (float& value : values) {
    for (; std::abs(value) > 2; ++used) {
      if (used % spare.size() == 0) {
        draw_normals(random_bits(key, used), spare.size(), spare.data());
      }
      value = spare[used % spare.size()];
    }
  }
}

void draw_block(const Distribution& distribution, std::uint64_t seed, std::int64_t block,
                Block<float>& values) {
  const FloatTag d;
  const std::uint64_t key = random_bits(seed, block);
  const auto set_scaled = [&](const auto& draw) HWY_ATTR {
    const Floats scale = hn::Set(d, distribution.scale);
    for (std::uint32_t i = 0; i < block_size; i += lanes) {
      const Floats scaled = hn::Mul(draw(i), scale);
      hn::StoreU(distribution.kind == Kind::integers ? hn::Round(scaled) : scaled, d, &values[i]);
    }
  };
  if (distribution.kind == Kind::constant) {
    values.fill(distribution.scale);
  } else if (distribution.kind == Kind::positive) {
    set_scaled([&](std::uint32_t i)
                   HWY_ATTR { return to_unit_interval(random_words(key, counters_from(i))); });
  } else if (distribution.kind == Kind::uniform || distribution.kind == Kind::integers) {
    set_scaled([&](std::uint32_t i)
                   HWY_ATTR { return to_uniform(random_words(key, counters_from(i))); });
  } else {
    draw_normals(key, block_size, values.data());
    if (distribution.kind == Kind::truncated_normal) {
      redraw_beyond_two(key, values);
    }
    set_scaled([&](std::uint32_t i) HWY_ATTR { return hn::LoadU(d, &values[i]); });
  }
}

float largest_magnitude(const Distribution& distribution, std::uint64_t seed, std::int64_t count) {
  float largest = 0;
#pragma omp parallel for reduction(max : largest) if (count > block_size)
  for (std::int64_t first = 0; first < count; first += block_size) {
    Block<float> values;
    draw_block(distribution, seed, first / block_size, values);
    const Range range = range_of(values.data(), std::min<std::int64_t>(block_size, count - first));
    largest = std::max(largest, range.largest_magnitude());
  }
  return largest;
}

/// `convert` gives floats, or 32-bit integers, to narrow to T.
template <class T, class Convert>
void fill_with(const Distribution& distribution, std::uint64_t seed, T* data, std::int64_t count,
               const Convert& convert) {
#pragma omp parallel for if (count > block_size)
  for (std::int64_t first = 0; first < count; first += block_size) {
    Block<float> values;
    Block<T> converted;
    draw_block(distribution, seed, first / block_size, values);
    for (std::uint32_t i = 0; i < block_size; i += lanes) {
      const auto wide = convert(hn::LoadU(FloatTag(), &values[i]));
      if constexpr (!std::is_integral_v<T>) {
        store_floats(wide, &converted[i]);
      } else if constexpr (sizeof(T) == sizeof(float)) {
        hn::StoreU(wide, IntTag(), &converted[i]);
      } else {
        const hn::Rebind<T, FloatTag> dt;
        hn::StoreU(hn::DemoteTo(dt, wide), dt, &converted[i]);
      }
    }
    std::memcpy(data + first, converted.data(),
                std::min<std::int64_t>(block_size, count - first) * sizeof(T));
  }
}

template <class T>
float fill_as(const Distribution& distribution, std::uint64_t seed, T* data, std::int64_t count) {
  constexpr float limit = fill_limit(sizeof(T));
  const Kind kind = distribution.kind;
  if constexpr (!std::is_integral_v<T>) {
    fill_with(distribution, seed, data, count, [](Floats x) HWY_ATTR { return x; });
    return 1;
  } else if (!distribution.is_quantized()) {
    fill_with(kind == Kind::positive ? Distribution{kind, limit} : distribution, seed, data, count,
              [](Floats x) HWY_ATTR { return hn::ConvertTo(IntTag(), x); });
    return kind == Kind::positive ? distribution.scale / limit : 1;
  } else {
    const float largest = largest_magnitude(distribution, seed, count);
    fill_with(distribution, seed, data, count, [scale = limit / largest](Floats x) HWY_ATTR {
      return hn::Add(quantize_symmetric(x, scale, limit),
                     hn::Set(IntTag(), std::is_signed_v<T> ? 0 : 128));
    });
    return largest / limit;
  }
}

float fill_as(const Distribution& distribution, std::uint64_t seed, Float8* data,
              std::int64_t count) {
#pragma omp parallel for if (count > block_size)
  for (std::int64_t first = 0; first < count; first += block_size) {
    Block<float> values;
    draw_block(distribution, seed, first / block_size, values);
    std::transform(values.begin(),
                   values.begin() + std::min<std::int64_t>(block_size, count - first), data + first,
                   [](float value) { return Float8(value); });
  }
  return 1;
}

}  // namespace

float fill_tensor(const Distribution& distribution, std::uint64_t seed, Dtype dtype, void* data,
                  std::int64_t count) {
  return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    return fill_as(distribution, seed, static_cast<T*>(data), count);
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(fill_tensor);

float fill(const Distribution& distribution, std::uint64_t seed, Dtype dtype, void* data,
           std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(fill_tensor)(distribution, seed, dtype, data, count);
}

}  // namespace opscope::cpu
#endif
