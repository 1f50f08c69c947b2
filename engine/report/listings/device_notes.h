#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// The commands that get what the devices lack, each once.
std::vector<std::string> commands_for(std::span<const DeviceInfo> devices);

/// Lines that say what the devices lack, and then the commands that get it. Empty if nothing.
std::string lacks_note(std::span<const DeviceInfo> devices);

/// Whether the machine has a card or a driver of NVIDIA's, so that its user expects a GPU.
bool expects_gpu(std::span<const DeviceInfo> devices);

/// What to tell whoever leaves the device to the default: that it is the CPU although a GPU is
/// expected, and why. Empty where that is not so.
std::string fallback_note(const std::vector<DeviceInfo>& devices);

/// For each of the user's kernels, the steps that will be called. A misspelt one is not among them.
std::vector<std::string> found_steps(const DeviceInfo& device);

}  // namespace opscope
