#pragma once

#include "engine/backends/kernel.h"

namespace opscope {

/// Copies of the inputs on the host, with the change made.
Tensors changed_inputs(const Tensors& inputs, InputChange change);

}  // namespace opscope
