#pragma once

#include "engine/model/tensor.h"
#include "kernels/transposition.h"

namespace opscope {

/// From the canonical order to that of a kernel's buffer. Rank 3 is one image, and a tensor of
/// lower rank has no channels to move.
Transposition order_for(const TensorSpec& spec, bool channels_last);

/// The steps between the elements of such a buffer, along each of the canonical axes.
std::vector<std::int64_t> dense_strides(const std::vector<std::int64_t>& shape, bool channels_last);

// These two are for tensors on the host.
void copy_transposed(const Tensor& from, Tensor& to, const Transposition& order);
Tensor transposed_copy(const Tensor& from, const Transposition& order,
                       Tensor::Pages pages = Tensor::Pages::huge);

}  // namespace opscope
