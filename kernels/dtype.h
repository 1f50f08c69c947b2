#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace opscope {

/// Element types. `tf32` is stored like `f32`; it allows products of 10-bit mantissas.
enum class Dtype : std::uint8_t { f32, tf32, f16, bf16, s8, u8, s16, s32, f8 };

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

/// The 8-bit float E4M3. It has no infinity, and a value beyond 448 becomes that.
struct Float8 {
  std::uint8_t bits;

  Float8() = default;
  explicit Float8(double value) {
    const auto wide = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    const std::uint32_t magnitude = wide & 0x7FFFFFFFU;
    const auto size = std::bit_cast<float>(magnitude);
    std::uint32_t code = magnitude > 0x7F800000U ? 0x7FU : 0x7EU;
    if (size < 0x1p-6F) {
      code = std::bit_cast<std::uint32_t>(size + 0x1p14F) & 0xFU;  // The sum rounds to 2⁻⁹.
    } else if (size < 448) {
      code = ((magnitude + 0x7FFFFU + ((magnitude >> 20U) & 1U)) >> 20U) - (120U << 3U);
    }
    bits = static_cast<std::uint8_t>(code | ((wide >> 24U) & 0x80U));
  }

  explicit operator double() const {
    const std::uint32_t code = bits & 0x7FU;
    const std::uint32_t normal = code == 0x7FU ? 0x7FC00000U : (code + (120U << 3U)) << 20U;
    const float value =
        code < 8 ? static_cast<float>(code) * 0x1p-9F : std::bit_cast<float>(normal);
    return (bits & 0x80U) != 0 ? -value : value;
  }
};

/// Calls `visitor(std::type_identity<T>{})` with the type T that stores `dtype`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(Dtype dtype, const Visitor& visitor) {
  switch (dtype) {
    case Dtype::f16:
      return visitor(std::type_identity<Half>{});
    case Dtype::bf16:
      return visitor(std::type_identity<BFloat16>{});
    case Dtype::f8:
      return visitor(std::type_identity<Float8>{});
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

/// The type of a network's other layers, where its products are in one that those lack.
constexpr Dtype float_type_beside(Dtype dtype) {
  return dtype == Dtype::f8 ? Dtype::bf16 : Dtype::f32;
}

constexpr bool is_integer(Dtype dtype) {
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) { return std::is_integral_v<T>; });
}

}  // namespace opscope
