#pragma once

#include "engine/backends/cuda/own_kernel.h"
#include "kernels/transposition.h"

namespace opscope {

/// One of a library's algorithms, ready for one problem.
struct LibraryPlan {
  std::string name;
  std::int64_t workspace_bytes = 0;
  std::function<void(const GpuBuffers& buffers)> launch;
};

/// A kernel whose candidates are the plans, of which there is at least one. The first inputs are
/// loaded in their `orders`. `gpu` must outlive it.
std::unique_ptr<Kernel> make_library_kernel(Gpu& gpu, const Problem& problem,
                                            std::vector<LibraryPlan> plans,
                                            std::vector<Transposition> orders = {},
                                            std::vector<std::string> warnings = {});

}  // namespace opscope
