#pragma once

#include <cstdint>

#include "kernels/cuda/queue.h"
#include "kernels/rowwise_format.h"

namespace opscope::cuda {

/// Gives the same bytes as the CPU does, for a seed too.
void rowwise_encode(const Queue& queue, const RowwiseShape& shape, const float* values,
                    RoundingSeed seed, std::uint8_t* coded);

/// It trusts the bit widths and tails in the headers to be those of `shape`.
void rowwise_decode(const Queue& queue, const RowwiseShape& shape, const std::uint8_t* coded,
                    float* values);

}  // namespace opscope::cuda
