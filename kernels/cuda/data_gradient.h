#pragma once

#include "kernels/cuda/int_conv.h"

namespace opscope::cuda {

/// Runs the products of `conv.gradient_plan`, which must be there.
void data_gradient_by_phases(const Queue& queue, const IntConv& conv, const std::int16_t* dy,
                             const std::int16_t* w, std::int16_t* dx);

}  // namespace opscope::cuda
