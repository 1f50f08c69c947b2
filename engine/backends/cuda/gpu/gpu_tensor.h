#pragma once

// Tensors in a GPU's memory, and their way into and out of a kernel's own buffers.

#include "engine/backends/channel_order.h"
#include "engine/backends/cuda/gpu/gpu.h"

namespace opscope {

/// A tensor whose elements are `memory`, in the canonical order. `gpu` must outlive it.
Tensor tensor_on_gpu(Gpu& gpu, const TensorSpec& spec, GpuMemory memory);

/// Copies a tensor from the host or from this GPU to `target`, and transposes it on the way.
void store_tensor(Gpu& gpu, void* target, const Tensor& source, const Transposition& order);

/// A copy in the canonical order of a buffer that is in `order`. It stays on the GPU if there is
/// room.
Tensor fetch_tensor(Gpu& gpu, const TensorSpec& spec, const void* source,
                    const Transposition& order);

}  // namespace opscope
