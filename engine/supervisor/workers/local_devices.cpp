#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/model/run.h"
#include "engine/ops/table.h"
#include "engine/protocol/worker_calls.h"
#include "engine/supervisor/workers/kernel_build.h"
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

Offer offer_of(const PlugIn& plug_in, const std::string& built, const DeviceOptions& options,
               const std::stop_token& stop) {
  try {
    return Worker(options, plug_in_backend(plug_in.name), stop)
        .ask(worker_calls::AskOffer{plug_in.without_library(), built},
             std::max(options.timeout_s, Worker::plug_in_patience_s));
  } catch (const WorkerDied& death) {
    throw InputError(fmt::format("{} did not load: {}",
                                 plug_in.is_torch() ? plug_in.name : plug_in.path, death.what()));
  }
}

/// Builds and loads it, and adds it to those of the `devices` on which it runs. Throws an
/// InputError that names the user's file, and Stopped.
void add_plug_in(std::vector<DeviceInfo>& devices, const PlugIn& plug_in,
                 const DeviceOptions& options, const std::stop_token& stop) {
  for (const DeviceInfo& device : devices) {
    if (contains(names_of(device.implementations, &ImplementationInfo::name), plug_in.name)) {
      throw InputError(plug_in.path + " has the name of a built-in implementation, so rename it");
    }
  }
  const bool is_python = plug_in.language() == Language::python;
  const BuiltKernel built =
      is_python ? BuiltKernel() : build_kernel(plug_in, options, devices, stop);
  const Offer offer = offer_of(plug_in, built.library, options, stop);
  if (offer.coverage.empty()) {
    throw InputError(fmt::format("{} has no {} with the name of an op; choose from {}",
                                 plug_in.path, is_python ? "function" : "OPSCOPE_KERNEL",
                                 join(names_of(all_operators(), &Operator::name))));
  }
  for (DeviceInfo& device : devices) {
    if (device.usable() && (device.id == "cpu" ? offer.for_cpu : offer.for_cuda)) {
      device.implementations.push_back(
          {.name = plug_in.name,
           .coverage = offer.coverage,
           .backend = plug_in_backend(plug_in.name),
           .version = plug_in.is_torch() ? offer.version : plug_in.hash,
           .is_plug_in = true,
           .built = built.library,
           .steps = offer.steps});
      device.record[runtime_fact(plug_in.name)] = is_python ? offer.runtime : built.runtime;
      if (!plug_in.is_torch()) {
        device.record[kernel_fact(plug_in.name)] = plug_in.hash;
      }
    }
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
  for (const PlugIn& plug_in : options.plug_ins.files) {
    add_plug_in(devices, plug_in, options, stop);
  }
  for (DeviceInfo& device : devices) {
    device.system = machine_facts();
  }
  return devices;
}

}  // namespace opscope
