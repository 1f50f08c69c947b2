#include "engine/import/onnx/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/model/shape.h"
#include "kernels/arithmetic.h"

namespace opscope::onnx_import {
namespace {

constexpr std::int64_t max_step = 65535;

Dims per_axis_attribute(const Call& call, const char* name, Dims fallback, std::int64_t low,
                        std::int64_t high) {
  const std::size_t count = fallback.size();
  Dims values = list_attribute(call.node, name, std::move(fallback));
  if (values.size() != count ||
      std::ranges::any_of(values, [&](auto value) { return value < low || value > high; })) {
    throw InputError(fmt::format("{} must be {} from {} to {}, not [{}]", name,
                                 counted(count, "number"), low, high, fmt::join(values, ", ")));
  }
  return values;
}

void settle_pads(const std::string& auto_pad, bool ceil_mode, ConvAxis& axis) {
  if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
    const auto total = std::max<std::int64_t>(
        (divide_up(axis.in, axis.stride) - 1) * axis.stride + axis.span() - axis.in, 0);
    axis.pad_begin = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
  } else if (auto_pad == "VALID") {
    axis.pad_begin = axis.pad_end = 0;
  } else if (auto_pad != "NOTSET") {
    throw InputError("auto_pad is " + in_quotes(auto_pad));
  }
  if (const std::int64_t lack = axis.span() - axis.padded(); ceil_mode && lack < axis.stride) {
    axis.pad_end += std::max<std::int64_t>(lack, 0);  // Rounding up gives it one output.
  }
  if (axis.span() > axis.padded()) {
    throw InputError(fmt::format("its window spans {}, but the padded input has only {}",
                                 axis.span(), axis.padded()));
  }
  // The ceil mode adds a window, unless that would start in the padding.
  const std::int64_t rest = (axis.padded() - axis.span()) % axis.stride;
  if (ceil_mode && rest != 0 && axis.out() * axis.stride < axis.in + axis.pad_begin) {
    axis.pad_end += axis.stride - rest;
  }
}

/// The axes that a node names, or else all.
std::vector<std::size_t> axes_among(const Dims& named, std::size_t rank) {
  std::vector<std::size_t> axes(named.empty() ? rank : named.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::transform(named, axes.begin(),
                         [&](std::int64_t axis) { return checked_axis(axis, rank); });
  return axes;
}

Dims windows_output(const Call& call) {
  const ConvShape shape = read_windows(call);
  Dims dims{shape.n, shape.k};
  for (const ConvAxis& axis : std::span(shape.axes).last(call.dims(0).size() - 2)) {
    dims.push_back(axis.out());
  }
  return dims;
}

Dims reduced(const Call& call) {
  const Dims& input = call.dims(0);
  const Dims named = call.integers_or_attribute(1, "axes");
  if (named.empty() && integer_attribute(call.node, "noop_with_empty_axes", 0) != 0) {
    return input;
  }
  const std::vector<std::size_t> axes = axes_among(named, input.size());
  Dims dims;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      dims.push_back(input[axis]);
    } else if (integer_attribute(call.node, "keepdims", 1) != 0) {
      dims.push_back(1);
    }
  }
  return dims;
}

Dims padded(const Call& call) {
  Dims dims = call.dims(0);
  const Dims pads = call.integers_or_attribute(1, "pads");
  const std::vector<std::size_t> axes =
      axes_among(call.has(3) ? call.integers(3) : Dims(), dims.size());
  if (pads.size() != 2 * axes.size() || std::ranges::any_of(pads, [](auto pad) {
        return pad < -max_dimension || pad > max_dimension;
      })) {
    throw Doubt("its pads do not fit its axes");
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    dims[axes[i]] += pads[i] + pads[axes.size() + i];
  }
  return dims;
}

Dims resized(const Call& call) {
  Dims dims = call.dims(0);
  const std::vector<std::size_t> axes = axes_among(list_attribute(call.node, "axes"), dims.size());
  const bool has_sizes = call.has(3) && call.dims(3) != Dims{0};
  const std::size_t scales = call.inputs.size() == 2 ? 1 : 2;  // Opset 10 has no `roi`.
  const Numbers& given = call.values(has_sizes ? 3 : scales);
  const bool crops =
      text_attribute(call.node, "coordinate_transformation_mode", "") == "tf_crop_and_resize";
  if (given.size() != axes.size() ||
      (has_sizes ? text_attribute(call.node, "keep_aspect_ratio_policy", "stretch") != "stretch"
                 : crops)) {
    throw Doubt("it resizes in a way that is not followed here");
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // In f32, as the runtimes do it.
    const Number size =
        has_sizes ? given[i] : static_cast<float>(dims[axes[i]]) * static_cast<float>(given[i]);
    dims[axes[i]] = size >= 0 && size <= 0x1p62 ? static_cast<std::int64_t>(size) : -1;
  }
  return dims;
}

std::vector<Dims> split_dims(const Call& call) {
  const Dims& input = call.dims(0);
  const std::size_t axis = checked_axis(integer_attribute(call.node, "axis", 0), input.size());
  const Dims sizes = call.integers_or_attribute(1, "split");
  std::vector<Dims> outputs(call.node.output_size(), input);
  if (!sizes.empty() && sizes.size() != outputs.size()) {
    throw Doubt("its sizes do not fit its outputs");
  }
  for (std::int64_t i = 0; i < std::ssize(outputs); ++i) {
    const std::int64_t even = divide_up(input[axis], std::ssize(outputs));
    outputs[i][axis] = sizes.empty() ? std::min(even, input[axis] - i * even) : sizes[i];
  }
  return outputs;
}

/// Newer than ONNX 1.12, or a vendor's, and with an output like their first input.
bool keeps_shape(const onnx::NodeProto& node) {
  static const std::set<std::string> standard{"Gelu",
                                              "Mish",
                                              "Swish",
                                              "HardSwish",
                                              "HardSigmoid",
                                              "LeakyRelu",
                                              "Clip",
                                              "BitwiseNot",
                                              "GroupNormalization",
                                              "LayerNormalization",
                                              "RMSNormalization",
                                              "RotaryEmbedding",
                                              "SimplifiedLayerNormalization",
                                              "QuantizeLinear",
                                              "DequantizeLinear"};
  static const std::set<std::string> microsoft{
      "QuantizeLinear", "DequantizeLinear", "QLinearSigmoid", "QLinearLeakyRelu",
      "QLinearSoftmax", "RotaryEmbedding",  "BiasSoftmax",    "BiasAdd"};
  return is_standard(node) ? standard.contains(node.op_type())
                           : node.domain() == "com.microsoft" && microsoft.contains(node.op_type());
}

Dims product_output(const Call& call) {
  const auto [a, b] = product_operands(call);
  if (a.empty() || b.empty()) {
    throw Doubt("it multiplies a scalar");
  }
  const auto leading = [](const Dims& dims) { return std::max<std::size_t>(dims.size(), 2) - 2; };
  Dims dims(std::max(leading(a), leading(b)), 1);
  for (const Dims* operand : {&a, &b}) {
    for (std::size_t i = 0; i < leading(*operand); ++i) {
      std::int64_t& size = dims[dims.size() - leading(*operand) + i];
      size = size == 1 ? (*operand)[i] : size;
    }
  }
  if (a.size() > 1) {
    dims.push_back(a[a.size() - 2]);
  }
  if (b.size() > 1) {
    dims.push_back(b.back());
  }
  return dims;
}

/// Those of onnxruntime's ops that stay as they are.
std::vector<Dims> microsoft_output_dims(const Call& call) {
  const std::string& op = call.node.op_type();
  Dims dims = call.dims(0);
  if (dims.empty()) {
    return {};
  }
  if (op == "MatMulNBits" || op == "MatMulBnb4") {
    dims.back() = integer_attribute(call.node, "N", -1);
    return {dims};
  }
  if (op.ends_with("EmbedLayerNormalization") && !call.dims(2).empty()) {
    dims.push_back(call.dims(2).back());
    return {dims, {dims[0]}, dims};
  }
  if (op == "GroupQueryAttention") {
    const auto heads = [&](const char* name) {
      return std::clamp<std::int64_t>(integer_attribute(call.node, name, 1), 1, max_step);
    };
    // Without k, its first input has q, k and v side by side.
    const std::int64_t all_heads =
        heads("num_heads") + (call.has(1) ? 0 : 2 * heads("kv_num_heads"));
    dims.back() = dims.back() / all_heads * heads("num_heads");
    return {dims};
  }
  return {};
}

}  // namespace

std::pair<Dims, Dims> product_operands(const Call& call) {
  const auto operand = [&](std::size_t input, const char* attribute) {
    Dims dims = call.dims(input);
    if (integer_attribute(call.node, attribute, 0) != 0 && dims.size() > 1) {
      std::swap(dims.back(), dims[dims.size() - 2]);
    }
    return dims;
  };
  return {operand(0, "transA"), operand(1, "transB")};
}

ConvShape read_windows(const Call& call) {
  const Dims& x = call.dims(0);
  if (x.size() < 3 || x.size() > 5) {
    throw Doubt(fmt::format("its input has {} axes", x.size()));
  }
  const std::size_t rank = x.size() - 2;
  ConvShape shape{x[0], x[1], x[1], 1, rank == 3};
  Dims taps(x.begin() + 2, x.end());
  if (call.node.op_type() == "Conv") {
    const Dims& w = call.dims(1);
    shape.groups =
        std::clamp<std::int64_t>(integer_attribute(call.node, "group", 1), 0, max_dimension);
    if (w.size() != x.size() || w[1] * shape.groups != shape.c) {
      throw InputError(fmt::format("weights of {} in {} do not fit an input of {}",
                                   fmt::join(w, "x"), counted(shape.groups, "group"),
                                   fmt::join(x, "x")));
    }
    shape.k = w[0];
    taps.assign(w.begin() + 2, w.end());
  } else if (!call.node.op_type().starts_with("Global")) {
    taps = per_axis_attribute(call, "kernel_shape", Dims(rank, 0), 1, max_dimension);
  }
  const Dims strides = per_axis_attribute(call, "strides", Dims(rank, 1), 1, max_step);
  const Dims dilations = per_axis_attribute(call, "dilations", Dims(rank, 1), 1, max_step);
  const Dims pads = per_axis_attribute(call, "pads", Dims(2 * rank, 0), 0, max_step);
  for (std::size_t i = 0; i < rank; ++i) {
    ConvAxis& axis = shape.axes[3 - rank + i];
    axis = {x[2 + i], taps[i], strides[i], dilations[i], pads[i], pads[rank + i]};
    settle_pads(text_attribute(call.node, "auto_pad", "NOTSET"),
                integer_attribute(call.node, "ceil_mode", 0) != 0, axis);
  }
  return shape;
}

std::vector<Dims> output_dims_by_our_rules(const Call& call) {
  const std::string& op = call.node.op_type();
  if (keeps_shape(call.node)) {
    return {call.dims(0)};
  }
  if (!is_standard(call.node)) {
    return call.node.domain() == "com.microsoft" ? microsoft_output_dims(call)
                                                 : std::vector<Dims>();
  }
  if (op == "MatMul" || op == "Gemm") {
    return {product_output(call)};
  }
  if (op == "DynamicQuantizeLinear") {
    return {call.dims(0), {}, {}};
  }
  if (op == "Conv" || op == "MaxPool" || op == "AveragePool" || op == "LpPool") {
    std::vector<Dims> outputs(op == "MaxPool" ? 2 : 1, windows_output(call));
    return outputs;
  }
  if (op == "Attention" && call.dims(1) == call.dims(2)) {
    return {call.dims(0)};
  }
  if (op.starts_with("Reduce")) {
    return {reduced(call)};
  }
  if (op == "Pad" || op == "Resize") {
    return {op == "Pad" ? padded(call) : resized(call)};
  }
  return op == "Split" ? split_dims(call) : std::vector<Dims>();
}

}  // namespace opscope::onnx_import
