#include "engine/backends/cuda/cuda_device.h"

#include <nvtx3/nvToolsExt.h>

#include "engine/backends/cuda/cublas_kernel.h"
#include "engine/backends/cuda/cudnn_conv.h"
#include "engine/backends/cuda/cudnn_kernel.h"
#include "engine/backends/cuda/cudnn_pool.h"
#include "engine/backends/cuda/gpu_device.h"
#include "engine/backends/cuda/own_plans.h"
#include "engine/problem/operator.h"

namespace opscope {
namespace {

struct NvtxRange {
  explicit NvtxRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() { nvtxRangePop(); }
};

class CudaDevice final : public GpuDevice {
 public:
  CudaDevice(const std::shared_ptr<LibraryGpu>& gpu, DeviceInfo info, DeviceOptions options)
      : GpuDevice(gpu, std::move(info), std::move(options)), libraries_(*gpu) {}

  void mark(const std::string& name, const std::function<void()>& work) override {
    const NvtxRange range(name);
    work();
  }

 private:
  std::unique_ptr<Kernel> plan_covered(const Problem& problem, std::string_view impl,
                                       const DeviceOptions& options) override {
    if (impl == "cuda") {
      return GpuDevice::plan_covered(problem, impl, options);
    }
    if (impl == "cublas") {
      return make_cublas_kernel(libraries_, problem, options.workspace_limit);
    }
    return cudnn::make_kernel(libraries_, problem,
                              problem.op->family() == "pooling"
                                  ? cudnn::pool_recipe(problem)
                                  : cudnn::conv_recipe(problem, impl == "cudnn"),
                              options.workspace_limit);
  }

  LibraryGpu& libraries_;
};

}  // namespace

std::vector<ImplementationInfo> cuda_implementations() {
  const std::vector<Dtype> dtypes{Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16, Dtype::s8};
  Coverage cudnn =
      covering({"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}, dtypes);
  cudnn.merge(covering({"max_pool", "avg_pool"}, {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::s8}));
  return {{.name = "cudnn", .coverage = cudnn, .requantizes = true},
          {"cudnn-unfused", covering({"conv_bias_relu"}, dtypes)},
          {"cublas", covering({"matmul", "matmul_bwd_data", "matmul_bwd_weights"}, dtypes)},
          {"cuda", own_cuda_coverage()}};
}

std::unique_ptr<Device> make_cuda_device(std::unique_ptr<LibraryGpu> gpu, DeviceInfo info,
                                         const DeviceOptions& options) {
  return std::make_unique<CudaDevice>(std::move(gpu), std::move(info), options);
}

}  // namespace opscope
