#pragma once

#include "kernels/channel_shape.h"
#include "kernels/cuda/common/candidate.h"
#include "kernels/transformer_shapes.h"

// A transformer's memory-bound operators. All compute in f32, and round only their results.
namespace opscope::cuda {

/// The norms and the softmax, with each team of threads that suits the rows.
std::vector<Candidate> row_mixers(const Queue& queue, const RowShape& shape, Dtype dtype);
/// The functions that mix no columns.
Candidate activation(const Queue& queue, const RowShape& shape, Dtype dtype);
/// Their gradients, and the norms'. Those of a norm are plain.
Candidate row_gradient(const Queue& queue, const RowShape& shape, Dtype dtype);
Candidate channel_function(const Queue& queue, const ChannelShape& shape, Dtype dtype);
Candidate rope(const Queue& queue, const RopeShape& shape, Dtype dtype);

}  // namespace opscope::cuda
