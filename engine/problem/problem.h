#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/problem/shape.h"
#include "engine/problem/tensor.h"

namespace opscope {

class Operator;

/// The order of activations in memory. `native` is whatever the implementation likes best.
enum class Layout : std::uint8_t { native, nchw, nhwc };

std::string_view name_of(Layout layout);
Layout parse_layout(std::string_view name);
std::vector<std::string> layout_names();

/// Figures of merit besides speed, such as "compression_ratio".
using Metrics = std::map<std::string, double>;

/// What is to be computed.
struct Problem {
  const Operator* op = nullptr;  ///< Points into the table of operators.
  Shape shape;
  Dtype dtype = Dtype::f32;  ///< Of the input.
  Layout layout = Layout::native;

  Dtype out_dtype() const { return output().dtype; }
  std::vector<TensorSpec> inputs() const;
  TensorSpec output() const;
  /// Arithmetic operations, a multiply-add counting as two.
  double flops() const;
  /// The least memory traffic: every input read once and the output written once.
  std::int64_t bytes() const;
};

/// A problem and the implementation that is to compute it.
struct Case {
  Problem problem;
  std::string impl;
  std::string name;        ///< The readable label.
  std::int64_t count = 1;  ///< How often the layer occurs in its network.
  std::string preset;      ///< Where it came from, if from a preset.
  std::string fill;        ///< The preset's own fill, if it has one.

  /// "op:field=value,...": the same on every machine and in every release.
  std::string key() const;
};

/// The fields of a key, `op` among them. Hand-written keys may leave out the op and any default.
Fields parse_key_fields(std::string_view key);

/// The inverse of Case::key().
Case parse_key(std::string_view key);

}  // namespace opscope
