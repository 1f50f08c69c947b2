#pragma once

#include <cstdint>

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// A workspace limit that the user has left to the device. No opened device or stored run has it.
inline constexpr std::int64_t unset_workspace_limit = -1;

/// With the device's default in place of an unset limit.
DeviceOptions with_workspace_limit(DeviceOptions options, const DeviceInfo& device);

}  // namespace opscope
