#pragma once

#include <cstdint>

#include "kernels/cuda/common/queue.h"
#include "kernels/dtype.h"
#include "kernels/matches.h"
#include "kernels/reference/projection.h"

// The check's work on the device, so that only its findings need to leave it.
namespace opscope::cuda {

/// A tensor in device memory, for the kernels that take every type.
struct Elements {
  const void* data = nullptr;
  Dtype dtype = Dtype::f32;
};

// Searches, in search.cu.

/// How many results a search of `count` elements leaves, one for each block, for the host to join.
std::int64_t search_parts(const Queue& queue, std::int64_t count);

void find_pattern(const Queue& queue, const Elements& tensor, std::int64_t count,
                  const BitPattern& pattern, Matches* parts);
/// `other` has the same type and size.
void find_differences(const Queue& queue, const Elements& tensor, std::int64_t count,
                      const void* other, Matches* parts);
/// A NaN takes no part.
void find_largest_magnitude(const Queue& queue, const Elements& tensor, std::int64_t count,
                            double* parts);

/// Copies `length` elements from each of the `runs` starts, one run after another.
void gather_runs(const Queue& queue, const Elements& tensor, const std::int64_t* starts,
                 std::int64_t runs, std::int64_t length, void* target);

// Sums, in reference_sums.cu: the definitions in kernels/reference, in double precision and in
// exact integers.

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
