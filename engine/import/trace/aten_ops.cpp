#include "engine/import/trace/aten_ops.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/foreign_text.h"
#include "engine/ops/convolution/conv_fields.h"

namespace opscope::trace_import {
namespace {

using Sizes = std::vector<std::int64_t>;
using Passes = std::vector<Fields>;

class Arguments {
 public:
  Arguments(const OperatorCall& call, Context context)
      : is_backward(context.is_a_gradient), is_in_linear(context.is_in_linear), call_(call) {}

  std::size_t size() const { return call_.arguments.size(); }

  const Argument& at(std::size_t i) const {
    if (i >= call_.arguments.size()) {
      throw Unsupported("its arguments are not recorded");
    }
    return call_.arguments[i];
  }

  bool has_tensor(std::size_t i) const { return i < call_.arguments.size() && !at(i).dims.empty(); }

  /// Of a tensor of `least` axes or more.
  const Sizes& dims(std::size_t i, std::size_t least = 1) const {
    const auto is_odd = [](std::int64_t size) { return size < 1 || size > max_dimension; };
    if (at(i).dims.size() < least || std::ranges::any_of(at(i).dims, is_odd)) {
      throw Unsupported("a scalar, an empty tensor or too few axes");
    }
    return at(i).dims;
  }

  /// A number, a truth value or a list of them.
  Sizes values(std::size_t i) const {
    if (at(i).value.empty()) {
      throw Unsupported("its settings are not recorded, as they are from PyTorch 2.1 on");
    }
    Sizes numbers;
    for (const std::string& word : split(without_marks(at(i).value, "[]"), ',')) {
      numbers.push_back(word == "True" || word == "False"
                            ? static_cast<std::int64_t>(word == "True")
                            : parse_integer(word, "a setting", -max_dimension, max_dimension));
    }
    return numbers;
  }

  /// A list of one value stands for all axes.
  std::int64_t value(std::size_t i, std::size_t axis = 0) const {
    const Sizes all = values(i);
    return all.empty() ? 0 : all[std::min(axis, all.size() - 1)];
  }

  bool is_transposed(std::size_t i) const {
    const Sizes& strides = at(i).strides;
    return strides.size() >= 2 && strides[strides.size() - 2] == 1 && strides.back() != 1;
  }

  /// Empty where both layouts are the same.
  std::string layout(std::size_t i) const {
    const Sizes& sizes = dims(i, 3);
    const bool is_alike = sizes[1] == 1 || std::ranges::max(std::span(sizes).subspan(2)) == 1;
    if (is_alike || at(i).strides.size() != sizes.size()) {
      return "";
    }
    return at(i).strides[1] == 1 ? "nhwc" : "nchw";
  }

  std::string dtype(std::size_t i) const {
    static const std::map<std::string, std::string> names{
        {"float", "f32"}, {"c10::Half", "f16"}, {"c10::BFloat16", "bf16"}, {"signed char", "s8"}};
    const auto found = names.find(at(i).type);
    return found != names.end() ? found->second : throw Unsupported("of the type " + at(i).type);
  }

  bool is_backward;
  bool is_in_linear;

 private:
  const OperatorCall& call_;
};

Fields typed(Fields fields, const Arguments& arguments, std::size_t tensor) {
  fields["dtype"] = arguments.dtype(tensor);
  return fields;
}

/// The input and the weights are at `input` and after it. The stride is two places on from those.
Fields convolution_pass(const Arguments& arguments, std::size_t input, const std::string& op) {
  const Sizes& x = arguments.dims(input, 3);
  const Sizes& w = arguments.dims(input + 1, 3);
  const std::size_t stride = input + 3;
  if (x.size() > 5 || w.size() != x.size() || arguments.value(stride + 3) != 0) {
    throw Unsupported("transposed");
  }
  const std::size_t rank = x.size() - 2;
  ConvShape shape{x[0], x[1], w[0], arguments.value(stride + 5), rank == 3};
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t pad = arguments.value(stride + 1, i);
    shape.axes.at(3 - rank + i) = {x[2 + i],
                                   w[2 + i],
                                   std::max<std::int64_t>(arguments.value(stride, i), 1),
                                   arguments.value(stride + 2, i),
                                   pad,
                                   pad};
  }
  Fields fields = parse_key_fields(op + ':' + to_shape(shape, Dtype::f32).key());
  fields["layout"] = arguments.layout(input + 1) == "nhwc" ? "nhwc" : arguments.layout(input);
  return typed(fields, arguments, input);
}

Passes convolution_gradients(const Arguments& arguments) {
  constexpr std::size_t wanted = 10;
  Passes passes;
  for (std::size_t i = 0; const char* op : {"conv_bwd_data", "conv_bwd_weights"}) {
    if (arguments.value(wanted, i++) != 0) {
      passes.push_back(convolution_pass(arguments, 1, op));
    }
  }
  return passes;
}

/// The other layers push its weights out of the caches between two uses.
Fields cold_linear(const Sizes& x, std::int64_t outputs) {
  return parse_key_fields(fmt::format("linear:m={},n={},k={},cache=cold",
                                      product_of(std::span(x).first(x.size() - 1), "m"), outputs,
                                      x.back()));
}

/// Some versions of PyTorch put other calls' arguments before its three.
Passes linear_layer(const Arguments& arguments) {
  const std::size_t first = std::max<std::size_t>(arguments.size(), 3) - 3;
  const Sizes& x = arguments.dims(first);
  const Sizes& w = arguments.dims(first + 1, 2);
  if (w.size() != 2 || w[1] != x.back()) {
    throw Unsupported("its inner sizes differ");
  }
  return {typed(cold_linear(x, w[0]), arguments, first)};
}

template <std::size_t First>
Passes product(const Arguments& arguments) {
  const Sizes& a = arguments.dims(First, 2);
  const Sizes& b = arguments.dims(First + 1, 2);
  Fields fields = matmul_fields(a, b);
  fields["op"] = "matmul";
  if (arguments.is_backward) {
    const bool is_for_weights = arguments.is_transposed(First);
    fields["op"] = is_for_weights ? "matmul_bwd_weights" : "matmul_bwd_data";
    std::swap(fields["k"], fields[is_for_weights ? "m" : "n"]);
  } else if (b.size() == 2 && (arguments.is_transposed(First + 1) || arguments.is_in_linear) &&
             arguments.dtype(First) != "s8") {
    fields = cold_linear(a, b[1]);
  } else if (b.size() == 2) {
    fields["cache"] = "cold";
  }
  return {typed(fields, arguments, First)};
}

template <std::size_t CausalFlag>
Passes attention_layer(const Arguments& arguments) {
  Fields fields =
      attention_fields(arguments.dims(0), arguments.dims(1), arguments.dims(2),
                       arguments.value(CausalFlag) != 0 ? Mask::from_the_start : Mask::none);
  if (fields.at("q_len") == "1") {
    fields["cache"] = "cold";
  }
  return {typed(fields, arguments, 0)};
}

/// The output's gradient comes before q, k and v.
template <std::size_t CausalFlag>
Passes attention_gradient(const Arguments& arguments) {
  Fields fields =
      attention_fields(arguments.dims(1), arguments.dims(2), arguments.dims(3),
                       arguments.value(CausalFlag) != 0 ? Mask::from_the_start : Mask::none);
  fields["op"] = "attention_bwd";
  return {typed(fields, arguments, 1)};
}

Passes softmax_layer(const Arguments& arguments) {
  const Sizes& x = arguments.dims(0);
  if (arguments.value(1) != -1 && arguments.value(1) != std::ssize(x) - 1) {
    throw Unsupported("not along the last axis");
  }
  return {typed(row_fields("softmax", x, 1), arguments, 0)};
}

Passes batch_norm_layer(const Arguments& arguments) {
  Sizes x = arguments.dims(0, 2);
  const bool is_channels_last = x.size() > 2 && arguments.layout(0) == "nhwc";
  if (is_channels_last) {
    std::rotate(x.begin() + 1, x.begin() + 2, x.end());
  }
  const std::size_t channels = is_channels_last ? x.size() - 1 : 1;
  return {typed(channel_fields("batch_norm", x, channels, channels + 1), arguments, 0)};
}

Passes batch_norm_unless_training(const Arguments& arguments) {
  return arguments.value(5) == 0 ? batch_norm_layer(arguments) : throw Unsupported("in training");
}

Passes clipping(const Arguments& arguments) {
  const auto bound = [&](std::size_t i, double none) {
    const std::string& text = arguments.at(i).value;
    const double given = text.empty() ? NAN : std::strtod(text.c_str(), nullptr);
    return arguments.at(i).type.empty() ? none : given;
  };
  return {
      typed(clip_fields(arguments.dims(0), bound(1, -INFINITY), bound(2, INFINITY)), arguments, 0)};
}

using Reading = std::function<Passes(const Arguments&)>;

Reading binary(const char* op) {
  return [op](const Arguments& arguments) -> Passes {
    if (arguments.is_backward) {
      throw Unsupported("of gradients");
    }
    const std::size_t tensor = arguments.at(0).dims.empty() ? 1 : 0;
    return {typed(binary_fields(op, arguments.dims(tensor), arguments.dims(1 - tensor, 0)),
                  arguments, tensor)};
  };
}

/// A convolution's bias is a pass of its own. A product's is added within the product.
Passes biased_convolution(const Arguments& arguments) {
  Passes passes{convolution_pass(arguments, 0, "conv_fwd")};
  if (arguments.has_tensor(2) && !arguments.is_backward && passes[0].at("dtype") != "s8") {
    passes.push_back(bias_fields(passes[0]));
  }
  return passes;
}

/// The normalized sizes follow the input.
Reading norm(const char* op, std::size_t input = 0) {
  return [op, input](const Arguments& arguments) -> Passes {
    return {typed(row_fields(op, arguments.dims(input), arguments.values(input + 1).size()),
                  arguments, input)};
  };
}

Reading activation(const char* op) {
  return [op](const Arguments& arguments) -> Passes {
    return {typed(element_fields(op, arguments.dims(0)), arguments, 0)};
  };
}

/// `axis(i, size)` gives the windows along the height and the width.
template <class Axis>
Fields pooling(const Arguments& arguments, bool is_max, bool counts_padding, const Axis& axis) {
  const Sizes& x = arguments.dims(0, 4);
  Fields fields = pooling_fields({x[0], x[1], x[1], 1, false, {{{}, axis(0, x[2]), axis(1, x[3])}}},
                                 is_max, counts_padding);
  fields["layout"] = arguments.layout(0);
  return typed(fields, arguments, 0);
}

template <bool IsMax>
Passes window_pooling(const Arguments& arguments) {
  const auto axis = [&](std::size_t i, std::int64_t size) {
    const std::int64_t taps = arguments.value(1, i);
    const std::int64_t stride = arguments.value(2, i) > 0 ? arguments.value(2, i) : taps;
    return ConvAxis{size,
                    taps,
                    std::max<std::int64_t>(stride, 1),
                    IsMax ? arguments.value(4, i) : 1,
                    arguments.value(3, i),
                    arguments.value(3, i)};
  };
  Fields fields = pooling(arguments, IsMax, IsMax || arguments.value(5) != 0, axis);
  fields["ceil_mode"] = std::to_string(arguments.value(IsMax ? 5 : 4));
  return {fields};
}

Passes adaptive_pooling(const Arguments& arguments) {
  return {pooling(arguments, false, true, [&](std::size_t i, std::int64_t size) {
    const std::int64_t outputs = arguments.value(1, i);
    if (outputs < 1 || size % outputs != 0) {
      throw Unsupported("windows of unequal sizes");
    }
    return ConvAxis{size, size / outputs, outputs == 1 ? 1 : size / outputs};
  })};
}

const std::map<std::string, Reading>& readings() {
  static const std::map<std::string, Reading> by_name{
      {"aten::convolution", biased_convolution},
      {"aten::_convolution", biased_convolution},
      {"aten::convolution_backward", convolution_gradients},
      {"aten::linear", linear_layer},
      {"aten::mm", product<0>},
      {"aten::bmm", product<0>},
      {"aten::_int_mm", product<0>},
      {"aten::addmm", product<1>},
      {"aten::_addmm_activation", product<1>},
      {"aten::baddbmm", product<1>},
      {"aten::scaled_dot_product_attention", attention_layer<5>},
      {"aten::_scaled_dot_product_flash_attention", attention_layer<4>},
      {"aten::_scaled_dot_product_flash_attention_for_cpu", attention_layer<4>},
      {"aten::_scaled_dot_product_efficient_attention", attention_layer<6>},
      {"aten::_scaled_dot_product_cudnn_attention", attention_layer<6>},
      {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", attention_gradient<7>},
      {"aten::_scaled_dot_product_flash_attention_backward", attention_gradient<11>},
      {"aten::_scaled_dot_product_efficient_attention_backward", attention_gradient<11>},
      {"aten::_scaled_dot_product_cudnn_attention_backward", attention_gradient<14>},
      {"aten::native_layer_norm_backward", norm("layer_norm_bwd", 1)},
      {"aten::_fused_rms_norm_backward", norm("rms_norm_bwd", 1)},
      {"aten::gelu_backward", activation("gelu_bwd")},
      {"aten::silu_backward", activation("silu_bwd")},
      {"aten::threshold_backward", activation("relu_bwd")},
      {"aten::layer_norm", norm("layer_norm")},
      {"aten::native_layer_norm", norm("layer_norm")},
      {"aten::rms_norm", norm("rms_norm")},
      {"aten::_fused_rms_norm", norm("rms_norm")},
      {"aten::_softmax", softmax_layer},
      {"aten::gelu", activation("gelu")},
      {"aten::gelu_", activation("gelu")},
      {"aten::relu", activation("relu")},
      {"aten::relu_", activation("relu")},
      {"aten::silu", activation("silu")},
      {"aten::silu_", activation("silu")},
      {"aten::add", binary("add")},
      {"aten::add_", binary("add")},
      {"aten::mul", binary("mul")},
      {"aten::mul_", binary("mul")},
      {"aten::sigmoid", activation("sigmoid")},
      {"aten::sigmoid_", activation("sigmoid")},
      {"aten::hardtanh", clipping},
      {"aten::hardtanh_", clipping},
      {"aten::clamp", clipping},
      {"aten::clamp_", clipping},
      {"aten::relu6", activation("clip")},
      {"aten::relu6_", activation("clip")},
      {"aten::batch_norm", batch_norm_unless_training},
      {"aten::native_batch_norm", batch_norm_unless_training},
      {"aten::cudnn_batch_norm", batch_norm_unless_training},
      {"aten::_native_batch_norm_legit_no_training", batch_norm_layer},
      {"aten::max_pool2d", window_pooling<true>},
      {"aten::max_pool2d_with_indices", window_pooling<true>},
      {"aten::avg_pool2d", window_pooling<false>},
      {"aten::adaptive_avg_pool2d", adaptive_pooling}};
  return by_name;
}

}  // namespace

bool is_layer(const std::string& name) {
  return readings().contains(name);
}

std::vector<Fields> layers_of(const OperatorCall& call, Context context) {
  const auto is_sparse = [](const Argument& one) {
    return !one.dims.empty() && one.strides.empty();
  };
  // A convolution's weights have no strides once they are packed.
  if (!has_part(call.name, "convolution") && !lacks_strides(call) &&
      std::ranges::any_of(call.arguments, is_sparse)) {
    throw Unsupported("sparse");
  }
  return readings().at(call.name)(Arguments(call, context));
}

bool lacks_strides(const OperatorCall& call) {
  return std::ranges::all_of(call.arguments,
                             [](const Argument& one) { return one.strides.empty(); });
}

bool has_mask(const OperatorCall& call) {
  const std::size_t mask = call.name.ends_with("for_cpu") ? 5 : 3;
  return has_part(call.name, "scaled_dot_product") && !call.name.ends_with("backward") &&
         Arguments(call, {}).has_tensor(mask);
}

}  // namespace opscope::trace_import
