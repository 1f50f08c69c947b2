#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace opscope {

/// One way to run a transformer.
struct ModelPhase {
  std::string model;
  std::string name;         ///< "prefill", "decode", "encode" or "train".
  std::string weights;      ///< One of the `weight_names`, or a file's main types: "q4_k+q6_k".
  std::int64_t length = 0;  ///< Of the prompt, or for a decode of the context.
  std::int64_t batch = 1;
  std::int64_t gpus =
      1;  ///< That share the model. Its layers and all that follows are one's share.
  double plain_weights = 0;  ///< Those in the dtype.
  double other_weight_bytes = 0;
  double cached_values = 0;
  std::int64_t device_bytes = 0;  ///< The memory that it would have.

  bool trains() const { return name == "train"; }
  /// Whether it is judged by its tokens per second, and not by its time.
  bool has_rate() const { return name == "decode" || trains(); }
};

/// Layers whose times are summed.
struct Network {
  std::string name;
  std::vector<std::string> left_out;  ///< What it has besides them.
  std::optional<ModelPhase> phase;
  bool lacks_costly_work = false;  ///< Among what is left out.
  bool is_recording = false;       ///< It has just the passes that ran.
  /// The part of its known layers' operations that is in its cases. A filter lowers it.
  double flops_share = 1;
};

/// What another batch does to a layer.
struct BatchRule {
  static constexpr std::string_view none = "none";
  static constexpr std::string_view unknown = "unknown";

  /// The field that grows with it, or one of the above. Empty if it is the op's batch field itself.
  std::string field;
  std::int64_t size = 1;  ///< The batch that the layer's fields are for. 0 if it is not known.
};

/// An axis of a sweep, and the value on it.
using SweptValue = std::pair<std::string, std::int64_t>;

/// Where a case belongs, beyond what its key says.
struct Origin {
  std::shared_ptr<const Network> network;
  BatchRule batch;
  std::string layer;  ///< The name that all points of its sweep share.
  std::vector<SweptValue> swept;
  bool is_aside =
      false;  ///< It quantizes a layer's input, and is given beside its network's total.
};

}  // namespace opscope
