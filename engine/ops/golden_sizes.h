#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/model/shape.h"
#include "engine/model/types.h"

namespace opscope {

/// A golden file's tensor dimensions and numeric parameters. A scalar is a list of one. What does
/// not fit is an InputError.
struct GoldenSizes {
  Dtype dtype = Dtype::f32;
  std::map<std::string, std::vector<double>> params;
  std::map<std::string, std::vector<std::int64_t>> dims;
  /// The parameters that the op has copied or accepted. Any other must be one of its fields.
  mutable std::set<std::string> accepted;

  const std::vector<std::int64_t>& tensor(const std::string& name) const;
  /// A tensor's dimensions as the fields `names`.
  Fields dims_as(const std::string& name, const std::vector<std::string>& names) const;
  /// If the parameter is there, sets the fields `names` to its values.
  void copy(const std::string& param, const std::vector<std::string>& names, Fields& fields) const;
  /// For a scalar input, or a parameter that has no effect on the output.
  void accept(const std::string& param) const { accepted.insert(param); }
};

}  // namespace opscope
