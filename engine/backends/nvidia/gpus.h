#pragma once

#include <memory>
#include <vector>

#include "engine/backends/device.h"
#include "engine/backends/nvidia/driver.h"
#include "engine/backends/plugins/arena.h"

namespace opscope {

/// Which card or which instance of MIG it is, and whether it is too old.
void add_drivers_facts(DeviceInfo& gpu, const nvidia::Card& card);

/// Each GPU. If there is none, one unusable entry "cuda" says why.
std::vector<DeviceInfo> list_gpus();

std::unique_ptr<Device> open_gpu(const DeviceInfo& info, const DeviceOptions& options);

/// For a plug-in. None of NVIDIA's libraries is loaded.
std::unique_ptr<Arena> open_gpu_arena(const DeviceInfo& info);

}  // namespace opscope
