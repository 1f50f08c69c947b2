#pragma once

#include <optional>

#include "engine/model/operator.h"
#include "kernels/range.h"

namespace opscope {

/// MXNet's symmetric quantization. It finds its input's range itself, unless the shape says
/// `given_range`; then `min` and `max` are inputs.
const Operator& quantize_int8();

/// The range among a `quantize_int8` problem's inputs, if it is given one.
std::optional<Range> given_range(const Tensors& inputs);

}  // namespace opscope
