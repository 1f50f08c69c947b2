#pragma once

#include <memory>

#include "engine/app/recorder.h"
#include "engine/backends/device.h"
#include "engine/model/run.h"

// Devices in the test's own process, for tests of kernels and of the measuring method. The programs
// reach devices only through workers.
namespace opscope::test {

/// The CPU with all of its libraries, then each GPU.
std::vector<DeviceInfo> list_devices();
/// An empty `id` means the default. Throws an InputError for an unknown or unusable device.
DeviceInfo find_device(std::string_view id);
std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options);

inline RecordedRun record_in_process(Device& device, const RunRequest& request,
                                     const RecordingObserver& observer = {}) {
  const std::shared_ptr<Device> borrowed(&device, [](Device* /*kept*/) {});
  return record_run(*session_on(borrowed, request.settings, {}), request, observer);
}

inline Run make_run(const Device& device, std::vector<Case> cases, const RunSettings& settings,
                    std::string label) {
  return opscope::make_run(device.info(), device.threads(), std::move(cases), settings,
                           std::move(label));
}

}  // namespace opscope::test
