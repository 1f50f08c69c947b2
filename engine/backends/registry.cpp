#include "engine/backends/registry.h"

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/nvidia/gpus.h"
#include "engine/backends/onednn/onednn.h"
#include "engine/backends/simd/simd.h"

namespace opscope {

std::vector<Backend> all_backends() {
  std::vector<Backend> backends{cpu_backend("onednn", load_onednn), cpu_backend("simd", load_simd)};
  std::ranges::move(added_backends(), std::back_inserter(backends));
  backends.push_back(
      {"cuda", false, [](const DeviceOptions&) { return list_gpus(); }, open_gpu, open_gpu_arena});
  return backends;
}

}  // namespace opscope
