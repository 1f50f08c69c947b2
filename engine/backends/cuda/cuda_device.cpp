#include "engine/backends/cuda/cuda_device.h"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include "engine/backends/cuda/cublas_kernel.h"
#include "engine/backends/cuda/cudnn_conv.h"
#include "engine/backends/cuda/cudnn_kernel.h"
#include "engine/backends/cuda/cudnn_pool.h"
#include "engine/backends/cuda/gpu_device.h"
#include "engine/backends/cuda/own_plans.h"
#include "engine/backends/cuda/sustained_rate.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"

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
  CudaDevice(const std::shared_ptr<LibraryGpu>& gpu, DeviceInfo described, DeviceOptions chosen)
      : GpuDevice(gpu, std::move(described), std::move(chosen)), libraries_(*gpu) {}

  void mark(const std::string& name, const std::function<void()>& work) override {
    const NvtxRange range(name);
    work();
  }

  std::vector<std::string> algorithms(const Problem& problem, std::string_view impl) override {
    try {
      info().implementation(impl).require(problem);
      if (impl == "cublas") {
        return cublas_algorithms(libraries_, problem, options());
      }
      if (takes_frontend(problem, impl)) {
        return cudnn::frontend_offers(problem, libraries_.target());
      }
      return impl == "cuda" ? GpuDevice::algorithms(problem, impl)
                            : engine_names(recipe_for(problem, impl), problem.dtype);
    } catch (const Unsupported&) {
      return {};  // Planning it will give the reason.
    }
  }

  /// A compute ceiling is the rate of a large matmul; for s16, of our own kernel at its best.
  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes, const Footprint& room) override {
    Ceilings ceilings = GpuDevice::measure_ceilings(dtypes, room);
    for (const Dtype dtype : dtypes) {
      const std::string ideal =
          dtype == Dtype::s16
              ? "conv_fwd:n=64,c=1024,h=32,w=32,k=512,r=1,s=1,dtype=s16,layout=nhwc,impl=cuda"
              : fmt::format("{}:m=4096,n=4096,k=4096,dtype={},layout=native,impl=cublas",
                            dtype == Dtype::f8 ? "linear" : "matmul", name_of(dtype));
      if (const double gflops = sustained_gflops(*this, ideal); gflops > 0) {
        ceilings.gflops[std::string(name_of(dtype))] = gflops;
      }
    }
    return ceilings;
  }

 private:
  static bool takes_frontend(const Problem& problem, std::string_view impl) {
    return impl == "cudnn" && cudnn::frontend_coverage().contains(problem.op->name());
  }

  static cudnn::Recipe recipe_for(const Problem& problem, std::string_view impl) {
    return problem.op->family() == "pooling" ? cudnn::pool_recipe(problem)
                                             : cudnn::conv_recipe(problem, impl == "cudnn");
  }

  std::vector<std::string> engine_names(const cudnn::Recipe& recipe, Dtype dtype) const {
    const cudnn::Target target = libraries_.target();
    if (recipe.second_choice &&
        cudnn::engine_configs(recipe.alternatives.front(), target).empty()) {
      return engine_names(*recipe.second_choice, dtype);
    }
    std::vector<std::string> names;
    for (const cudnn::Graph& graph : recipe.alternatives) {
      for (const std::string& name :
           cudnn::engine_names(graph, target, {.true_f32 = dtype == Dtype::f32})) {
        add_once(names, name);
      }
    }
    return names;
  }

  std::unique_ptr<Kernel> plan_covered(const Problem& problem, std::string_view impl,
                                       const DeviceOptions& wishes) override {
    if (impl == "cuda") {
      return GpuDevice::plan_covered(problem, impl, wishes);
    }
    if (takes_frontend(problem, impl)) {
      return make_gpu_kernel(libraries_, problem,
                             {{libraries_.plan_with_frontend(problem, wishes)}});
    }
    return impl == "cublas"
               ? make_cublas_kernel(libraries_, problem, wishes)
               : cudnn::make_kernel(libraries_, problem, recipe_for(problem, impl), wishes);
  }

  LibraryGpu& libraries_;
};

}  // namespace

std::vector<ImplementationInfo> cuda_implementations() {
  const std::vector<Dtype> dtypes{Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16, Dtype::s8};
  Coverage cudnn =
      covering({"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}, dtypes);
  cudnn.merge(covering({"max_pool", "avg_pool"}, {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::s8}));
  cudnn.merge(cudnn::frontend_coverage());
  Coverage cublas = covering({"matmul", "matmul_bwd_data", "matmul_bwd_weights"}, dtypes);
  cublas["linear"] = {};
  // In place of a library's version, each names the fact of the machine's record that holds it.
  return {{.name = "cudnn", .coverage = cudnn, .requantizes = true, .version = "cudnn"},
          {.name = "cudnn-unfused",
           .coverage = covering({"conv_bias_relu"}, dtypes),
           .version = "cudnn"},
          {.name = "cublas", .coverage = cublas, .version = "cublaslt", .refuses_blocks = true},
          {"cuda", own_cuda_coverage()}};
}

std::unique_ptr<Device> make_cuda_device(std::unique_ptr<LibraryGpu> gpu, DeviceInfo info,
                                         const DeviceOptions& options) {
  return std::make_unique<CudaDevice>(std::move(gpu), std::move(info), options);
}

}  // namespace opscope
