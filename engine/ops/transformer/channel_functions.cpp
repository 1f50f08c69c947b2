#include "engine/ops/transformer/channel_functions.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/ops/golden_sizes.h"
#include "engine/ops/transformer/row_checked.h"

namespace opscope {
namespace {

Expected expect_in_channel(const ChannelShape& shape, const Tensors& inputs, std::int64_t index) {
  const std::int64_t channel = index / shape.size % shape.c;
  const Dtype dtype = inputs[0].spec().dtype;
  const double x = inputs[0].at(index);
  const double first = inputs[1].at(channel);
  if (shape.function != ChannelFunction::batch_norm) {
    const double value = shape.function == ChannelFunction::add ? x + first : x * first;
    return {value,
            f32_rounding_error * std::abs(value) + narrowing_tolerance(dtype, std::abs(value))};
  }
  const double bias = inputs[2].at(channel);
  const double mean = inputs[3].at(channel);
  const double gain = first / std::sqrt(inputs[4].at(channel) + shape.eps);
  // A library may fold the mean into the bias.
  const double size = (std::abs(x) + std::abs(mean)) * std::abs(gain) + std::abs(bias);
  return {(x - mean) * gain + bias,
          16 * f32_rounding_error * size + narrowing_tolerance(dtype, size)};
}

class ChannelOperator final : public RowCheckedOperator {
 public:
  ChannelOperator(const char* op_name, const char* op_title, ChannelFunction function)
      : RowCheckedOperator({.name = op_name,
                            .title = op_title,
                            .example = "n=2,c=64,size=3136",
                            .batch_field = "n",
                            .batch_multiplies = true,
                            .is_light = true}),
        function_(function) {}

  ChannelShape shape_of(const Shape& shape) const {
    return {function_, shape.at("n"), shape.at("c"), shape.at("size"),
            is_norm() ? static_cast<float>(shape.fields.back().real()) : 0};
  }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape{{{"n", reader.size("n")}, {"c", reader.size("c")}, {"size", reader.size("size")}}};
    if (is_norm()) {
      shape.fields.push_back(reader.small_real("eps", 1e-5));
    }
    reader.finish();
    require_countable("input", {shape.at("n"), shape.at("c"), shape.at("size")});
    return shape;
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    return sizes.dims_as("x", {"n", "c", "size"});
  }
  std::string field_label(const std::string& field) const override {
    return field == "eps" ? "Epsilon" : "Size";
  }
  std::string describe(const Shape& shape) const override {
    return fmt::format("{} {}x{}x{}", name, shape.at("n"), shape.at("c"), shape.at("size"));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const Dtype dtype = problem.types.input;
    const std::int64_t c = problem.shape.at("c");
    const TensorSpec x{
        "x", TensorRole::activation, dtype, {problem.shape.at("n"), c, problem.shape.at("size")}};
    if (!is_norm()) {
      return {x, {"z", TensorRole::activation, dtype, {c}}};
    }
    return {x,
            {"w", TensorRole::filter, dtype, {c}},
            {"bias", TensorRole::bias, dtype, {c}},
            {"mean", TensorRole::bias, dtype, {c}},
            {"variance", TensorRole::bias, dtype, {c}}};
  }

  double flops(const Problem& problem) const override {
    return (is_norm() ? 2 : 1) * static_cast<double>(problem.first_output().size());
  }

  /// A variance is positive, and some are small enough that `eps` matters.
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    for (Tensor& tensor : tensors) {
      change_rows(tensor,
                  [unit = shrinking_factor(tensor)](std::int64_t) { return RowChange{unit}; });
    }
    for (std::int64_t i = 0; is_norm() && i < tensors[4].spec().size(); ++i) {
      tensors[4].set(i, (std::abs(tensors[4].at(i)) + 0.5) / (i % 3 == 2 ? 1024 : 1));
    }
    return tensors;
  }

 private:
  bool is_norm() const { return function_ == ChannelFunction::batch_norm; }
  std::int64_t row_length(const Problem& /*problem*/, std::size_t /*output*/) const override {
    return 16;
  }

  RowReference reference(const Problem& problem, const Tensors& inputs,
                         const Numerics& /*numerics*/, std::size_t /*output*/) const override {
    return [&inputs, shape = shape_of(problem.shape), length = row_length(problem, 0)](
               std::int64_t row, std::span<Expected> answers) {
      for (std::int64_t i = row * length; Expected & answer : answers) {
        answer = expect_in_channel(shape, inputs, i++);
      }
    };
  }

  ChannelFunction function_;
};

}  // namespace

std::vector<const Operator*> channel_function_operators() {
  static const ChannelOperator adding("broadcast_add", "Add to each channel", ChannelFunction::add);
  static const ChannelOperator multiplying("broadcast_mul", "Multiply each channel",
                                           ChannelFunction::mul);
  static const ChannelOperator normalizing("batch_norm", "Batch norm", ChannelFunction::batch_norm);
  return {&adding, &multiplying, &normalizing};
}

ChannelShape as_channel_function(const Problem& problem) {
  return dynamic_cast<const ChannelOperator&>(*problem.op).shape_of(problem.shape);
}

}  // namespace opscope
