#pragma once

#include <filesystem>

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// The text of a working kernel for `op`, in the language of `file`. Throws an InputError.
std::string example_kernel(const Operator& op, const std::filesystem::path& file);

/// For a user who has named a kernel and no shapes: the keys of three sizes of each op that the
/// user's plug-ins have on the device.
std::vector<std::string> shapes_for_plug_ins(const DeviceInfo& device);

}  // namespace opscope
