#include "engine/backends/cuda/cudnn/cudnn_nodes.h"

#include <algorithm>
#include <array>

#include "engine/base/errors.h"
#include "engine/ops/convolution/conv_fields.h"

namespace opscope::cudnn {
namespace {

/// The most that any engine asks for; cudaMalloc gives 256.
constexpr std::int64_t alignment = 16;

cudnnDataType_t data_type(Dtype dtype) {
  switch (dtype) {
    case Dtype::f32:
    case Dtype::tf32:
      return CUDNN_DATA_FLOAT;
    case Dtype::f16:
      return CUDNN_DATA_HALF;
    case Dtype::bf16:
      return CUDNN_DATA_BFLOAT16;
    case Dtype::s8:
      return CUDNN_DATA_INT8;
    case Dtype::u8:
      return CUDNN_DATA_UINT8;
    case Dtype::s32:
      return CUDNN_DATA_INT32;
    case Dtype::f8:
      return CUDNN_DATA_FP8_E4M3;
    case Dtype::s16:
      break;
  }
  throw Unsupported("cuDNN has no 16-bit integer type");
}

std::vector<Descriptor> describe(const GraphTensor& tensor) {
  return {Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
              .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(tensor.dtype))
              .set(CUDNN_ATTR_TENSOR_DIMENSIONS, tensor.dims)
              .set(CUDNN_ATTR_TENSOR_STRIDES, tensor.strides())
              .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, tensor.id)
              .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, alignment)
              .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, tensor.is_virtual)
              .finalize("tensor")};
}

struct PassAttributes {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t first;
  cudnnBackendAttributeName_t second;
  cudnnBackendAttributeName_t result;
  cudnnBackendAttributeName_t geometry;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
};

/// In the order of ConvPass.
constexpr std::array<PassAttributes, 3> pass_attributes{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

Descriptor convolution(const Node& node) {
  const ConvShape& shape = *node.conv;
  // Groups are not stated: cuDNN divides the input's channels by the filter's.
  const Descriptor geometry =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(node.compute))
          .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
               CUDNN_CROSS_CORRELATION)
          .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64,
               std::int64_t{std::ssize(shape.spatial())})
          .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, per_axis(shape, &ConvAxis::pad_begin))
          .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, per_axis(shape, &ConvAxis::pad_end))
          .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, per_axis(shape, &ConvAxis::dilation))
          .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, per_axis(shape, &ConvAxis::stride))
          .finalize("convolution's geometry");
  const PassAttributes& names = pass_attributes.at(static_cast<std::size_t>(node.pass));
  return Descriptor(names.type)
      .set(names.first, describe(node.inputs[0]))
      .set(names.second, describe(node.inputs[1]))
      .set(names.result, describe(node.output))
      .set(names.geometry, {geometry})
      .set(names.alpha, CUDNN_TYPE_FLOAT, node.scale)
      .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
      .finalize("convolution");
}

Descriptor pooling(const Node& node) {
  const PoolShape& pool = *node.pool;
  const bool is_max = pool.kind == PoolKind::max;
  const cudnnResampleMode_t average = pool.count_include_pad
                                          ? CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING
                                          : CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING;
  Descriptor window(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR);
  window
      .set(CUDNN_ATTR_RESAMPLE_MODE, CUDNN_TYPE_RESAMPLE_MODE,
           is_max ? CUDNN_RESAMPLE_MAXPOOL : average)
      .set(CUDNN_ATTR_RESAMPLE_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(node.compute))
      .set(CUDNN_ATTR_RESAMPLE_PADDING_MODE, CUDNN_TYPE_PADDING_MODE,
           is_max ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD)
      .set(CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{2});
  for (const auto& [name, size] : {std::pair{CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, &PoolAxis::size},
                                   {CUDNN_ATTR_RESAMPLE_STRIDES, &PoolAxis::stride},
                                   {CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, &PoolAxis::pad},
                                   {CUDNN_ATTR_RESAMPLE_POST_PADDINGS, &PoolAxis::pad}}) {
    const std::array<cudnnFraction_t, 2> sizes{{{pool.height.*size, 1}, {pool.width.*size, 1}}};
    window.set_array(name, CUDNN_TYPE_FRACTION, sizes.size(), sizes.data());
  }
  return Descriptor(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, describe(node.inputs[0]))
      .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, describe(node.output))
      .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC, {window.finalize("pooling window")})
      .finalize("pooling");
}

Descriptor pointwise(const Node& node) {
  const Descriptor function =
      Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
          .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, node.mode)
          .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, data_type(node.compute))
          .finalize("pointwise function");
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, describe(node.inputs[0]))
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, describe(node.output))
      .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_TYPE_FLOAT, 1.0F)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1.0F);
  if (node.inputs.size() == 2) {
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, describe(node.inputs[1]));
  }
  return operation.finalize("pointwise operation");
}

}  // namespace

std::vector<GraphTensor> real_tensors(const Graph& graph) {
  std::vector<GraphTensor> tensors;
  const auto add = [&](const GraphTensor& tensor) {
    if (!tensor.is_virtual && std::ranges::count(tensors, tensor.id, &GraphTensor::id) == 0) {
      tensors.push_back(tensor);
    }
  };
  for (const Node& node : graph) {
    std::ranges::for_each(node.inputs, add);
    add(node.output);
  }
  return tensors;
}

Descriptor build_graph(const Graph& graph, cudnnHandle_t handle) {
  std::vector<Descriptor> operations;
  for (const Node& node : graph) {
    const auto other = node.pool ? pooling : pointwise;
    operations.push_back(node.conv ? convolution(node) : other(node));
  }
  Descriptor built(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  built.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations);
  if (handle) {
    built.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle);
  }
  return built.finalize("operation graph");
}

}  // namespace opscope::cudnn
