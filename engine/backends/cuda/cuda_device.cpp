#include "engine/backends/cuda/cuda_device.h"

#include <fmt/format.h>

#include "engine/backends/cuda/cudnn_kernel.h"
#include "engine/base/names.h"

namespace opscope {
namespace {

struct Implementation : ImplementationInfo {
  std::unique_ptr<Kernel> (*plan)(Gpu&, const Problem&, const DeviceOptions&);
};

template <bool Fuse>
std::unique_ptr<Kernel> plan_cudnn_conv(Gpu& gpu, const Problem& problem,
                                        const DeviceOptions& options) {
  return cudnn::make_kernel(gpu, problem, cudnn::conv_recipe(problem, Fuse),
                            options.workspace_limit);
}

const std::vector<Implementation>& implementations() {
  static const std::vector<Dtype> dtypes{Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16,
                                         Dtype::s8};
  static const std::vector<Implementation> table{
      {{"cudnn",
        covering({"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}, dtypes)},
       plan_cudnn_conv<true>},
      {{"cudnn-unfused", covering({"conv_bias_relu"}, dtypes)}, plan_cudnn_conv<false>},
  };
  return table;
}

class CudaDevice final : public Device {
 public:
  CudaDevice(std::unique_ptr<Gpu> gpu, DeviceInfo info, DeviceOptions options)
      : gpu_(std::move(gpu)), info_(std::move(info)), options_(std::move(options)) {}

  const DeviceInfo& info() const override { return info_; }
  int threads() const override { return 0; }
  std::int64_t free_memory() const override { return gpu_->free_memory(); }
  std::optional<double> pace_probe_us() override { return std::nullopt; }

  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    const Implementation& chosen =
        find_named(implementations(), impl, "implementation", &Implementation::name);
    chosen.require(problem);
    if (!contains(info_.dtypes, problem.dtype)) {
      throw Unsupported(fmt::format("the {} has no {}", info_.name, name_of(problem.dtype)));
    }
    return chosen.plan(*gpu_, problem, options_);
  }

 private:
  std::unique_ptr<Gpu> gpu_;
  DeviceInfo info_;
  DeviceOptions options_;
};

}  // namespace

std::vector<ImplementationInfo> cuda_implementations() {
  return {implementations().begin(), implementations().end()};
}

std::unique_ptr<Device> make_cuda_device(std::unique_ptr<Gpu> gpu, DeviceInfo info,
                                         const DeviceOptions& options) {
  return std::make_unique<CudaDevice>(std::move(gpu), std::move(info), options);
}

}  // namespace opscope
