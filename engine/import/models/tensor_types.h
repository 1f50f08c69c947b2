#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace opscope::model_import {

/// A way in which a GGUF file stores a tensor.
struct TensorType {
  std::uint32_t number;
  std::string_view name;
  std::int64_t length;  ///< A block has this many elements in this many bytes.
  std::int64_t bytes;
  std::string_view timed_as = name;  ///< One of the `weight_names`.

  double bytes_of(double elements) const {
    return elements / static_cast<double>(length) * static_cast<double>(bytes);
  }
};

std::span<const TensorType> tensor_types();

}  // namespace opscope::model_import
