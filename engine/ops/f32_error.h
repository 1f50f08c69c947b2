#pragma once

#include "engine/model/operator.h"

namespace opscope {

MetricInfo f32_error_info();

/// How far a product in a narrow dtype is from the f32 product of the data before it was rounded,
/// over a sample. `real` is the problem in f32, or a part of it whose tensors begin as the whole's
/// do. An integer output is in units of the two inputs' steps, times 2 to the `shift`.
Metrics error_against_f32(const Problem& real, const DataSource& source, const Tensors& inputs,
                          const Tensor& output, int shift = 0);

}  // namespace opscope
