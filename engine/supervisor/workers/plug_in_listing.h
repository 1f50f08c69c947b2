#pragma once

#include <stop_token>

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// Builds and loads each plug-in of `options`, and adds it to those of this machine's `devices` on
/// which it runs. Throws an InputError that names the user's file, and Stopped.
void add_plug_ins(std::vector<DeviceInfo>& devices, const DeviceOptions& options,
                  const std::stop_token& stop);

}  // namespace opscope
