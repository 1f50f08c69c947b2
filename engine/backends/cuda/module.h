#pragma once

// All that the programs know of the CUDA back end. It is a module loaded at run time, so that they
// start without a driver or cuDNN. It is private to one build: no part of it is a stable interface.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backends/device.h"
#include "engine/backends/plugins/arena.h"

namespace opscope {

struct CudaModule {
  /// At least one GPU, or an exception that says why there is none.
  std::vector<DeviceInfo> (*list)();
  std::unique_ptr<Device> (*open)(const DeviceInfo& info, const DeviceOptions& options);
  /// The engines that cuDNN can plan for a convolution or a pooling, on a GPU that need not be
  /// there. `properties` describes it in cuDNN's JSON. Throws Unsupported if there is none.
  std::vector<std::string> (*plan)(const Problem& problem, std::string_view properties);
  /// It calls none of NVIDIA's libraries, so a plug-in may bring its own.
  std::unique_ptr<Arena> (*open_arena)(const DeviceInfo& info);
};

extern "C" __attribute__((visibility("default"))) const CudaModule* opscope_cuda_module();

}  // namespace opscope
