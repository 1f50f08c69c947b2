#pragma once

#include <stop_token>

#include "engine/backends/plugins/kernel_code.h"

namespace opscope {

/// Loads the options' definitions, builds and loads their plug-ins, and adds each to those of the
/// `devices` on which it runs. Throws an InputError that names the user's file, and Stopped.
void add_plug_ins(std::vector<DeviceInfo>& devices, const DeviceOptions& options,
                  const std::stop_token& stop);

/// For one of the `all`. `impl` has its libraries.
CodeToLoad code_to_load(const PlugIn& plug_in, const PlugIns& all, const ImplementationInfo& impl);

}  // namespace opscope
