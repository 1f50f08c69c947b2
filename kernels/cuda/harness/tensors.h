#pragma once

#include <cstdint>

#include "kernels/cuda/common/queue.h"
#include "kernels/distribution.h"
#include "kernels/dtype.h"
#include "kernels/transposition.h"

// Filling and reordering whole tensors on the device.
namespace opscope::cuda {

inline constexpr std::int64_t fill_workspace_bytes = 4096 + sizeof(float);

/// As `cpu::fill`, whose values it repeats up to the last bits of a normal or of a 16-bit float.
/// The workspace's first float becomes what a value of 1 stands for.
void fill(const Queue& queue, const Distribution& distribution, std::uint64_t seed, Dtype dtype,
          void* data, std::int64_t count, void* workspace);

/// For elements of 1, 2 or 4 bytes.
void transpose(const Queue& queue, const Transposition& shape, std::int64_t element_size,
               const void* source, void* target);

}  // namespace opscope::cuda
