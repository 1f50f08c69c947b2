#include "engine/backends/cuda/gpu/gpu_device.h"

#include <fmt/format.h>

#include "engine/backends/cuda/gpu/gpu_tensor.h"
#include "engine/backends/cuda/gpu/kernel_plans.h"
#include "engine/backends/cuda/gpu/launch_timer.h"
#include "engine/base/names.h"
#include "engine/ops/table.h"
#include "engine/ops/weight_types.h"
#include "kernels/cuda/harness/tensors.h"

namespace opscope {

Problem in_this_module(Problem problem) {
  problem.op = &find_operator(problem.op->name);
  if (const WeightType*& weights = problem.types.weights; weights != nullptr) {
    weights = find_weight_type(weights->name);
  }
  return problem;
}

GpuDevice::GpuDevice(std::shared_ptr<Gpu> gpu, DeviceInfo info, DeviceOptions options)
    : gpu_(std::move(gpu)),
      info_(std::move(info)),
      options_(std::move(options)),
      host_threads_(std::make_shared<OmpThreads>(options_.threads)) {}

std::unique_ptr<Kernel> GpuDevice::plan_algorithm(const Problem& problem, std::string_view impl,
                                                  const std::string& algorithm) {
  const ImplementationInfo& chosen = info_.implementation(impl);
  chosen.require(problem);
  if (!contains(info_.dtypes, problem.types.input)) {
    throw Unsupported(fmt::format("the {} has no {}", info_.name, name_of(problem.types.input)));
  }
  DeviceOptions requested = options_;
  requested.algorithm = algorithm;
  return plan_covered(in_this_module(problem), chosen.name, requested);
}

std::unique_ptr<Kernel> GpuDevice::plan_covered(const Problem& problem, std::string_view /*impl*/,
                                                const DeviceOptions& requested) {
  return make_gpu_kernel(*gpu_, problem, recipe_for_our_kernels(gpu_->queue(), problem, requested));
}

std::vector<std::string> GpuDevice::algorithms_of_covered(const Problem& problem,
                                                          std::string_view /*impl*/) {
  const cuda::Candidates own = recipe_for_our_kernels(gpu_->queue(), problem, options_).candidates;
  std::vector<std::string> names = names_of(own.tuned, &cuda::Candidate::name);
  if (own.plain) {
    names.push_back(own.plain->name);
  }
  return names;
}

std::vector<std::string> GpuDevice::algorithms(const Problem& problem, std::string_view impl) {
  try {
    info_.implementation(impl).require(problem);
    return algorithms_of_covered(in_this_module(problem), impl);
  } catch (const Unsupported&) {
    return {};  // Planning it will give the reason.
  }
}

Ceilings GpuDevice::measure_ceilings(const std::vector<Dtype>& /*dtypes*/, const Footprint& room) {
  constexpr int copies = 20;
  const auto copy_gbps = [&](std::int64_t bytes) {
    const GpuMemory from = gpu_->allocate(bytes);
    const GpuMemory to = gpu_->allocate(bytes);
    LaunchTimer timer(*gpu_);
    const auto copy = [&] { gpu_->copy(to.get(), from.get(), bytes); };
    timer.time_us(copies, copy);
    return 2.0 * copies * static_cast<double>(bytes) / timer.time_us(copies, copy) / 1e3;
  };
  warm_up(device_warm_up_s);
  const std::int64_t cache = gpu_->cache_bytes();
  const std::int64_t past_cache = 8 * cache;
  if (2 * past_cache > room.device) {
    return {};
  }
  try {
    const double main = copy_gbps(past_cache);
    return {
        .levels = {{"L2", cache, std::max(copy_gbps(cache / 4), main)}, {"main memory", 0, main}}};
  } catch (const OutOfMemory&) {
    return {};
  }
}

double GpuDevice::evict_caches() {
  return gpu_->time([&] { gpu_->evict_cache(); }, false).us;
}

Tensor GpuDevice::draw(const Distribution& distribution, std::uint64_t seed,
                       const TensorSpec& spec) {
  GpuMemory data = gpu_->allocate(spec.bytes());
  const GpuMemory workspace = gpu_->allocate(cuda::fill_workspace_bytes);
  gpu_->run([&] {
    cuda::fill(gpu_->queue(), distribution, seed, spec.dtype, data.get(), spec.size(),
               workspace.get());
  });
  float step = 1;
  gpu_->download(&step, workspace.get(), sizeof(step));
  Tensor tensor = tensor_on_gpu(*gpu_, spec, std::move(data));
  tensor.set_step(step);
  return tensor;
}

/// Draws normals, which takes both arithmetic and memory, with many launches to each wait.
void GpuDevice::warm_up(double seconds) {
  constexpr int launches = 16;
  const std::int64_t count = gpu_->cache_bytes() / 2;
  try {
    const GpuMemory data = gpu_->allocate(count * size_of(Dtype::f32));
    const GpuMemory workspace = gpu_->allocate(cuda::fill_workspace_bytes);
    const auto enqueue = [&] {
      for (int i = 0; i < launches; ++i) {
        cuda::fill(gpu_->queue(), {Distribution::Kind::normal}, i, Dtype::f32, data.get(), count,
                   workspace.get());
      }
    };
    for (double busy_us = 0; busy_us < 1e6 * seconds;) {
      busy_us += std::max(gpu_->time(enqueue, false).us, 1.0);
    }
  } catch (const std::runtime_error&) {
    return;  // If the GPU is full or broken, the first case says so.
  }
}

}  // namespace opscope
