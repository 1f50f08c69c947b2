#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/cuda/common/queue.h"

// Every grid and every block has one dimension.
namespace opscope::cuda {

inline constexpr int warp_size = 32;
inline constexpr int block_size = 256;

struct Grid {
  std::int64_t blocks = 1;  ///< Too many are an error of the launch.
  int threads = block_size;
  int shared_bytes = 0;  ///< For `ptx::shared_memory`.
};

template <class... Parameters>
void launch_grid(const Queue& queue, const Grid& grid, void (*kernel)(Parameters...),
                 const std::type_identity_t<Parameters>&... arguments) {
  if (grid.shared_bytes > 0) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, grid.shared_bytes);
  }
  cudaLaunchConfig_t config{};
  config.gridDim.x = static_cast<unsigned>(
      std::min<std::int64_t>(grid.blocks, std::numeric_limits<unsigned>::max()));
  config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
  config.blockDim.x = grid.threads;
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = queue.stream;
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

/// Enough to fill the device several times over, which evens out the blocks' finishing times.
constexpr std::int64_t max_blocks(const Queue& queue) {
  return std::int64_t{32} * queue.multiprocessors;
}

/// For a kernel whose blocks loop over their items, so that it may get fewer than `blocks`.
template <class... Parameters>
void launch(const Queue& queue, std::int64_t blocks, void (*kernel)(Parameters...),
            const std::type_identity_t<Parameters>&... arguments) {
  launch_grid(queue, {std::clamp<std::int64_t>(blocks, 1, max_blocks(queue))}, kernel,
              arguments...);
}

/// For `__launch_bounds__`. What stands in for the instructions that sm_75 lacks needs more
/// registers.
constexpr int resident_blocks([[maybe_unused]] int wanted) {
#if __CUDA_ARCH__ >= 800
  return wanted;
#else
  return 1;
#endif
}

}  // namespace opscope::cuda
