#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv_shape.h"
#include "kernels/cuda/data_gradient_plan.h"
#include "kernels/cuda/queue.h"
#include "kernels/dtype.h"

namespace opscope::cuda {

/// One pass of an exact integer convolution. s8 gives s32 sums, and has only the forward pass; s16
/// gives s16 mantissas. Filters and their gradients are channels-last, KTRSC.
struct IntConv {
  ConvShape shape;
  ConvPass pass = ConvPass::forward;
  Dtype dtype = Dtype::s16;
  int shift = 0;
  bool channels_last = true;  ///< Of the activations.
  /// Into how many parts the weight gradient cuts its sums, for blocks to work on side by side.
  std::int64_t splits = 1;
  /// For a data gradient that is not upscaled. Without it, the zeros of a stride are multiplied
  /// too.
  std::optional<DataGradientPlan> gradient_plan;

  std::int64_t workspace_bytes() const;
};

/// Enough splits to fill the device, as far as the workspace limit allows.
std::int64_t useful_splits(const Queue& queue, const IntConv& conv, std::int64_t workspace_limit);

void convolve(const Queue& queue, const IntConv& conv, const void* first, const void* second,
              void* result, void* workspace);

}  // namespace opscope::cuda
