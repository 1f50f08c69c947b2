#pragma once

#include "engine/backends/cuda/gpu/gpu.h"
#include "engine/backends/device.h"
#include "engine/base/omp_threads.h"

namespace opscope {

/// The CUDA module has its own copies of the operators and weight types, and code tells those apart
/// by their addresses and classes. So each problem from the program must pass through this.
Problem in_this_module(Problem problem);

/// A GPU as a device, with our own kernels alone. cuda_device.h adds NVIDIA's libraries.
class GpuDevice : public Device {
 public:
  /// While it lives, the host's part of the work takes `options.threads` threads, if that is set.
  GpuDevice(std::shared_ptr<Gpu> gpu, DeviceInfo info, DeviceOptions options);

  const DeviceInfo& info() const override { return info_; }
  int threads() const override { return 0; }
  std::int64_t free_memory() const override { return gpu_->free_memory(); }
  std::optional<double> pace_probe_us() override { return std::nullopt; }
  std::optional<Clocks> clocks() override { return gpu_->clocks(); }
  std::optional<double> others_share() override { return gpu_->others_share(); }
  std::optional<EnergyReading> energy() override { return gpu_->energy(); }
  std::string fault() override { return gpu_->fault(); }
  double evict_caches() override;
  Tensor draw(const Distribution& distribution, std::uint64_t seed,
              const TensorSpec& spec) override;
  void warm_up(double seconds) override;
  void expect_profiler() override { gpu_->forbid_holds(); }
  void mark(const std::string& name, const std::function<void()>& work) override {
    gpu_->mark(name, work);
  }
  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return plan_algorithm(problem, impl, "");
  }
  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) final;
  std::vector<std::string> algorithms(const Problem& problem, std::string_view impl) final;
  /// Of memory only.
  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes, const Footprint& room) override;

 protected:
  const DeviceOptions& options() const { return options_; }
  // These two are for a problem that the implementation covers, and that is in this module.
  virtual std::vector<std::string> algorithms_of_covered(const Problem& problem,
                                                         std::string_view impl);
  virtual std::unique_ptr<Kernel> plan_covered(const Problem& problem, std::string_view impl,
                                               const DeviceOptions& requested);

 private:
  std::shared_ptr<Gpu> gpu_;
  DeviceInfo info_;
  DeviceOptions options_;
  std::shared_ptr<OmpThreads> host_threads_;
};

}  // namespace opscope
