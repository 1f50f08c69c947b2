#pragma once

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// For a user who has named kernels or definitions and no shapes: the keys of three sizes of each
/// of their ops on the device. With `only`, just those of the kernel or the definition of that
/// name.
std::vector<std::string> shapes_for_plug_ins(const DeviceInfo& device, std::string_view only = "");

}  // namespace opscope
