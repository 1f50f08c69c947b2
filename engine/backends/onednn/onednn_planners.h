#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/backends/onednn/onednn_choice.h"

namespace opscope::onednn {

/// How oneDNN computes a family of ops.
struct Planner {
  /// Throws Unsupported.
  std::function<std::unique_ptr<Kernel>(const Library&, const Problem&, const DeviceOptions&)> plan;
  std::function<Search(const Library&, const Problem&)> search;
};

/// Unfused, `conv_bias_relu` is three primitives: convolve, add, rectify.
enum class Fusion : std::uint8_t { fused, unfused };

Planner conv_planner(Fusion fusion);
/// For the matmul family and `linear`.
Planner matmul_planner();
/// For `max_pool` and `avg_pool` of floats.
Planner pool_planner();
/// For `layer_norm`, `softmax`, `gelu`, `relu`, `silu` and `add`.
Planner rows_planner();
Planner channels_planner();

/// The dtypes for which oneDNN has a fast convolution on this CPU.
std::vector<Dtype> conv_dtypes(const Library& library);

}  // namespace opscope::onednn
