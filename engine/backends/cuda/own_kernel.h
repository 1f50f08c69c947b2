#pragma once

#include <memory>

#include "engine/backends/cuda/gpu.h"
#include "engine/backends/kernel.h"
#include "engine/model/problem.h"

namespace opscope {

struct GpuBuffers {
  std::vector<void*> inputs;
  void* output = nullptr;
  void* workspace = nullptr;
};

/// How to run one of our own CUDA kernels on a problem.
struct GpuPlan {
  using Launch = std::function<void()>;

  std::string algorithm;
  /// Makes the launch for loaded inputs. Scalars among them become kernel arguments.
  std::function<Launch(const Tensors& inputs, const GpuBuffers& buffers)> bind;
  std::int64_t workspace_bytes = 0;
  bool channels_last = false;  ///< Of the activations. Filters always are.
  /// The launch updates this input in place, as the output. It is put back before each sample.
  std::optional<std::size_t> updated_input;
};

/// `gpu` must outlive it.
std::unique_ptr<Kernel> make_own_kernel(Gpu& gpu, const Problem& problem, GpuPlan plan);

}  // namespace opscope
