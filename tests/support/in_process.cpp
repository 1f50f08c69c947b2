#include "tests/support/in_process.h"

#include <cstdlib>

#include "engine/backends/nvidia/gpus.h"
#include "engine/backends/onednn/onednn.h"
#include "engine/backends/simd/simd.h"
#include "engine/base/names.h"

namespace opscope::test {
namespace {

CpuLibrary both_libraries(const DeviceOptions& options) {
  CpuLibrary both;
  for (auto [backend, library] :
       {std::pair{"onednn", load_onednn(options)}, {"simd", load_simd(options)}}) {
    for (CpuImplementation& impl : library.implementations) {
      impl.info.backend = backend;
      both.implementations.push_back(impl);
    }
    for (const Dtype dtype : library.dtypes) {
      add_once(both.dtypes, dtype);
    }
    both.record.merge(library.record);
  }
  return both;
}

DeviceInfo whole_cpu() {
  DeviceInfo cpu = describe_cpu(both_libraries({}));
  cpu.system = machine_facts();
  return cpu;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = list_gpus();
  devices.insert(devices.begin(), whole_cpu());
  return devices;
}

DeviceInfo find_device(std::string_view id) {
  return id == "cpu" ? whole_cpu() : pick_device(list_devices(), id);
}

std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options) {
  return info.id == "cpu" ? open_cpu(both_libraries(options), options) : open_gpu(info, options);
}

}  // namespace opscope::test
