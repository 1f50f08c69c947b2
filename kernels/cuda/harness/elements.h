#pragma once

#include "kernels/dtype.h"

namespace opscope::cuda {

/// A tensor in device memory, for the kernels that take every type.
struct Elements {
  const void* data = nullptr;
  Dtype dtype = Dtype::f32;
};

}  // namespace opscope::cuda
