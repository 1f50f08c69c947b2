#pragma once

#include "engine/problem/tensor.h"

namespace opscope {

enum class ChannelOrder : std::uint8_t { canonical, last };

/// Copies `from`, which is in the other order, to `to` in `order`. Rank 3 is one image, and a
/// tensor of lower rank has no channels to move.
void copy_into_order(const Tensor& from, Tensor& to, ChannelOrder order);

}  // namespace opscope
