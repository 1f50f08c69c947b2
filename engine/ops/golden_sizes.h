#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/model/shape.h"

namespace opscope {

/// A golden file's tensor dimensions, and the parameters that are no fields. A scalar is a list of
/// one. What does not fit is an InputError.
struct GoldenSizes {
  std::map<std::string, std::vector<double>> params;
  std::map<std::string, std::vector<std::int64_t>> dims;

  const std::vector<std::int64_t>& tensor(const std::string& name) const;
  /// A tensor's dimensions as the fields `names`.
  Fields dims_as(const std::string& name, const std::vector<std::string>& names) const;
  /// If the parameter is there, sets the fields `names` to its values.
  void copy(const std::string& param, const std::vector<std::string>& names, Fields& fields) const;
};

}  // namespace opscope
