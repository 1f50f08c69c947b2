#pragma once

#include <string_view>

#include "engine/import/layer.h"
#include "kernels/conv_shape.h"

namespace opscope {

/// Reads a benchdnn convolution descriptor such as `g2mb256ic96ih27oc256oh27kh5ph2n"conv2*3"`.
/// Throws an InputError that names the entry at fault.
Layer parse_benchdnn(std::string_view descriptor);

// The same for its other drivers.
/// `128x768:768x3072`, perhaps with the result's sizes after it. `parse_benchdnn` takes it too.
Layer parse_benchdnn_matmul(std::string_view descriptor);
/// `mb8ic2048oc1000`, as a matmul.
Layer parse_benchdnn_inner_product(std::string_view descriptor);
ConvShape parse_benchdnn_pooling(std::string_view descriptor);

/// Whether a word among others is meant as a convolution's or a matmul's descriptor.
bool looks_like_benchdnn(std::string_view word);

}  // namespace opscope
