#pragma once

#include "engine/model/operator.h"
#include "kernels/channel_shape.h"

namespace opscope {

/// `broadcast_add`, `broadcast_mul` and `batch_norm`.
std::vector<const Operator*> channel_function_operators();

ChannelShape as_channel_function(const Problem& problem);

}  // namespace opscope
