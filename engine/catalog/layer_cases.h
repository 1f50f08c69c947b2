#pragma once

#include "engine/import/layer.h"
#include "engine/model/set_up/device_info.h"

namespace opscope {

/// The values that one of op, dtype and layout takes for a layer. Empty if the layer has its own,
/// and that is not among those asked for.
std::vector<std::string> resolve(const Fields& fields, std::string_view field,
                                 const std::vector<std::string>& asked,
                                 const std::vector<std::string>& defaults,
                                 const std::string& fallback);

/// The cases of one op on one shape: in each layout, dtype, output type and implementation.
/// `base` has the op, and all else but the problem and the implementation.
std::vector<Case> cases_of(const Case& base, const Fields& fields, const Choices& asked,
                           const Choices& defaults, const DeviceInfo& device);

/// The cases that quantize the input of a network's s8 convolution or matmul. None for another
/// case.
std::vector<Case> quantizing_cases(const Case& product, const std::vector<std::string>& impls,
                                   const DeviceInfo& device);

}  // namespace opscope
