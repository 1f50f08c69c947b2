#include "engine/backends/cuda/cuda_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/backends/cuda/cublas_kernel.h"
#include "engine/backends/cuda/cudnn/cudnn_kernel.h"
#include "engine/backends/cuda/cudnn/cudnn_recipe.h"
#include "engine/backends/cuda/gpu/gpu_device.h"
#include "engine/backends/cuda/gpu/kernel_plans.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

std::vector<std::string> engine_names(const cudnn::Recipe& recipe, Dtype dtype,
                                      const cudnn::Target& target) {
  if (recipe.second_choice && cudnn::engine_configs(recipe.alternatives.front(), target).empty()) {
    return engine_names(*recipe.second_choice, dtype, target);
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

/// How a library computes some ops for one of the implementations.
struct Route {
  std::string impl;
  Coverage coverage;
  std::function<std::vector<std::string>(LibraryGpu&, const Problem&, const DeviceOptions&)>
      algorithms;
  std::function<std::unique_ptr<Kernel>(LibraryGpu&, const Problem&, const DeviceOptions&)> plan;
};

Route by_recipe(std::string impl, Coverage coverage,
                const std::function<cudnn::Recipe(const Problem&)>& recipe) {
  return {std::move(impl), std::move(coverage),
          [=](LibraryGpu& gpu, const Problem& problem, const DeviceOptions& /*options*/) {
            return engine_names(recipe(problem), problem.types.input, gpu.target());
          },
          [=](LibraryGpu& gpu, const Problem& problem, const DeviceOptions& options) {
            return cudnn::make_kernel(gpu, problem, recipe(problem), options);
          }};
}

std::vector<Route> library_routes() {
  const std::vector<Dtype> dtypes{Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16, Dtype::s8};
  Coverage products = covering({"matmul", "matmul_bwd_data", "matmul_bwd_weights"}, dtypes);
  products.merge(
      covering({"linear", "grouped_linear", "linear_bwd_data", "linear_bwd_weights"}, {}));
  return {by_recipe(
              "cudnn",
              covering({"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}, dtypes),
              [](const Problem& problem) { return cudnn::conv_recipe(problem, true); }),
          by_recipe(
              "cudnn",
              covering({"max_pool", "avg_pool"}, {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::s8}),
              cudnn::pool_recipe),
          {"cudnn", cudnn::frontend_coverage(),
           [](LibraryGpu& gpu, const Problem& problem, const DeviceOptions& /*options*/) {
             return cudnn::frontend_offers(problem, gpu.target());
           },
           [](LibraryGpu& gpu, const Problem& problem, const DeviceOptions& options) {
             return make_gpu_kernel(gpu, problem, {{gpu.plan_with_frontend(problem, options)}});
           }},
          by_recipe("cudnn-unfused", covering({"conv_bias_relu"}, dtypes),
                    [](const Problem& problem) { return cudnn::conv_recipe(problem, false); }),
          {"cublas", products, cublas_algorithms, make_cublas_kernel}};
}

/// Selects the fastest of the first candidates, and returns the µs of its launch.
double select_fastest(Kernel& kernel) {
  constexpr std::size_t most_candidates = 3;
  std::size_t fastest = 0;
  double least_us = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < std::min(kernel.candidates(), most_candidates); ++i) {
    kernel.select(i);
    kernel.time_launches(1);  // This one may also load code.
    if (const double us = kernel.time_launches(1); us < least_us) {
      least_us = us;
      fastest = i;
    }
  }
  kernel.select(fastest);
  return least_us;
}

/// The GFLOP/s of a case's best stretch in a tenth of a second of launches, on random data: a GPU
/// needs that long to settle its clock, and draws less power on zeros. 0 if it cannot run the case.
double sustained_gflops(Device& device, const std::string& key) {
  constexpr double stretch_us = 20e3;
  constexpr int stretches = 5;
  const Case ideal = parse_key(key);
  try {
    const std::unique_ptr<Kernel> kernel = device.plan(ideal.problem, ideal.impl);
    Tensors inputs;
    for (const TensorSpec& spec : ideal.problem.inputs()) {
      inputs.push_back(device.draw({}, inputs.size(), spec));
    }
    kernel->load(inputs);
    const double launches = std::ceil(stretch_us / std::max(select_fastest(*kernel), 1.0));
    double best = 0;
    for (int i = 0; i < stretches; ++i) {
      const double us = kernel->time_launches(static_cast<std::int64_t>(launches));
      best = std::max(best, launches * ideal.problem.flops() / us / 1e3);
    }
    return best;
  } catch (const std::exception&) {
    return 0;
  }
}

class CudaDevice final : public GpuDevice {
 public:
  CudaDevice(const std::shared_ptr<LibraryGpu>& gpu, DeviceInfo described, DeviceOptions chosen)
      : GpuDevice(gpu, std::move(described), std::move(chosen)), libraries_(*gpu) {}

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
  std::vector<std::string> algorithms_of_covered(const Problem& problem,
                                                 std::string_view impl) override {
    const Route* const route = route_for(problem, impl);
    return route ? route->algorithms(libraries_, problem, options())
                 : GpuDevice::algorithms_of_covered(problem, impl);
  }

  std::unique_ptr<Kernel> plan_covered(const Problem& problem, std::string_view impl,
                                       const DeviceOptions& requested) override {
    const Route* const route = route_for(problem, impl);
    return route ? route->plan(libraries_, problem, requested)
                 : GpuDevice::plan_covered(problem, impl, requested);
  }

  /// Null for our own kernels.
  const Route* route_for(const Problem& problem, std::string_view impl) const {
    const auto found = std::ranges::find_if(routes_, [&](const Route& route) {
      return route.impl == impl && route.coverage.contains(problem.op->name);
    });
    return found == routes_.end() ? nullptr : &*found;
  }

  LibraryGpu& libraries_;
  std::vector<Route> routes_ = library_routes();
};

}  // namespace

std::vector<ImplementationInfo> cuda_implementations() {
  // In place of a library's version, each names the fact of the machine's record that holds it.
  std::vector<ImplementationInfo> all{{.name = "cudnn", .requantizes = true, .version = "cudnn"},
                                      {.name = "cudnn-unfused", .version = "cudnn"},
                                      {.name = "cublas", .version = "cublaslt"},
                                      describe_our_kernels()};
  for (Route& route : library_routes()) {
    std::ranges::find(all, route.impl, &ImplementationInfo::name)->coverage.merge(route.coverage);
  }
  return all;
}

std::unique_ptr<Device> make_cuda_device(std::unique_ptr<LibraryGpu> gpu, DeviceInfo info,
                                         const DeviceOptions& options) {
  return std::make_unique<CudaDevice>(std::move(gpu), std::move(info), options);
}

}  // namespace opscope
