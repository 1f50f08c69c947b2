#include "engine/backends/cuda/module.h"

#include <fmt/format.h>

#include "engine/backends/cuda/cuda_device.h"
#include "engine/backends/cuda/cuda_gpu.h"
#include "engine/backends/cuda/cudnn/cudnn_recipe.h"
#include "engine/backends/cuda/gpu/gpu_arena.h"
#include "engine/backends/cuda/gpu/gpu_device.h"
#include "engine/backends/cuda/gpu/nvml.h"
#include "engine/base/errors.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

constexpr std::string_view id_prefix = "cuda:";

/// CUDA writes 13.1 as 13010.
std::string cuda_version(int number) {
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

DeviceInfo describe_gpu(int index, int driver) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, index), "describe the device");
  DeviceInfo info{.id = fmt::format("{}{}", id_prefix, index),
                  .name = properties.name,
                  .implementations = cuda_implementations(),
                  .dtypes = {Dtype::f32, Dtype::f16, Dtype::s8, Dtype::u8, Dtype::s16, Dtype::s32},
                  .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem)};
  if (properties.major >= 8) {
    info.dtypes = {Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16,
                   Dtype::s8,  Dtype::u8,   Dtype::s16, Dtype::s32};
  }
  if (10 * properties.major + properties.minor >= 89) {
    info.dtypes.push_back(Dtype::f8);
  }
  const int clock_khz = device_attribute(cudaDevAttrClockRate, index);
  info.nominal_flops = 128e3 * clock_khz * properties.multiProcessorCount;
  info.record = {{"gpu", info.name},
                 {"compute_capability", fmt::format("{}.{}", properties.major, properties.minor)},
                 {"multiprocessors", std::to_string(properties.multiProcessorCount)},
                 {"max_clock_mhz", std::to_string(clock_khz / 1000)},
                 {"max_memory_clock_mhz",
                  std::to_string(device_attribute(cudaDevAttrMemoryClockRate, index) / 1000)},
                 {"cuda_driver", cuda_version(driver)},
                 {"cuda_runtime", cuda_version(CUDART_VERSION)}};
  const Nvml nvml(pci_bus_id(index));
  if (const std::string version = nvml.driver_version(); !version.empty()) {
    info.record["driver"] = version;
  }
  info.is_partition = nvml.is_partitioned();
  return info;
}

std::vector<DeviceInfo> list_gpus() {
  int driver = 0;
  check_cuda(cudaDriverGetVersion(&driver), "ask the driver for its version");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  check_cuda(status == cudaSuccess && count == 0 ? cudaErrorNoDevice : status, "find a GPU");
  std::vector<DeviceInfo> gpus;
  gpus.reserve(count);
  for (int index = 0; index < count; ++index) {
    gpus.push_back(describe_gpu(index, driver));
  }
  return gpus;
}

int index_of(const DeviceInfo& info) {
  return std::stoi(info.id.substr(id_prefix.size()));
}

std::unique_ptr<Device> open_gpu(const DeviceInfo& info, const DeviceOptions& options) {
  return make_cuda_device(open_cuda_gpu(index_of(info)), info, options);
}

std::unique_ptr<Arena> open_arena(const DeviceInfo& info) {
  return make_gpu_arena(open_plain_gpu(index_of(info)), index_of(info));
}

cudnn::Target described_target([[maybe_unused]] std::string_view properties) {
#if CUDNN_VERSION >= 90800
  return {.properties = cudnn::Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
                            .set_array(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                       std::ssize(properties), properties.data())
                            .finalize("device's properties")};
#else
  throw Unsupported("planning without a device needs a build with cuDNN 9.8 or later");
#endif
}

std::vector<std::string> plan_for_described_gpu(const Problem& given, std::string_view properties) {
  const Problem problem = in_this_module(given);
  const cudnn::Recipe recipe = problem.op->family == "pooling" ? cudnn::pool_recipe(problem)
                                                               : cudnn::conv_recipe(problem, true);
  std::vector<std::string> engines;
  for (const cudnn::Plan& plan :
       cudnn::make_plans(recipe.alternatives.front(), described_target(properties),
                         {.workspace_bytes = DeviceOptions().workspace_limit,
                          .true_f32 = problem.types.input == Dtype::f32})) {
    engines.push_back(plan.config.name);
  }
  return engines;
}

}  // namespace

const CudaModule* opscope_cuda_module() {
  static constexpr CudaModule module{list_gpus, open_gpu, plan_for_described_gpu, open_arena};
  return &module;
}

}  // namespace opscope
