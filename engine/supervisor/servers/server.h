#pragma once

// The client's side of `opscope serve`.

#include "engine/supervisor/session.h"

namespace opscope {

// These throw NotDeployed, an InputError that names any other cause, or Stopped.

std::vector<DeviceInfo> list_server_devices(const std::string& host, const DeviceOptions& options,
                                            bool only_cpu, const std::stop_token& stop);

std::unique_ptr<Session> open_server_session(const DeviceInfo& device, const RunSettings& settings,
                                             const std::stop_token& stop);

}  // namespace opscope
