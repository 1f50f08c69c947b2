#include "engine/ops/convolution/conv.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/errors.h"
#include "engine/ops/convolution/conv_fields.h"
#include "engine/ops/convolution/conv_projection.h"
#include "engine/ops/convolution/conv_sums.h"
#include "engine/ops/f32_error.h"
#include "engine/ops/image_fields.h"
#include "kernels/fixed_point.h"

namespace opscope {
namespace {

/// Nervana's scale(n, q), less the 15 integer bits of the inputs. It leaves room for a sum of
/// products of mantissas drawn from [0, 32766].
std::int64_t default_shift(const ConvShape& shape, ConvPass pass) {
  const auto length = static_cast<double>(reduction_length(shape, pass));
  const double bound = 32767.0 * 32767.0 * length / (pass == ConvPass::forward ? 2 : 4);
  return std::min(std::ilogb(static_cast<float>(bound)) + 1 - 15, max_shift);
}

/// Spreads sums of uniform s8 products over all of s8, so that some saturate.
int requantizing_shift(const ConvShape& shape) {
  const auto length = static_cast<double>(reduction_length(shape, ConvPass::forward));
  return static_cast<int>(std::lround(6 + std::log2(length) / 2));
}

/// To nearest, and saturating. A tie may go either way, also one that f32 has made of a near tie.
Expected requantize(const Expected& sum, int shift) {
  const double scaled = std::ldexp(sum.value, -shift);
  const double from_tie = std::abs(scaled - std::floor(scaled) - 0.5);
  return {std::clamp(std::nearbyint(scaled), -128.0, 127.0),
          from_tie <= std::abs(scaled) * 0x1p-23 ? 1.0 : 0.0};
}

class ConvOperator final : public Operator {
 public:
  ConvOperator(const char* op_name, const char* op_title, ConvPass which, bool bias_relu)
      : Operator({.name = op_name,
                  .title = op_title,
                  .family = "convolution",
                  .example = "n=8,c=64,h=56,w=56,k=64,r=3,s=3",
                  .dtypes = {Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16, Dtype::s8},
                  .has_layout = true,
                  .batch_field = "n",
                  .pass = static_cast<std::size_t>(which),
                  .is_fused = bias_relu,
                  .checks_on_device = true}),
        pass_(which) {
    if (!is_fused) {
      dtypes.push_back(Dtype::s16);
    }
  }

  Convolution convolution(const Problem& problem) const {
    const ConvShape shape = to_conv_shape(problem.shape);
    return {shape, pass_, is_fused,
            problem.types.output ? requantizing_shift(shape)
                                 : static_cast<int>(problem.shape.find("shift").value_or(0))};
  }

  std::vector<const Operator*> gradients() const override {
    return pass_ == ConvPass::forward && !is_fused
               ? std::vector{&conv_bwd_data(), &conv_bwd_weights()}
               : Operator::gradients();
  }
  std::vector<Dtype> other_outputs(Dtype input) const override {
    return input == Dtype::s8 && has_gradients() ? std::vector{input} : std::vector<Dtype>();
  }

  Shape make_shape(Fields fields, Dtype dtype) const override {
    FieldReader reader(std::move(fields));
    const ConvShape conv = read_conv_shape(reader, dtype);
    Shape shape = to_shape(conv, dtype);
    if (dtype == Dtype::s16) {
      const std::int64_t standard = default_shift(conv, pass_);
      const std::int64_t shift = reader.number("shift", -max_shift, max_shift).value_or(standard);
      shape.fields.push_back({"shift", shift, shift != standard});
    }
    reader.finish();
    return shape;
  }
  Fields golden_fields(const GoldenSizes& sizes) const override {
    return golden_conv_fields(sizes, pass_);
  }
  std::string field_label(const std::string& field) const override {
    return image_field_label(field);
  }
  std::string describe(const Shape& shape) const override {
    return describe_conv(to_conv_shape(shape));
  }

  std::string kind(const Shape& shape) const override {
    const ConvShape conv = to_conv_shape(shape);
    const char* const grouped = conv.groups == conv.c ? "depthwise" : "grouped";
    return fmt::format("{} {}", fmt::join(per_axis(conv, &ConvAxis::taps), "x"),
                       conv.groups == 1 ? "convolution" : grouped);
  }

  std::vector<PaddableField> paddable_fields(const Shape& shape) const override {
    if (shape.at("groups") != 1) {
      return {};  // More channels would fall into other groups.
    }
    return {{"c", "input channels"}, {"k", "output channels"}};
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const ConvShape conv = to_conv_shape(problem.shape);
    const TensorSpec x{"x", TensorRole::activation, problem.types.input, input_dims(conv)};
    const TensorSpec w{"w", TensorRole::filter, problem.types.input, filter_dims(conv)};
    const TensorSpec dy{"dy", TensorRole::activation, problem.types.input, output_dims(conv)};
    if (is_fused) {
      return {x, w, {"bias", TensorRole::bias, sum_dtype(problem), {conv.k}}};
    }
    return {pass_ == ConvPass::backward_data ? dy : x,
            pass_ == ConvPass::backward_weights ? dy : w};
  }

  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    const ConvShape conv = to_conv_shape(problem.shape);
    if (pass_ == ConvPass::backward_data) {
      return {TensorSpec{"dx", TensorRole::activation, sum_dtype(problem), input_dims(conv)}};
    }
    if (pass_ == ConvPass::backward_weights) {
      return {TensorSpec{"dw", TensorRole::filter, sum_dtype(problem), filter_dims(conv)}};
    }
    return {TensorSpec{"y", TensorRole::activation, sum_dtype(problem), output_dims(conv)}};
  }

  /// Every pass counts as the direct forward one, products with padding included.
  double flops(const Problem& problem) const override {
    const ConvShape conv = to_conv_shape(problem.shape);
    return 2 * static_cast<double>(conv.n * conv.k * conv.out_size()) *
           static_cast<double>(reduction_length(conv, ConvPass::forward));
  }

  std::int64_t unread_bytes(const Problem& problem) const override {
    const ConvShape conv = to_conv_shape(problem.shape);
    std::int64_t read = 1;
    for (const ConvAxis& axis : conv.axes) {
      read *= std::min(axis.in, axis.out() * axis.taps);
    }
    return pass_ == ConvPass::backward_data
               ? 0
               : inputs(problem)[0].bytes() / conv.in_size() * (conv.in_size() - read);
  }

  SumSizes sum_sizes(const Problem& problem) const override {
    return conv_sum_sizes(to_conv_shape(problem.shape), pass_);
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics, std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    const Convolution conv = convolution(problem);
    if (problem.types.input == Dtype::s16) {
      std::vector<Expected> mantissas;
      for (const auto& sum : sum_products(conv.shape, pass_, {inputs[0], inputs[1]}, indices)) {
        mantissas.emplace_back().value =
            to_mantissa(static_cast<std::int64_t>(sum.exact), conv.shift);
      }
      return mantissas;
    }
    std::vector<Expected> answers =
        expected_sums(conv.shape, pass_, {inputs[0], inputs[1], is_fused ? &inputs[2] : nullptr},
                      numerics, indices);
    for (Expected& answer : answers) {
      answer = problem.types.output ? requantize(answer, conv.shift) : answer;
    }
    return answers;
  }

  Projection project(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                     const Tensor& output) const override {
    if (is_fused || problem.types.input == Dtype::s16 || problem.types.output) {
      return {};
    }
    return project_conv(to_conv_shape(problem.shape), pass_, {inputs[0], inputs[1]}, numerics,
                        output);
  }

  std::vector<MetricInfo> metric_infos() const override { return {f32_error_info()}; }

  /// For a narrower dtype, how far the result is from the f32 convolution of the data before it was
  /// rounded, over a sample of the first image.
  Metrics metrics(const Problem& problem, const DataSource& source, const Tensors& inputs,
                  const Tensors& outputs) const override {
    ConvShape image = to_conv_shape(problem.shape);
    if (problem.types.input == Dtype::f32 || pass_ != ConvPass::forward || is_fused ||
        image.copies() > 1) {
      return {};
    }
    image.n = 1;
    return error_against_f32({this, to_shape(image, Dtype::f32), Dtype::f32}, source, inputs,
                             outputs[0], convolution(problem).shift);
  }

 private:
  static Dtype sum_dtype(const Problem& problem) {
    return problem.types.input == Dtype::s8 && !problem.types.output ? Dtype::s32
                                                                     : problem.types.input;
  }

  ConvPass pass_;
};

}  // namespace

const Operator& conv_fwd() {
  static const ConvOperator op("conv_fwd", "Forward", ConvPass::forward, false);
  return op;
}

const Operator& conv_bwd_data() {
  static const ConvOperator op("conv_bwd_data", "Data gradient", ConvPass::backward_data, false);
  return op;
}

const Operator& conv_bwd_weights() {
  static const ConvOperator op("conv_bwd_weights", "Weight gradient", ConvPass::backward_weights,
                               false);
  return op;
}

const Operator& conv_bias_relu() {
  static const ConvOperator op("conv_bias_relu", "Forward + bias + ReLU", ConvPass::forward, true);
  return op;
}

Convolution as_convolution(const Problem& problem) {
  return dynamic_cast<const ConvOperator&>(*problem.op).convolution(problem);
}

void require_exact_sums(const Convolution& conv, Dtype dtype) {
  const std::int64_t longest = dtype == Dtype::s8 ? (1 << 17) - 1 : (std::int64_t{1} << 32) - 1;
  if (const std::int64_t length = reduction_length(conv.shape, conv.pass); length > longest) {
    throw Unsupported(fmt::format("a sum of {} {} products could overflow; the limit is {}", length,
                                  name_of(dtype), longest));
  }
}

}  // namespace opscope
