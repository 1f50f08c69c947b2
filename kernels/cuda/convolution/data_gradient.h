#pragma once

#include "kernels/cuda/convolution/data_gradient_plan.h"
#include "kernels/cuda/convolution/int_conv.h"

namespace opscope::cuda {

/// Runs the plan's products without tensor cores.
void data_gradient_by_phases(const Queue& queue, const IntConv& conv, const DataGradientPlan& plan,
                             const Operands& on);

/// Sets dx to zero, if the plan's products leave some of it out.
void clear_gaps(const Queue& queue, const IntConv& conv, const DataGradientPlan& plan, void* dx);

/// Writes a product's filters as groups by columns by offsets × filters, with zeros after each
/// offset's filters up to a whole run of 16 bytes.
void pack_phase_filters(const Queue& queue, const IntConv& conv, const GradientProduct& product,
                        const void* w, void* packed);

}  // namespace opscope::cuda
