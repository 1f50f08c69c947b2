#pragma once

// Tensors in a GPU's memory, and their way into and out of a kernel's own buffers.

#include "engine/backends/cuda/gpu.h"
#include "kernels/transposition.h"

namespace opscope {

/// A tensor whose elements are `memory`, in the canonical order. `gpu` must outlive it.
Tensor tensor_on_gpu(Gpu& gpu, const TensorSpec& spec, GpuMemory memory);

/// Copies a tensor from the host or from this GPU to `target`, and transposes it on the way.
void store_tensor(Gpu& gpu, void* target, const Tensor& source, const Transposition& order);
/// The same. With `channels_last`, the copy is in that order.
void upload_tensor(Gpu& gpu, void* target, const Tensor& source, bool channels_last);

/// A copy of a kernel's buffer in the canonical order. It stays on the GPU if there is room.
Tensor download_tensor(Gpu& gpu, const TensorSpec& spec, const void* source, bool channels_last);

}  // namespace opscope
