#pragma once

#include "engine/backends/cuda/gpu.h"
#include "engine/backends/device.h"

namespace opscope {

/// A GPU as a device, with our own kernels alone. cuda_device.h adds NVIDIA's libraries.
class GpuDevice : public Device {
 public:
  GpuDevice(std::shared_ptr<Gpu> gpu, DeviceInfo info, DeviceOptions options)
      : gpu_(std::move(gpu)), info_(std::move(info)), options_(std::move(options)) {}

  const DeviceInfo& info() const override { return info_; }
  int threads() const override { return 0; }
  std::int64_t free_memory() const override { return gpu_->free_memory(); }
  std::optional<double> pace_probe_us() override { return std::nullopt; }
  std::optional<Clocks> clocks() override { return gpu_->clocks(); }
  std::string fault() override { return gpu_->fault(); }
  double evict_caches() override;
  /// On the GPU. The tensor then comes to the host, for the check.
  void draw(const Distribution& distribution, std::uint64_t seed, Tensor& tensor) override;
  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return plan_algorithm(problem, impl, "");
  }
  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) override;
  /// Of memory only.
  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes, const Footprint& room) override;

 protected:
  const DeviceOptions& options() const { return options_; }
  /// For a problem that the implementation covers.
  virtual std::unique_ptr<Kernel> plan_covered(const Problem& problem, std::string_view impl,
                                               const DeviceOptions& wishes);

 private:
  std::shared_ptr<Gpu> gpu_;
  DeviceInfo info_;
  DeviceOptions options_;
};

}  // namespace opscope
