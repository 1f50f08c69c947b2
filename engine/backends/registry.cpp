#include "engine/backends/registry.h"

#include <algorithm>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/nvidia/gpus.h"
#include "engine/backends/onednn/onednn.h"
#include "engine/backends/simd/simd.h"

namespace opscope {

std::vector<Backend> all_backends() {
  std::vector<Backend> backends{cpu_backend("onednn", load_onednn), cpu_backend("simd", load_simd)};
  for (Backend& added : added_backends()) {
    const auto same = std::ranges::find(backends, added.name, &Backend::name);
    (same == backends.end() ? backends.emplace_back() : *same) = std::move(added);
  }
  backends.push_back(
      {"cuda", false, [](const DeviceOptions&) { return list_gpus(); }, open_gpu, open_gpu_arena});
  return backends;
}

}  // namespace opscope
