#pragma once

#include <algorithm>
#include <cstdint>

namespace opscope {

enum class PoolKind : std::uint8_t { max, average, adaptive_average };

/// The cells [begin, end) that one output reads along an axis.
struct PoolWindow {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t padded = 0;  ///< Its length with the padding that it covers.

  constexpr std::int64_t cells() const { return end - begin; }
  bool operator==(const PoolWindow&) const = default;
};

struct PoolAxis {
  std::int64_t in = 1;
  std::int64_t out = 1;
  // Unused in adaptive pooling.
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t pad = 0;

  /// Whether the ceil mode has added a window, which reaches past the padding.
  constexpr bool overhangs() const { return (out - 1) * stride + size > in + 2 * pad; }
};

/// An average of cells that sum to S is rne(f32(f32(f32(S − offset) · factor) + shift)), clamped.
struct PoolScaling {
  std::int64_t offset = 0;
  float factor = 1;
  float shift = 0;
};

/// PyTorch's quantized pooling, with the arithmetic of its contiguous x86 kernels.
struct PoolShape {
  PoolKind kind = PoolKind::max;
  std::int64_t n = 1;
  std::int64_t c = 1;
  PoolAxis height;
  PoolAxis width;
  bool count_include_pad = true;
  std::int64_t zero_point = 0;

  constexpr PoolWindow window(const PoolAxis& axis, std::int64_t output) const {
    if (kind == PoolKind::adaptive_average) {
      const std::int64_t begin = output * axis.in / axis.out;
      const std::int64_t end = ((output + 1) * axis.in + axis.out - 1) / axis.out;
      return {begin, end, end - begin};
    }
    const std::int64_t start = output * axis.stride - axis.pad;
    return {std::max<std::int64_t>(start, 0), std::min(start + axis.size, axis.in),
            std::min(start + axis.size, axis.in + axis.pad) - start};
  }

  constexpr PoolScaling scaling(const PoolWindow& rows, const PoolWindow& columns) const {
    if (kind == PoolKind::adaptive_average) {
      return {0, 1 / static_cast<float>(rows.cells()) / static_cast<float>(columns.cells()), 0};
    }
    const std::int64_t cells = rows.cells() * columns.cells();
    const std::int64_t divisor = count_include_pad ? rows.padded * columns.padded : cells;
    return {cells * zero_point, 1 / static_cast<float>(divisor), static_cast<float>(zero_point)};
  }
};

}  // namespace opscope
