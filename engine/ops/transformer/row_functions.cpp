#include "engine/ops/transformer/row_functions.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/base/names.h"
#include "engine/ops/golden_sizes.h"
#include "engine/ops/tolerance.h"
#include "engine/ops/transformer/row_checked.h"

namespace opscope {
namespace {

/// The reference holds a whole row, on each thread.
constexpr std::int64_t longest_mixed_row = 1 << 22;

struct RowFunctionInfo {
  std::string name;
  std::string title;
  RowFunction function;
  double flops;  ///< For each element. A function such as exp counts as one.
  std::vector<std::string> more_inputs;
};

/// The relative error that an f32 sum of this many positive terms may have.
double positive_sum_error(std::size_t terms) {
  return sum_tolerance(Dtype::f32, {}, {static_cast<std::int64_t>(terms), 0, 1});
}

void expect_norm(const Tensors& inputs, double eps, std::span<const double> x,
                 std::span<Expected> answers) {
  const bool is_centred = inputs.size() == 3;
  const auto count = static_cast<double>(x.size());
  const double mean = is_centred ? std::reduce(x.begin(), x.end()) / count : 0;
  double squares = 0;
  for (const double value : x) {
    squares += (value - mean) * (value - mean);
  }
  const double scale = 1 / std::sqrt(squares / count + eps);
  const double mean_size = is_centred ? std::abs(mean) + std::sqrt(squares / count) : 0;
  const double error = positive_sum_error(x.size());
  const Dtype dtype = inputs[0].spec().dtype;
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    const double gain = scale * inputs[1].at(i);
    const double bias = is_centred ? inputs[2].at(i) : 0;
    const double size = std::abs((x[i] - mean) * gain) + std::abs(bias);
    answers[i] = {(x[i] - mean) * gain + bias,
                  error * (size + mean_size * std::abs(gain)) + narrowing_tolerance(dtype, size)};
  }
}

void expect_softmax(Dtype dtype, std::span<const double> x, std::span<Expected> answers) {
  const double largest = std::ranges::max(x);
  double sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    sum += answers[i].value = std::exp(x[i] - largest);
  }
  const double sum_error = positive_sum_error(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double share = answers[i].value / sum;
    const double exponent_error = 4 * f32_rounding_error * (4 + std::abs(x[i]) + std::abs(largest));
    answers[i] = {share, share * (sum_error + exponent_error) + narrowing_tolerance(dtype, share)};
  }
}

Expected expect_element(const RowShape& shape, Dtype dtype, double x, double other) {
  const RowFunction function = shape.function;
  if (function == RowFunction::clip) {
    const double value = std::clamp<double>(x, shape.low, shape.high);
    return {value, narrowing_tolerance(dtype, value == x ? 0 : std::abs(value))};
  }
  if (function == RowFunction::relu) {
    return {std::max(x, 0.0), narrowing_tolerance(dtype, 0)};
  }
  if (function == RowFunction::add || function == RowFunction::mul) {
    const double value = function == RowFunction::add ? x + other : x * other;
    return {value,
            f32_rounding_error * std::abs(value) + narrowing_tolerance(dtype, std::abs(value))};
  }
  // Libraries approximate the gate to an absolute error, which is large beside a gate near 0.
  const double passed = is_gated(function) ? x * other : x;
  const double factor = function == RowFunction::sigmoid ? 1 : passed;
  const double value = factor * gate_of(activation_of(function), x);
  return {value,
          32 * f32_rounding_error * std::abs(factor) + narrowing_tolerance(dtype, std::abs(value))};
}

class RowFunctionOperator final : public RowCheckedOperator {
 public:
  explicit RowFunctionOperator(RowFunctionInfo info)
      : RowCheckedOperator({.name = info.name,
                            .title = info.title,
                            .example = "rows=512,cols=1024",
                            .batch_field = "rows",
                            .batch_multiplies = true,
                            .is_light = true}),
        info_(std::move(info)) {}

  bool is_norm() const { return info_.function < RowFunction::softmax; }

  std::vector<const Operator*> gradients() const override {
    std::vector<const Operator*> own = row_gradient_operators();
    std::erase_if(own, [&](const Operator* op) { return op->family != family; });
    return own;
  }

  RowShape shape_of(const Shape& shape) const {
    const RowFunction approximated =
        is_gated(info_.function) ? RowFunction::geglu_tanh : RowFunction::gelu_tanh;
    return {shape.find("tanh") == 1 ? approximated : info_.function,
            shape.at("rows"),
            shape.at("cols"),
            is_norm() ? static_cast<float>(shape.fields.back().real()) : 0,
            static_cast<float>(shape.find("low").value_or(0)),
            static_cast<float>(shape.find("high").value_or(0))};
  }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape{{{"rows", reader.size("rows")}, {"cols", reader.size("cols")}}};
    if (activation_of(info_.function) == RowFunction::gelu_erf) {
      const bool approximates = reader.flag("tanh", false);
      shape.fields.push_back({"tanh", approximates ? 1 : 0, approximates});
    }
    if (info_.function == RowFunction::clip) {
      const std::int64_t low = reader.number("low", -widest_clip, widest_clip).value_or(0);
      const std::int64_t high = reader.number("high", -widest_clip, widest_clip).value_or(6);
      if (low >= high) {
        throw InputError(fmt::format("low ({}) must be below high ({})", low, high));
      }
      shape.fields.append({{"low", low, low != 0}, {"high", high, high != 6}});
    }
    if (is_norm()) {
      shape.fields.push_back(reader.small_real("eps", 1e-5));
    }
    reader.finish();
    const RowShape rows = shape_of(shape);
    if (rows.mixes_columns() && rows.cols > longest_mixed_row) {
      throw InputError(fmt::format("cols is past {}'s limit of {}", name, longest_mixed_row));
    }
    require_countable("input", {rows.rows, rows.cols});
    return shape;
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    return sizes.dims_as("x", {"rows", "cols"});
  }

  std::string field_label(const std::string& field) const override {
    if (field == "eps") {
      return "Epsilon";
    }
    if (field == "low" || field == "high") {
      return "Bounds";
    }
    return field == "tanh" ? "Approximate" : "Size";
  }
  std::string describe(const Shape& shape) const override {
    return fmt::format("{} {}x{}{}", name, shape.at("rows"), shape.at("cols"),
                       shape.find("tanh") == 1 ? " tanh" : "");
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const RowShape shape = shape_of(problem.shape);
    std::vector<TensorSpec> specs{
        {"x", TensorRole::activation, problem.types.input, {shape.rows, shape.cols}}};
    for (const std::string& input : info_.more_inputs) {
      const TensorRole parameter = input == "bias" ? TensorRole::bias : TensorRole::filter;
      specs.push_back(shape.mixes_columns()
                          ? TensorSpec{input, parameter, problem.types.input, {shape.cols}}
                          : TensorSpec{input, specs[0].role, problem.types.input, specs[0].dims});
    }
    return specs;
  }

  double flops(const Problem& problem) const override {
    return info_.flops * static_cast<double>(problem.first_output().size());
  }

  /// Rows differ in their mean and their size, and reach where a shortcut overflows or strays.
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    const RowFunction function = info_.function;
    if (function == RowFunction::relu || function == RowFunction::add) {
      return tensors;
    }
    const double unit = shrinking_factor(tensors[0]);
    change_rows(tensors[0], [=](std::int64_t row) -> RowChange {
      if (function == RowFunction::softmax) {
        return {4 * unit, row % 61 == 0 ? 100.0 : 0};
      }
      if (function > RowFunction::softmax) {
        return {(function == RowFunction::clip ? 8 : 4) * unit};
      }
      constexpr std::array<RowChange, 3> changes{{{1, 0.5}, {2, -2}, {1.0 / 64, 1.0 / 64}}};
      return {changes.at(row % 3).gain * unit, changes.at(row % 3).offset};
    });
    return tensors;
  }

 private:
  std::int64_t row_length(const Problem& problem, std::size_t /*output*/) const override {
    const RowShape shape = shape_of(problem.shape);
    return shape.mixes_columns() ? shape.cols : 16;
  }

  RowReference reference(const Problem& problem, const Tensors& inputs,
                         const Numerics& /*numerics*/, std::size_t /*output*/) const override {
    return [&inputs, shape = shape_of(problem.shape), dtype = problem.types.input,
            length = row_length(problem, 0)](std::int64_t row, std::span<Expected> answers) {
      if (shape.function > RowFunction::softmax) {
        for (std::int64_t i = row * length; Expected & answer : answers) {
          answer = expect_element(shape, dtype, inputs.front().at(i), inputs.back().at(i));
          ++i;
        }
        return;
      }
      std::vector<double> x(length);
      read_values(inputs[0], row * length, x);
      if (shape.function == RowFunction::softmax) {
        expect_softmax(dtype, x, answers);
      } else {
        expect_norm(inputs, shape.eps, x, answers);
      }
    };
  }

  RowFunctionInfo info_;
};

}  // namespace

std::vector<const Operator*> row_function_operators() {
  static const std::array operators{
      RowFunctionOperator({"rms_norm", "RMS norm", RowFunction::rms_norm, 4, {"w"}}),
      RowFunctionOperator({"layer_norm", "Layer norm", RowFunction::layer_norm, 7, {"w", "bias"}}),
      RowFunctionOperator({"softmax", "Softmax", RowFunction::softmax, 5}),
      RowFunctionOperator({"swiglu", "SwiGLU", RowFunction::swiglu, 4, {"up"}}),
      RowFunctionOperator({"geglu", "GeGLU", RowFunction::geglu_erf, 6, {"up"}}),
      RowFunctionOperator({"gelu", "GELU", RowFunction::gelu_erf, 5}),
      RowFunctionOperator({"relu", "ReLU", RowFunction::relu, 1}),
      RowFunctionOperator({"silu", "SiLU", RowFunction::silu, 3}),
      RowFunctionOperator({"add", "Addition", RowFunction::add, 1, {"z"}}),
      RowFunctionOperator({"mul", "Multiplication", RowFunction::mul, 1, {"z"}}),
      RowFunctionOperator({"sigmoid", "Sigmoid", RowFunction::sigmoid, 3}),
      RowFunctionOperator({"clip", "Clip", RowFunction::clip, 2})};
  std::vector<const Operator*> all(operators.size());
  std::ranges::transform(operators, all.begin(), [](const Operator& op) { return &op; });
  return all;
}

RowShape as_row_function(const Problem& problem) {
  const Operator* const forward =
      find_named(row_function_operators(), problem.op->family, "op", &Operator::name);
  return dynamic_cast<const RowFunctionOperator&>(*forward).shape_of(problem.shape);
}

double gate_of(RowFunction function, double x) {
  if (function == RowFunction::gelu_erf) {
    return std::erfc(-x / std::numbers::sqrt2) / 2;
  }
  const double logit = function == RowFunction::gelu_tanh
                           ? std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)
                           : x;
  return 1 / (1 + std::exp(-logit));
}

}  // namespace opscope
