#pragma once

#include <string_view>

#include "engine/import/layer.h"

// benchdnn's descriptors. Each parser throws an InputError that names the entry at fault.
namespace opscope {

/// A convolution, such as `g2mb256ic96ih27oc256oh27kh5ph2n"conv2*3"`, without its `op`.
Layer parse_benchdnn(std::string_view descriptor);
/// `128x768:768x3072`, perhaps with the result's sizes after it, or the older `mb2m128n3072k768`.
Layer parse_benchdnn_matmul(std::string_view descriptor);
/// `mb8ic2048oc1000`, as a matmul without its `op`.
Layer parse_benchdnn_inner_product(std::string_view descriptor);
/// Its batch rule has the descriptor's batch. Throws Unsupported if our poolings cannot say it.
Layer parse_benchdnn_pooling(std::string_view descriptor, bool is_max, bool counts_padding);

/// Where no driver is named: a convolution or a matmul. It refuses what is likelier another
/// driver's.
Layer parse_lone_descriptor(std::string_view descriptor);

bool is_sized_matmul(std::string_view descriptor);
bool is_lettered_matmul(std::string_view descriptor);
/// Whether a word among others is meant as a descriptor.
bool looks_like_benchdnn(std::string_view word);

}  // namespace opscope
