#pragma once

#include "kernels/conv_shape.h"
#include "kernels/cuda/common/candidate.h"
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
};

/// On the tensor cores, with each tile and a few splits. There is none for an upscaled shape, for
/// one that is too large for 32-bit indices or sums, or past the workspace limit.
std::vector<Candidate> mma_convolutions(const Queue& queue, const IntConv& conv,
                                        std::int64_t workspace_limit);

/// For any shape.
Candidate plain_convolution(const Queue& queue, const IntConv& conv, std::int64_t workspace_limit);

}  // namespace opscope::cuda
