#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace opscope {

/// Layers whose times are summed.
struct Network {
  std::string name;
  std::vector<std::string> left_out;  ///< What it has besides them.
};

/// What another batch does to a layer.
struct BatchRule {
  static constexpr std::string_view none = "none";
  static constexpr std::string_view unknown = "unknown";

  /// The field that grows with it, or one of the above. Empty if it is the op's batch field itself.
  std::string field;
  std::int64_t size = 1;  ///< The batch that the layer's fields are for.
};

/// An axis of a sweep, and the value on it.
using SweptValue = std::pair<std::string, std::int64_t>;

/// Where a case belongs, beyond what its key says.
struct Origin {
  std::shared_ptr<const Network> network;
  BatchRule batch;
  std::string layer;  ///< The name that all points of its sweep share.
  std::vector<SweptValue> swept;
};

}  // namespace opscope
