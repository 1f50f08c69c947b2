#pragma once

// Looking through a tensor on the device, so that only the findings need to leave it.

#include <cstdint>

#include "kernels/cuda/common/queue.h"
#include "kernels/cuda/harness/elements.h"
#include "kernels/matches.h"

namespace opscope::cuda {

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

}  // namespace opscope::cuda
