#pragma once

#include "engine/model/tensor.h"
#include "kernels/transposition.h"

namespace opscope {

enum class ChannelOrder : std::uint8_t { canonical, last };

/// Rank 3 is one image, and a tensor of lower rank has no channels to move.
Transposition to_channels_last(const TensorSpec& spec);

void copy_transposed(const Tensor& from, Tensor& to, const Transposition& order);

/// Copies `from`, which is in the other order, to `to` in `order`.
void copy_into_order(const Tensor& from, Tensor& to, ChannelOrder order);

}  // namespace opscope
