#pragma once

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// Each case, followed by those that differ from it in one respect that its user could change:
/// padded channels, the layout or the dtype. Throws an InputError for too many cases.
std::vector<Case> with_neighbours(const std::vector<Case>& cases, const DeviceInfo& device);

/// How a neighbour differs from its layer: "80 input channels", "nhwc" or "bf16".
std::string difference_from(const Case& layer, const Case& neighbour);

}  // namespace opscope
