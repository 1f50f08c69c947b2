#include "engine/backends/cuda/gpu_device.h"

#include <fmt/format.h>

#include "engine/backends/cuda/own_plans.h"
#include "engine/base/names.h"
#include "kernels/cuda/fill.h"

namespace opscope {

std::unique_ptr<Kernel> GpuDevice::plan(const Problem& problem, std::string_view impl) {
  const ImplementationInfo& chosen =
      find_named(info_.implementations, impl, "implementation", &ImplementationInfo::name);
  chosen.require(problem);
  if (!contains(info_.dtypes, problem.dtype)) {
    throw Unsupported(fmt::format("the {} has no {}", info_.name, name_of(problem.dtype)));
  }
  return plan_covered(problem, chosen.name, options_);
}

std::unique_ptr<Kernel> GpuDevice::plan_covered(const Problem& problem, std::string_view /*impl*/,
                                                const DeviceOptions& options) {
  return plan_own_cuda(*gpu_, problem, options);
}

double GpuDevice::evict_caches() {
  return gpu_->time([&] { gpu_->evict_cache(); }, false).us;
}

void GpuDevice::draw(const Distribution& distribution, std::uint64_t seed, Tensor& tensor) {
  const TensorSpec& spec = tensor.spec();
  const GpuMemory data = gpu_->allocate(spec.bytes());
  const GpuMemory workspace = gpu_->allocate(cuda::fill_workspace_bytes);
  const auto enqueue = [&] {
    cuda::fill(gpu_->queue(), distribution, seed, spec.dtype, data.get(), spec.size(),
               workspace.get());
  };
  gpu_->time(enqueue, false);
  float step = 1;
  gpu_->download(&step, workspace.get(), sizeof(step));
  gpu_->download(tensor.data(), data.get(), spec.bytes());
  tensor.set_step(step);
}

}  // namespace opscope
