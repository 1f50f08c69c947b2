#include "engine/backends/devices.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/cuda/module.h"
#include "engine/base/names.h"

namespace opscope {
namespace {

/// Loads the module, which then stays: neither CUDA nor cuDNN can be unloaded safely.
/// Throws Unsupported with the reason if it cannot be had.
const CudaModule& cuda_module() {
  const std::filesystem::path programs = std::filesystem::canonical("/proc/self/exe").parent_path();
  const std::filesystem::path path = programs.parent_path() / "lib/opscope/opscope_cuda.so";
  if (!std::filesystem::exists(path)) {
    throw Unsupported(
        "this build has no CUDA module; install the CUDA toolkit and cuDNN 9, then build again");
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = library ? dlsym(library, "opscope_cuda_module") : nullptr;
  if (!entry) {
    throw Unsupported(fmt::format("the CUDA module did not load: {}", dlerror()));
  }
  return *reinterpret_cast<decltype(&opscope_cuda_module)>(entry)();
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices{cpu_device_info()};
  try {
    std::ranges::move(cuda_module().list(), std::back_inserter(devices));
  } catch (const std::runtime_error& reason) {
    devices.push_back({.id = "cuda", .name = "NVIDIA GPU", .unavailable = reason.what()});
  }
  return devices;
}

const DeviceInfo& default_device(const std::vector<DeviceInfo>& devices) {
  const auto gpu = std::find_if(devices.begin() + 1, devices.end(),
                                [](const DeviceInfo& device) { return device.usable(); });
  return gpu == devices.end() ? devices.front() : *gpu;
}

DeviceInfo find_device(std::string_view id) {
  const std::string wanted = to_lower(id);
  if (wanted == "cpu") {
    return cpu_device_info();  // Without waking a GPU.
  }
  const std::vector<DeviceInfo> devices = list_devices();
  if (wanted.empty()) {
    return default_device(devices);
  }
  const bool means_first_gpu =
      wanted == "cuda" || (wanted.starts_with("cuda:") && devices[1].id == "cuda");
  const DeviceInfo& device =
      means_first_gpu ? devices[1] : find_named(devices, id, "device", &DeviceInfo::id);
  if (!device.usable()) {
    throw InputError(fmt::format("device {} is unavailable: {}", wanted, device.unavailable));
  }
  return device;
}

std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options) {
  return info.id == "cpu" ? open_cpu_device(options) : cuda_module().open(info, options);
}

}  // namespace opscope
