#pragma once

#include <cstdint>

#include "kernels/cuda/common/queue.h"
#include "kernels/transposition.h"

namespace opscope::cuda {

/// For elements of 1, 2 or 4 bytes.
void transpose(const Queue& queue, const Transposition& shape, std::int64_t element_size,
               const void* source, void* target);

}  // namespace opscope::cuda
