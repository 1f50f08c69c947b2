#pragma once

// The check's arithmetic on the device: the definitions in kernels/reference, in double precision
// and in exact integers.

#include <cstdint>

#include "kernels/cuda/common/queue.h"
#include "kernels/cuda/harness/elements.h"
#include "kernels/reference/projection.h"

namespace opscope::cuda {

/// The sums of products that make the `count` result elements at `indices`.
void sum_products(const Queue& queue, const ConvShape& shape, ConvPass pass, const Elements& first,
                  const Elements& second, const std::int64_t* indices, std::int64_t count,
                  reference::Tally* sums);

/// Writes `folding.folded_size()` sums.
void fold(const Queue& queue, const reference::Folding& folding, const Elements& tensor,
          reference::Tally* folded);

/// What the folded result should be, given the folded operands.
void convolve_folded(const Queue& queue, const reference::ProjectionPlan& plan,
                     const reference::Tally* first, const reference::Tally* second,
                     reference::Tally* result);

}  // namespace opscope::cuda
