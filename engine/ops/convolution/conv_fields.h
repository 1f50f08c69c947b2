#pragma once

// Between a convolution's named fields and its geometry.

#include <functional>
#include <string>

#include "engine/model/operator.h"
#include "kernels/conv_shape.h"

namespace opscope {

// Only s16 has the `upscale_*` fields.

/// Reads all but `shift`. Throws an InputError that says what is impossible.
ConvShape read_conv_shape(FieldReader& reader, Dtype dtype);

Shape to_shape(const ConvShape& conv, Dtype dtype);
ConvShape to_conv_shape(const Shape& shape);

Fields golden_conv_fields(const GoldenSizes& sizes, ConvPass pass);

/// "3x3/2 64→128 @56x56 n8".
std::string describe_conv(const ConvShape& conv);

std::vector<std::int64_t> input_dims(const ConvShape& conv);
std::vector<std::int64_t> filter_dims(const ConvShape& conv);
std::vector<std::int64_t> output_dims(const ConvShape& conv);

/// `leading`, then one value for each spatial axis in use.
template <class Get>
std::vector<std::int64_t> per_axis(const ConvShape& conv, Get get,
                                   std::vector<std::int64_t> leading = {}) {
  for (const ConvAxis& axis : conv.spatial()) {
    leading.push_back(std::invoke(get, axis));
  }
  return leading;
}

}  // namespace opscope
