#pragma once

// cuDNN's operations, described in our terms.

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/backends/channel_order.h"
#include "engine/backends/cuda/cudnn/cudnn_descriptor.h"
#include "engine/model/tensor.h"
#include "kernels/conv_shape.h"
#include "kernels/pool_shape.h"

namespace opscope::cudnn {

struct GraphTensor {
  std::int64_t id = 0;
  Dtype dtype = Dtype::f32;
  std::vector<std::int64_t> dims;  ///< N, C and the spatial sizes, whatever the layout.
  bool channels_last = false;
  bool is_virtual = false;  ///< It only links two operations, and has no memory.

  std::vector<std::int64_t> strides() const { return dense_strides(dims, channels_last); }
  std::int64_t bytes() const { return TensorSpec{.dtype = dtype, .dims = dims}.bytes(); }
};

/// One operation of a graph: a convolution or a pooling if that is set, else the pointwise `mode`.
struct Node {
  std::vector<GraphTensor> inputs;  ///< For a convolution, in the order of ConvPass.
  GraphTensor output;
  Dtype compute = Dtype::f32;
  std::optional<ConvShape> conv;
  ConvPass pass = ConvPass::forward;
  cudnnPointwiseMode_t mode = CUDNN_POINTWISE_IDENTITY;
  float scale = 1;  ///< Of a convolution's result.
  std::optional<PoolShape> pool;
};

/// Operations that cuDNN runs as one launch.
using Graph = std::vector<Node>;

/// Those that need memory, each once.
std::vector<GraphTensor> real_tensors(const Graph& graph);

/// The finalized operation graph. `handle` is null when planning without a device.
Descriptor build_graph(const Graph& graph, cudnnHandle_t handle);

}  // namespace opscope::cudnn
