#pragma once

#include "engine/model/operator.h"
#include "kernels/conv_shape.h"
#include "kernels/reference/tally.h"

namespace opscope {

/// A pass's operands, in the order of ConvPass.
struct ConvOperands {
  const Tensor& first;
  const Tensor& second;
  const Tensor* bias = nullptr;  ///< Also brings a ReLU.
};

/// The sums that make the result's elements at `indices`, before any bias.
std::vector<reference::Tally> sum_products(const ConvShape& shape, ConvPass pass,
                                           const ConvOperands& operands,
                                           std::span<const std::int64_t> indices);

/// The reference's answers, with their tolerances, for floats and s8.
std::vector<Expected> expected_sums(const ConvShape& shape, ConvPass pass,
                                    const ConvOperands& operands, const Numerics& numerics,
                                    std::span<const std::int64_t> indices);

}  // namespace opscope
