#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engine/model/problem.h"

namespace opscope {

/// A small problem with its inputs and the outputs that they must give.
struct GoldenCase {
  std::string name;
  std::optional<Problem> problem;  ///< Empty if its op does not take its dtype.
  std::string unsupported;         ///< Then, the words for that.
  Tensors inputs;
  Tensors outputs;
  /// An element passes if |got − want| ≤ absolute + relative · |want|.
  double absolute = 0;
  double relative = 0;
};

/// Throws an InputError that names the file and what is wrong with it.
GoldenCase read_golden(const std::filesystem::path& path);

}  // namespace opscope
