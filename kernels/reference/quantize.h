#pragma once

// The definitions of the quantizers. A NaN takes no part in a range, and is coded as 0; so is any
// element whose scaled value is NaN because the range is infinite.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "kernels/rowwise_format.h"

namespace opscope::reference {

inline Range range_of(std::span<const float> values) {
  Range range;
  for (const float value : values) {
    range.include(value);
  }
  return range;
}

/// MXNet's symmetric rule.
inline std::int8_t quantize_int8(float x, const Range& range) {
  const float largest = range.largest_magnitude();
  const float steps = std::abs(x) * (127 / largest) + 0.5F;
  if (largest == 0 || std::isnan(steps)) {
    return 0;
  }
  return static_cast<std::int8_t>(std::copysign(std::trunc(std::min(steps, 127.0F)), x));
}

/// Codes row number `row` of a matrix, whose elements are `values`, into `coded`.
inline void rowwise_encode(const RowwiseShape& shape, std::int64_t row,
                           std::span<const float> values, RoundingSeed seed, std::uint8_t* coded) {
  const RowHeader header{range_of(values)};
  header.write(shape, coded);
  std::uint8_t* const payload = coded + RowwiseShape::header_bytes;
  const std::int64_t bytes = shape.payload_bytes();
  std::fill_n(payload, bytes, 0);
  const float inverse = header.inverse_step(shape);
  for (std::int64_t j = 0; j < shape.cols; ++j) {
    const float t = (values[j] - header.low) * inverse;
    const float rounded = seed ? std::floor(t + rounding_noise(*seed, row, j)) : std::nearbyint(t);
    const int code =
        std::isnan(t) ? 0 : static_cast<int>(std::clamp<float>(rounded, 0, shape.top_code()));
    payload[j % bytes] |= code << (shape.bits * (j / bytes));
  }
}

/// Element `column` of the coded row at `coded`.
inline float rowwise_decode(const RowwiseShape& shape, const std::uint8_t* coded,
                            std::int64_t column) {
  const RowHeader header = RowHeader::read(coded);
  const std::int64_t bytes = shape.payload_bytes();
  const int byte = coded[RowwiseShape::header_bytes + column % bytes];
  const int code = byte >> (shape.bits * (column / bytes)) & shape.top_code();
  return static_cast<float>(code) * header.step(shape) + header.low;
}

/// The baseline's dX. Its result is `x2` plus this.
inline float scaled_difference(float x1, float x2) {
  return (x1 - x2) * sub_scale_sum_factor;
}

}  // namespace opscope::reference
