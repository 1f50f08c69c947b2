#pragma once

#include <string_view>

#include "engine/catalog/layer.h"

namespace opscope {

/// Reads a benchdnn convolution descriptor such as `g2mb256ic96ih27oc256oh27kh5ph2n"conv2*3"`.
/// Throws an InputError that names the entry at fault.
Layer parse_benchdnn(std::string_view descriptor);

}  // namespace opscope
