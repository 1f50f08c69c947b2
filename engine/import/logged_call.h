#pragma once

#include "engine/import/layer.h"

namespace opscope {

/// A tensor in another tool's words. What it does not say is empty.
struct Operand {
  std::string type;  ///< "u8", "s4".
  std::string tag;   ///< The order of its axes: "nhwc", "acdb", "aBcd16b", "any".
};

/// By their parts in the forward pass, whichever pass is meant.
struct Operands {
  Operand data;
  Operand weights;
  Operand result;
};

/// What one call in another tool's output stands for.
struct LoggedCall {
  /// Each with its `op`. A count of 0 says that the layer exists, and not that it ran.
  std::vector<Layer> layers;
  std::vector<std::string> left_out;  ///< What of it will not be timed.

  /// Gives the layer the operands' dtype and layout, and lists where ours differ from them. If the
  /// op has nothing like them, it lists the layer in place of adding it.
  void add(Layer layer, const Operands& operands);
};

}  // namespace opscope
