#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/model/problem.h"

namespace opscope {

/// One row of a preset, or one imported shape.
struct Layer {
  std::string name;  ///< May be empty.
  std::int64_t count = 1;
  /// The shape's fields, and any of op, dtype, out_dtype, layout, impl, threads, fill and tag that
  /// hold for this layer alone. With `family` in place of `op`, it takes any op of that family.
  Fields fields;
  std::string default_fill;  ///< In place of the preset's.
  Origin origin;
};

/// Names to run each layer with, in every combination.
struct Choices {
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::vector<std::string> layouts;
  std::vector<std::string> impls;
  std::vector<std::string> tags;        ///< These only pick among layers that have one.
  std::vector<std::string> out_dtypes;  ///< These matter only where an op offers a choice.
};

/// Those of a layer's fields that are its shape's.
Fields shape_fields(Fields fields);

}  // namespace opscope
