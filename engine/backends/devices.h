#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "engine/backends/device.h"

namespace opscope {

/// The CPU, then each GPU. If there is none, one unusable entry "cuda" says why.
std::vector<DeviceInfo> list_devices();

/// The first usable GPU, else the CPU.
const DeviceInfo& default_device(const std::vector<DeviceInfo>& devices);

/// An empty `id` means the default. Throws an InputError for an unknown or unusable device.
DeviceInfo find_device(std::string_view id);

std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options);

}  // namespace opscope
