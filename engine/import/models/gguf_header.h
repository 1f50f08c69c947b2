#pragma once

#include <istream>
#include <vector>

#include "engine/base/json.h"
#include "engine/import/models/tensor_types.h"

namespace opscope::model_import {

struct GgufTensor {
  std::string name;
  std::vector<std::int64_t> dims;    ///< The fastest first: k, n and the experts.
  const TensorType* type = nullptr;  ///< Null if it is none that we know.
  std::uint32_t type_number = 0;
};

struct GgufHeader {
  /// Its numbers, and its short texts and arrays of numbers. Any other array stands as an empty
  /// one, and a long text as null.
  nlohmann::json keys = nlohmann::json::object();
  std::vector<GgufTensor> tensors;
};

/// Reads no further than the list of tensors. Throws an InputError, which names any limit.
GgufHeader read_gguf_header(std::istream& file);

}  // namespace opscope::model_import
