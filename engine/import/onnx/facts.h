#pragma once

#include <optional>
#include <stdexcept>

#include "engine/import/onnx/model.h"

namespace opscope::onnx_import {

/// Holds every int64 and every float exactly.
using Number = long double;
using Numbers = std::vector<Number>;

/// Only tensors this small have their values followed. Shapes are computed from such.
inline constexpr std::size_t max_followed_values = 16;

/// What is known of one tensor.
struct Facts {
  int type = onnx::TensorProto::FLOAT;
  std::optional<Dims> dims;
  std::optional<Numbers> values;
  std::string doubt;    ///< Without `dims`: where the knowledge ended.
  int stored_type = 0;  ///< If it is dequantized: the type that it had before.
};

/// A shape cannot be worked out. The layers that depend on it are listed, and not timed.
class Doubt : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A node with what is known of its inputs. Whatever is asked for and not known is a Doubt.
struct Call {
  const onnx::NodeProto& node;
  std::vector<const Facts*> inputs;  ///< Null for one that is left out.

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
  const Dims& dims(std::size_t input) const;
  const Numbers& values(std::size_t input) const;
  Dims integers(std::size_t input) const;
  /// From the attribute in older opsets, and from the input in newer ones.
  Dims integers_or_attribute(std::size_t input, std::string_view name) const;
};

/// Counts a negative axis from the end.
std::size_t checked_axis(std::int64_t axis, std::size_t rank);

double element_count(const Dims& dims);
Facts facts_of(const onnx::TensorProto& tensor);

}  // namespace opscope::onnx_import
