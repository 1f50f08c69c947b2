#pragma once

#include <string>
#include <vector>

#include "engine/model/types.h"

namespace opscope {

/// What the field `weights` may be: "float" for the input's type, or a row of the table.
std::vector<std::string> weight_names();
/// Null for "float". Throws an InputError that lists the names.
const WeightType* find_weight_type(std::string_view name);
/// Whether one of those names is that of a plain type.
bool names_a_dtype(std::string_view weights);

inline double bytes_per_weight(const WeightType& type) {
  return static_cast<double>(type.bytes) / static_cast<double>(type.length);
}

}  // namespace opscope
