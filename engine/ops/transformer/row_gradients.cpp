#include <cmath>
#include <deque>
#include <numbers>

#include "engine/base/names.h"
#include "engine/ops/tolerance.h"
#include "engine/ops/transformer/gradient_of.h"
#include "engine/ops/transformer/row_checked.h"
#include "engine/ops/transformer/row_functions.h"

namespace opscope {
namespace {

/// Where no element depends on its neighbours, the reference takes this many at a time.
constexpr std::int64_t elements_at_a_time = 16;

/// The derivative of `gate_of`.
double gate_slope(RowFunction function, double x) {
  if (function == RowFunction::gelu_erf) {
    return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  }
  const double gate = gate_of(function, x);
  const double inner = function == RowFunction::gelu_tanh
                           ? std::sqrt(8 / std::numbers::pi) * (1 + 3 * 0.044715 * x * x)
                           : 1;
  return gate * (1 - gate) * inner;
}

/// Its inputs are dy, x and perhaps up, and it gives a gradient for each but dy.
class ActivationGradient final : public GradientOf<RowCheckedOperator> {
 public:
  explicit ActivationGradient(const Operator& forward)
      : GradientOf(forward, "_bwd", "gradient", 1) {}

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    return tensors(problem, "dy", "x", "up");
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    const std::vector<TensorSpec> specs = tensors(problem, "dy", "dx", "dup");
    return {specs.begin() + 1, specs.end()};
  }
  double flops(const Problem& problem) const override {
    const RowShape shape = as_row_function(problem);
    const double each = shape.function == RowFunction::relu ? 1 : 10;
    return each * static_cast<double>(shape.rows * shape.cols);
  }

  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors made = Operator::make_inputs(problem, source);
    for (Tensor& tensor : made) {
      const double gain = (tensor.spec().name == "x" ? 4 : 1) * shrinking_factor(tensor);
      change_rows(tensor, [gain](std::int64_t /*row*/) { return RowChange{gain}; });
    }
    return made;
  }

 private:
  static std::vector<TensorSpec> tensors(const Problem& problem, const char* first,
                                         const char* second, const char* if_gated) {
    const RowShape shape = as_row_function(problem);
    std::vector<TensorSpec> specs;
    for (const char* own : {first, second, if_gated}) {
      specs.push_back({own, TensorRole::activation, problem.types.input, {shape.rows, shape.cols}});
    }
    specs.resize(is_gated(shape.function) ? 3 : 2);
    return specs;
  }

  std::int64_t row_length(const Problem& /*problem*/, std::size_t /*output*/) const override {
    return elements_at_a_time;
  }

  static Expected of_x(RowFunction function, Dtype dtype, double passed, double x) {
    if (function == RowFunction::relu) {
      return {x > 0 ? passed : 0, narrowing_tolerance(dtype, 0)};
    }
    const double gate = gate_of(function, x);
    const double bend = x * gate_slope(function, x);
    // A gate near 1 has an absolute error, which x and the inner derivative multiply.
    const double reach = std::min(std::abs(x), 20.0);
    const double gain =
        function == RowFunction::gelu_tanh ? reach * (2 + reach * reach / 4) : reach;
    return {passed * (gate + bend),
            std::abs(passed) * f32_rounding_error * (32 + 8 * gain) +
                narrowing_tolerance(dtype, std::abs(passed) * (gate + std::abs(bend)))};
  }

  RowReference reference(const Problem& problem, const Tensors& inputs,
                         const Numerics& /*numerics*/, std::size_t output) const override {
    return [&inputs, output, function = activation_of(as_row_function(problem).function),
            dtype = problem.types.input](std::int64_t row, std::span<Expected> answers) {
      for (std::int64_t i = row * elements_at_a_time; Expected & answer : answers) {
        const double dy = inputs[0].at(i);
        const double x = inputs[1].at(i);
        if (output == 0) {
          answer = of_x(function, dtype, inputs.size() > 2 ? dy * inputs[2].at(i) : dy, x);
        } else {
          const double value = dy * x * gate_of(function, x);
          answer = {value, 32 * f32_rounding_error * std::abs(dy * x) +
                               narrowing_tolerance(dtype, std::abs(value))};
        }
        ++i;
      }
    };
  }
};

/// Its inputs are dy, x, w, and what a forward pass kept of each row: rstd and perhaps the mean.
class NormGradient final : public GradientOf<RowCheckedOperator> {
 public:
  explicit NormGradient(const Operator& forward)
      : GradientOf(forward, "_bwd", "gradients", 1), is_centred_(forward.name == "layer_norm") {}

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const RowShape shape = as_row_function(problem);
    const Dtype dtype = problem.types.input;
    std::vector<TensorSpec> specs{{"dy", TensorRole::activation, dtype, {shape.rows, shape.cols}},
                                  {"x", TensorRole::activation, dtype, {shape.rows, shape.cols}},
                                  {"w", TensorRole::filter, dtype, {shape.cols}},
                                  {"rstd", TensorRole::activation, Dtype::f32, {shape.rows, 1}},
                                  {"mean", TensorRole::activation, Dtype::f32, {shape.rows, 1}}};
    specs.resize(is_centred_ ? 5 : 4);
    return specs;
  }

  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    const RowShape shape = as_row_function(problem);
    const Dtype dtype = problem.types.input;
    std::vector<TensorSpec> specs{{"dx", TensorRole::activation, dtype, {shape.rows, shape.cols}},
                                  {"dw", TensorRole::filter, dtype, {shape.cols}},
                                  {"dbias", TensorRole::bias, dtype, {shape.cols}}};
    specs.resize(is_centred_ ? 3 : 2);
    return specs;
  }

  double flops(const Problem& problem) const override {
    return (is_centred_ ? 13 : 9) * static_cast<double>(problem.first_output().size());
  }

  /// Rows differ in their mean and their size. rstd stays small enough for f16 to hold the answer.
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors made = Operator::make_inputs(problem, source);
    for (Tensor& tensor : std::span(made).first(3)) {
      const double unit = shrinking_factor(tensor);
      const double offset = tensor.spec().name == "w" ? 0 : 0.25;
      change_rows(tensor, [=](std::int64_t row) {
        return RowChange{unit / static_cast<double>(1 + row % 3), row % 2 == 0 ? offset : -offset};
      });
    }
    const RowShape shape = as_row_function(problem);
    const auto count = static_cast<double>(shape.cols);
#pragma omp parallel for
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      std::vector<double> x(shape.cols);
      read_values(made[1], row * shape.cols, x);
      double mean = 0;
      double squares = 0;
      for (const double value : x) {
        mean += is_centred_ ? value / count : 0;
        squares += value * value / count;
      }
      made[3].set(row, 1 / std::sqrt(std::max(squares - mean * mean + shape.eps, 0x1p-6)));
      if (is_centred_) {
        made[4].set(row, mean);
      }
    }
    return made;
  }

 private:
  /// Of a row's terms, and of their magnitudes.
  struct Mean {
    double value = 0;
    double size = 0;
  };

  std::int64_t row_length(const Problem& problem, std::size_t output) const override {
    return output == 0 ? problem.shape.at("cols") : elements_at_a_time;
  }

  void expect_dx(const Tensors& inputs, std::int64_t row, std::span<Expected> answers) const {
    const std::int64_t cols = std::ssize(answers);
    const auto count = static_cast<double>(cols);
    const double rstd = inputs[3].at(row);
    const double mean = is_centred_ ? inputs[4].at(row) : 0;
    std::vector<double> passed(cols);
    std::vector<double> x(cols);
    read_values(inputs[0], row * cols, passed);
    read_values(inputs[1], row * cols, x);
    Mean shift;
    Mean stretch;
    for (std::int64_t i = 0; i < cols; ++i) {
      passed[i] *= inputs[2].at(i);
      shift.value += is_centred_ ? passed[i] / count : 0;
      shift.size += is_centred_ ? std::abs(passed[i]) / count : 0;
      stretch.value += passed[i] * (x[i] - mean) * rstd / count;
      stretch.size += std::abs(passed[i] * rstd) * (std::abs(x[i]) + std::abs(mean)) / count;
    }
    const double error = sum_tolerance(Dtype::f32, {}, {cols + 8, 0, 1});
    for (std::int64_t i = 0; i < cols; ++i) {
      const double along = (x[i] - mean) * rstd * stretch.value;
      const double summed = std::abs(passed[i]) + shift.size +
                            (std::abs(x[i]) + std::abs(mean)) * std::abs(rstd) * stretch.size;
      const double size = std::abs(passed[i]) + std::abs(shift.value) + std::abs(along);
      answers[i] = {rstd * (passed[i] - shift.value - along),
                    error * std::abs(rstd) * summed +
                        narrowing_tolerance(inputs[0].spec().dtype, std::abs(rstd) * size)};
    }
  }

  /// Of dw, or else of dbias.
  void expect_column_sums(const Tensors& inputs, const Numerics& numerics, bool weighs,
                          std::int64_t first, std::span<Expected> answers) const {
    const std::vector<std::int64_t>& dims = inputs[0].spec().dims;
    std::vector<double> dy(answers.size());
    std::vector<double> x(answers.size());
    std::vector<double> sums(answers.size());
    std::vector<double> squares(answers.size());
    for (std::int64_t row = 0; row < dims[0]; ++row) {
      read_values(inputs[0], row * dims[1] + first, dy);
      read_values(inputs[1], row * dims[1] + first, x);
      const double rstd = inputs[3].at(row);
      const double mean = is_centred_ ? inputs[4].at(row) : 0;
      for (std::size_t i = 0; i < answers.size(); ++i) {
        const double size = weighs ? dy[i] * (std::abs(x[i]) + std::abs(mean)) * rstd : dy[i];
        sums[i] += weighs ? dy[i] * (x[i] - mean) * rstd : dy[i];
        squares[i] += size * size;
      }
    }
    for (std::size_t i = 0; i < answers.size(); ++i) {
      answers[i] = {sums[i], sum_tolerance(inputs[0].spec().dtype, numerics,
                                           {dims[0], std::sqrt(squares[i]), std::abs(sums[i])})};
    }
  }

  RowReference reference(const Problem& /*problem*/, const Tensors& inputs,
                         const Numerics& numerics, std::size_t output) const override {
    return [this, &inputs, numerics, output](std::int64_t row, std::span<Expected> answers) {
      if (output == 0) {
        expect_dx(inputs, row, answers);
      } else {
        expect_column_sums(inputs, numerics, output == 1, row * elements_at_a_time, answers);
      }
    };
  }

  bool is_centred_;
};

template <class Gradient>
std::deque<Gradient> gradients_for(std::initializer_list<const char*> names) {
  std::deque<Gradient> made;
  for (const char* name : names) {
    made.emplace_back(*find_named(row_function_operators(), name, "op", &Operator::name));
  }
  return made;
}

}  // namespace

std::vector<const Operator*> row_gradient_operators() {
  static const auto norms = gradients_for<NormGradient>({"rms_norm", "layer_norm"});
  static const auto activations =
      gradients_for<ActivationGradient>({"swiglu", "geglu", "gelu", "relu", "silu"});
  const auto address = [](const Operator& op) { return &op; };
  std::vector<const Operator*> all = mapped<const Operator*>(norms, address);
  std::ranges::transform(activations, std::back_inserter(all), address);
  return all;
}

}  // namespace opscope
