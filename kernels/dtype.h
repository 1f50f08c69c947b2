#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace opscope {

/// Element types. `tf32` is stored like `f32`; it allows products of 10-bit mantissas.
enum class Dtype : std::uint8_t { f32, tf32, f16, bf16, s8, u8, s16, s32 };

/// IEEE binary16.
struct Half {
  std::uint16_t bits;

  Half() = default;
  explicit Half(double value) : bits(std::bit_cast<std::uint16_t>(static_cast<_Float16>(value))) {}

  /// Inline, because the compiler's conversion is a library call on baseline x86-64.
  explicit operator double() const {
    const std::uint32_t magnitude = (bits & 0x7FFFU) << 13U;
    const bool finite = (bits & 0x7C00U) != 0x7C00U;
    const float value = finite ? std::bit_cast<float>(magnitude) * 0x1p112F
                               : std::bit_cast<float>(magnitude | 0x7F800000U);
    return (bits & 0x8000U) != 0 ? -value : value;
  }
};

/// The upper half of an IEEE binary32.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(double value) {
    const auto wide = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    bits = static_cast<std::uint16_t>((wide + 0x7FFFU + ((wide >> 16U) & 1U)) >> 16U);
  }

  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

/// Calls `visitor(std::type_identity<T>{})` with the type T that stores `dtype`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(Dtype dtype, const Visitor& visitor) {
  switch (dtype) {
    case Dtype::f16:
      return visitor(std::type_identity<Half>{});
    case Dtype::bf16:
      return visitor(std::type_identity<BFloat16>{});
    case Dtype::s8:
      return visitor(std::type_identity<std::int8_t>{});
    case Dtype::u8:
      return visitor(std::type_identity<std::uint8_t>{});
    case Dtype::s16:
      return visitor(std::type_identity<std::int16_t>{});
    case Dtype::s32:
      return visitor(std::type_identity<std::int32_t>{});
    case Dtype::f32:
    case Dtype::tf32:
      break;
  }
  return visitor(std::type_identity<float>{});
}

constexpr std::int64_t size_of(Dtype dtype) {
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) { return std::int64_t{sizeof(T)}; });
}

/// Calls `visitor` with the unsigned integer of 1, 2 or 4 bytes, for code that only moves or
/// compares bits.
template <class Visitor>
constexpr decltype(auto) visit_element_size(std::int64_t bytes, const Visitor& visitor) {
  if (bytes == 1) {
    return visitor(std::type_identity<std::uint8_t>{});
  }
  return bytes == 2 ? visitor(std::type_identity<std::uint16_t>{})
                    : visitor(std::type_identity<std::uint32_t>{});
}

constexpr bool is_integer(Dtype dtype) {
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) { return std::is_integral_v<T>; });
}

}  // namespace opscope
