#pragma once

#include "engine/backends/cuda/library_gpu.h"
#include "engine/backends/device.h"
#include "engine/model/problem.h"

namespace opscope {

/// For `linear` and the matmul family. Its candidates are cuBLASLt's. `gpu` must outlive it.
/// Throws Unsupported.
std::unique_ptr<Kernel> make_cublas_kernel(LibraryGpu& gpu, const Problem& problem,
                                           const DeviceOptions& options);

std::vector<std::string> cublas_algorithms(LibraryGpu& gpu, const Problem& problem,
                                           const DeviceOptions& options);

}  // namespace opscope
