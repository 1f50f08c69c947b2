#pragma once

#include <span>
#include <stop_token>

#include "engine/model/set_up/device_info.h"

namespace opscope {

struct BuiltKernel {
  std::string library;
  std::string runtime;  ///< The compiler and the flags.
  // By combination, if it is tuned. `library` is then the first of these.
  std::map<std::string, std::string> libraries;
  std::map<std::string, std::string> compile_errors;
};

/// The shared library of a plug-in that is not in Python, for this machine's `devices`. A source is
/// compiled into the user's cache, unless it is there already with the same headers and flags.
/// The combinations of its `tuning` are compiled side by side. Throws Stopped, and an InputError
/// that has the compiler's file and line if nothing compiles.
BuiltKernel build_kernel(const PlugIn& plug_in, const Tuning& tuning, const DeviceOptions& options,
                         std::span<const DeviceInfo> devices, const std::stop_token& stop);

}  // namespace opscope
