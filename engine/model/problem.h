#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/origin.h"
#include "engine/model/shape.h"
#include "engine/model/tensor.h"
#include "engine/model/types.h"

namespace opscope {

class Operator;
/// Those that a user has defined.
using Operators = std::vector<std::shared_ptr<const Operator>>;

/// The order of activations in memory. `native` is whatever the implementation likes best.
enum class Layout : std::uint8_t { native, nchw, nhwc };

std::string_view name_of(Layout layout);
Layout parse_layout(std::string_view name);
std::vector<std::string> layout_names();

/// Figures of merit besides speed, such as "compression_ratio".
using Metrics = std::map<std::string, double>;

/// What is to be computed.
struct Problem {
  const Operator* op = nullptr;
  Shape shape;
  Types types;
  Layout layout = Layout::native;
  std::shared_ptr<const Operator> owner;  ///< Keeps `op` alive, if that is not in the table.
  bool has_unknown_blocks = false;        ///< Its op is absent, and its weights were in blocks.

  /// With the weights' type or the op's definition as one more field, as keys, JSON and a user's
  /// kernel have it.
  Shape full_shape() const;
  /// A case's key without its implementation.
  std::string key() const;
  /// For a layer that has no name.
  std::string label() const;
  /// "s8", or "s8→s8" with an output other than the usual one.
  std::string dtype_label() const;
  /// Chooses the output's type by name. Returns false if the op does not write it for this input.
  bool set_out_dtype(std::string_view name);
  Dtype out_dtype() const;
  std::vector<TensorSpec> inputs() const;
  std::vector<TensorSpec> outputs() const;
  /// For code that takes only ops with one.
  TensorSpec first_output() const { return outputs().at(0); }
  bool has_block_weights() const {
    return types.weights != nullptr ? types.weights->length > 1 : has_unknown_blocks;
  }
  /// False for a stored one whose op is absent and has left no notes. Its FLOPs and bytes are 0.
  bool has_cost() const { return !owner || bytes() > 0; }
  /// Arithmetic operations, a multiply-add counting as two.
  double flops() const;
  /// The least memory traffic: every input read once and every output written once.
  std::int64_t bytes() const;
  std::int64_t output_bytes() const;
  /// Without the cells that no output depends on.
  std::int64_t touched_bytes() const;
  /// Whether it does so little with each byte that memory sets its pace.
  bool is_memory_bound() const;
};

/// What is pinned for one case, in place of the run's settings.
struct Variant {
  int threads = 0;   ///< 0 if not.
  std::string fill;  ///< Empty if not.
  std::string algorithm;
  std::string cache;  ///< One of the `cache_modes`. Empty if not.

  /// Removes its fields from a key's.
  static Variant take_from(Fields& fields);
  /// ",threads=2": as it follows the implementation in a key.
  std::string key() const;
  /// "2 threads".
  std::string label() const;
};

inline constexpr int max_threads = 1024;

/// A problem and the implementation that is to compute it.
struct Case {
  Problem problem;
  std::string impl;
  std::string name;        ///< The readable label.
  std::int64_t count = 1;  ///< How often the layer occurs in its network.
  std::string preset;      ///< Where it came from, if from a preset.
  std::string fill;        ///< The preset's own fill, if it has one.
  Variant variant;
  Origin origin;

  /// "op:field=value,...": the same on every machine and in every release.
  std::string key() const;
  /// What tells two cases of one key apart: the preset, the name and the network.
  std::string place() const;
  /// The samples or sequences that it works on at once. Empty if its op has no such size.
  std::optional<std::int64_t> batch() const;
};

/// The fields of a key, `op` among them. Hand-written keys may leave out the op and any default.
/// An algorithm that is a combination, as in "algorithm=BLOCK=32,WARPS=4", comes last.
Fields parse_key_fields(std::string_view key);

/// Throws an InputError if one is of an op that this build lacks, and that has no definition.
void require_present(std::span<const Case> cases);

}  // namespace opscope
