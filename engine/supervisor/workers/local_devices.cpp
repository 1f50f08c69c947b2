#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/model/run.h"
#include "engine/protocol/worker_calls.h"
#include "engine/supervisor/workers/plug_in_offers.h"
#include "engine/supervisor/workers/worker.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

std::vector<DeviceInfo> devices_of(const std::string& backend, const DeviceOptions& options,
                                   const std::stop_token& stop) {
  std::vector<DeviceInfo> devices =
      Worker(options, backend, stop).ask(worker_calls::ListDevices{backend, options});
  for (DeviceInfo& device : devices) {
    for (ImplementationInfo& impl : device.implementations) {
      impl.backend = backend;
    }
  }
  return devices;
}

void add_part(DeviceInfo& cpu, DeviceInfo part) {
  std::ranges::move(part.implementations, std::back_inserter(cpu.implementations));
  for (const Dtype dtype : part.dtypes) {
    add_once(cpu.dtypes, dtype);
  }
  cpu.record.merge(part.record);
}

void add_devices(const std::string& backend, bool is_for_cpu, std::vector<DeviceInfo>& devices,
                 const DeviceOptions& options, const std::stop_token& stop) {
  try {
    for (DeviceInfo& device : devices_of(backend, options, stop)) {
      if (is_for_cpu && !devices.empty()) {
        add_part(devices.front(), std::move(device));
      } else {
        devices.push_back(std::move(device));
      }
    }
  } catch (const WorkerDied& death) {
    const std::string reason = fmt::format("{} did not load: {}", backend, death.what());
    if (is_for_cpu) {
      throw InputError(reason);
    }
    devices.push_back({.id = backend,
                       .name = "GPU",
                       .unavailable = reason,
                       .lacks = {{reason}},
                       .has_driver = true});
  }
}

}  // namespace

std::vector<DeviceInfo> list_local_devices(const DeviceOptions& options, bool only_cpu,
                                           const std::stop_token& stop) {
  std::vector<worker_calls::BackendName> backends;
  try {
    backends = Worker(options, "", stop).ask(worker_calls::ListBackends());
  } catch (const WorkerDied& death) {
    throw InputError(fmt::format("opscope cannot measure here: {}", death.what()));
  }
  std::vector<DeviceInfo> devices;
  for (const auto& [name, is_for_cpu] : backends) {
    if (is_for_cpu || !only_cpu) {
      add_devices(name, is_for_cpu, devices, options, stop);
    }
  }
  add_plug_ins(devices, options, stop);
  for (DeviceInfo& device : devices) {
    device.system = machine_facts();
  }
  return devices;
}

}  // namespace opscope
