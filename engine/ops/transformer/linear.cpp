#include "engine/ops/transformer/linear.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/ops/golden_sizes.h"
#include "engine/ops/tensor_queries.h"
#include "engine/ops/tolerance.h"
#include "engine/ops/transformer/row_checked.h"
#include "engine/ops/weight_types.h"
#include "kernels/arithmetic.h"
#include "kernels/random.h"

namespace opscope {
namespace {

/// The reference holds a few rows of x and w, on each thread.
constexpr std::int64_t longest_linear_sum = 1 << 22;

/// Row `row` of w, as numbers.
void read_weights(const Problem& problem, const Tensor& w, std::int64_t row,
                  std::span<double> values) {
  if (!problem.has_block_weights()) {
    read_values(w, row * std::ssize(values), values);
    return;
  }
  const WeightType& type = *problem.types.weights;
  const auto* block = static_cast<const std::uint8_t*>(w.data()) + row * w.spec().dims[1];
  for (std::size_t at = 0; at < values.size(); at += type.length, block += type.bytes) {
    type.decode(block, values.subspan(at, type.length));
  }
}

void make_blocks(const WeightType& type, std::uint64_t seed, std::span<std::uint8_t> bytes) {
#pragma omp parallel for
  for (std::int64_t number = 0; number < std::ssize(bytes) / type.bytes; ++number) {
    type.make(bytes.subspan(number * type.bytes, type.bytes), random_bits(seed, number));
  }
}

/// A row of x as a kernel multiplies it.
struct Activations {
  std::vector<double> values;
  /// Elements that lay between two codes, each with the step to the one that was not taken.
  std::vector<std::pair<std::size_t, double>> ties;

  void read(const Tensors& inputs, std::int64_t row, const Numerics& numerics) {
    const std::int64_t length = inputs[0].spec().dims[1];
    values.resize(length);
    ties.clear();
    read_values(inputs[0], row * length, values);
    for (std::int64_t at = 0; numerics.rounds_activations && at < length; at += block_weights) {
      round_block(at);
    }
    if (inputs.size() > 2) {
      const double scale = inputs[2].at(0) * inputs[3].at(0);
      std::ranges::for_each(values, [=](double& value) { value *= scale; });
    }
  }

  /// How far the ties can move a product with `weights`.
  double leeway(std::span<const double> weights) const {
    double sum = 0;
    for (const auto& [place, step] : ties) {
      sum += step * std::abs(weights[place]);
    }
    return sum;
  }

 private:
  void round_block(std::size_t first) {
    const std::span block = std::span(values).subspan(first, block_weights);
    const auto size = [](double value) { return std::abs(value); };
    const float step = static_cast<float>(size(std::ranges::max(block, {}, size))) / 127;
    const auto stored_step = static_cast<double>(Half(step));
    for (std::size_t i = 0; step > 0 && i < block.size(); ++i) {
      const double code = std::round(block[i] / step);
      if (std::abs(block[i] / step - code) > 0.4999) {
        ties.emplace_back(first + i, stored_step);
      }
      block[i] = code * stored_step;
    }
  }
};

/// Some neighbouring rows of w, added up with random signs.
struct FoldedWeights {
  std::vector<double> signs;
  std::vector<double> sums;
  std::vector<double> squares;
};

FoldedWeights fold_weights(const Problem& problem, const Tensor& w, std::int64_t first,
                           std::int64_t count) {
  const LinearShape shape = as_linear(problem);
  FoldedWeights folded{std::vector<double>(count), std::vector<double>(shape.k),
                       std::vector<double>(shape.k)};
  std::vector<double> row(shape.k);
  for (std::int64_t j = 0; j < count; ++j) {
    const double sign = folded.signs[j] = random_bits(1, first + j) % 2 == 0 ? 1 : -1;
    read_weights(problem, w, first + j, row);
    for (std::int64_t i = 0; i < shape.k; ++i) {
      folded.sums[i] += sign * row[i];
      folded.squares[i] += row[i] * row[i];
    }
  }
  return folded;
}

/// `y` are the outputs that belong to the folded rows of w.
bool agrees_when_folded(const FoldedWeights& folded, const Activations& row,
                        std::span<const double> y, Dtype dtype, const Numerics& numerics) {
  const std::vector<double>& x = row.values;
  double want = 0;
  double squares = 0;
#pragma omp simd reduction(+ : want, squares)
  for (std::size_t i = 0; i < x.size(); ++i) {
    want += x[i] * folded.sums[i];
    squares += x[i] * x[i] * folded.squares[i];
  }
  double got = 0;
  double got_squares = 0;
  for (std::size_t j = 0; j < y.size(); ++j) {
    got += folded.signs[j] * y[j];
    got_squares += y[j] * y[j];
  }
  // The elements' errors get random signs, so their scales add in quadrature.
  const double tolerance =
      sum_tolerance(dtype, numerics, {std::ssize(x), std::sqrt(squares), std::sqrt(got_squares)}) +
      row.leeway(folded.sums);
  return std::isfinite(tolerance) && std::abs(got - want) <= tolerance;
}

class LinearOperator final : public Operator {
 public:
  LinearOperator()
      : Operator({.name = "linear",
                  .title = "Linear",
                  .example = "m=128,n=3072,k=768",
                  .dtypes = {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::f8},
                  .batch_field = "m",
                  .batch_multiplies = true,
                  .has_weight_type = true}) {}

  std::vector<PaddableField> paddable_fields(const Shape& /*shape*/) const override {
    return {{"k", "input features"}, {"n", "output features"}};
  }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape{{{"m", reader.size("m")}, {"n", reader.size("n")}, {"k", reader.size("k")}}};
    reader.finish("weights");
    if (shape.at("k") > longest_linear_sum) {
      throw InputError(fmt::format("k is past linear's limit of {}", longest_linear_sum));
    }
    require_countable("input", {shape.at("m"), shape.at("k")});
    require_countable("weights", {shape.at("n"), shape.at("k")});
    require_countable("output", {shape.at("m"), shape.at("n")});
    return shape;
  }

  void require_weights(const Problem& problem) const override {
    const WeightType& type = *problem.types.weights;
    if (!problem.has_block_weights()) {
      throw InputError(fmt::format("{0} weights need the dtype {0}, not {1}", type.name,
                                   name_of(problem.types.input)));
    }
    if (problem.types.input == Dtype::f8) {
      throw InputError(
          fmt::format("{} weights need the dtype f32, f16 or bf16, not f8", type.name));
    }
    if (problem.shape.at("k") % type.length != 0) {
      throw InputError(fmt::format("{} weights need a k that is a multiple of {}, not {}",
                                   type.name, type.length, problem.shape.at("k")));
    }
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    Fields fields = sizes.dims_as("x", {"m", "k"});
    fields.merge(sizes.dims_as("y", {"m", "n"}));
    if (sizes.words.contains("weights")) {
      fields["weights"] = sizes.words.at("weights");
    }
    return fields;
  }

  std::string describe(const Shape& shape) const override {
    return fmt::format("{}x{}→{}", shape.at("m"), shape.at("k"), shape.at("n"));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const LinearShape shape = as_linear(problem);
    const WeightType plain{.element = problem.types.input, .bytes = 1};
    const WeightType& type = problem.types.weights != nullptr && problem.has_block_weights()
                                 ? *problem.types.weights
                                 : plain;
    std::vector<TensorSpec> specs{
        {"x", TensorRole::activation, problem.types.input, {shape.m, shape.k}},
        {"w", TensorRole::filter, type.element, {shape.n, shape.k / type.length * type.bytes}}};
    if (problem.types.input == Dtype::f8) {
      specs.push_back({"x_scale", TensorRole::scalar, Dtype::f32, {1}});
      specs.push_back({"w_scale", TensorRole::scalar, Dtype::f32, {1}});
    }
    return specs;
  }

  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    return {TensorSpec{"y",
                       TensorRole::activation,
                       problem.types.input == Dtype::f8 ? Dtype::bf16 : problem.types.input,
                       {problem.shape.at("m"), problem.shape.at("n")}}};
  }

  double flops(const Problem& problem) const override {
    return 2 * static_cast<double>(problem.first_output().size()) *
           static_cast<double>(problem.shape.at("k"));
  }
  SumSizes sum_sizes(const Problem& problem) const override { return {problem.shape.at("k")}; }

  std::optional<RecordFormat> input_records(const Problem& problem,
                                            const TensorSpec& input) const override {
    if (input.dtype != Dtype::u8) {
      return std::nullopt;
    }
    const WeightType& type = *problem.types.weights;
    return RecordFormat{type.header_bytes, type.bytes - type.header_bytes};
  }

  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    if (problem.has_block_weights()) {
      make_blocks(*problem.types.weights, source.seed, tensors[1].as<std::uint8_t>());
    }
    if (problem.types.input == Dtype::f8) {
      tensors[2].set(0, 0.75);
      tensors[3].set(0, 0.3);
    }
    return tensors;
  }

  void validate(const Problem& problem, const Tensors& inputs) const override {
    std::vector<double> row(problem.shape.at("k"));
    for (std::int64_t i = 0; problem.has_block_weights() && i < problem.shape.at("n"); ++i) {
      read_weights(problem, inputs[1], i, row);
      if (!std::ranges::all_of(row, [](double weight) { return std::isfinite(weight); })) {
        throw InputError(fmt::format("a scale in row {} of w is not finite", i));
      }
    }
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics, std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    const LinearShape shape = as_linear(problem);
    const Dtype dtype = problem.out_dtype();
    std::vector<Expected> answers(indices.size());
#pragma omp parallel
    {
      Activations row;
      const std::vector<double>& x = row.values;
      std::vector<double> w(shape.k);
#pragma omp for
      for (std::size_t number = 0; number < indices.size(); ++number) {
        row.read(inputs, indices[number] / shape.n, numerics);
        read_weights(problem, inputs[1], indices[number] % shape.n, w);
        double sum = 0;
        double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
        for (std::int64_t i = 0; i < shape.k; ++i) {
          sum += x[i] * w[i];
          squares += x[i] * w[i] * x[i] * w[i];
        }
        answers[number] = {
            sum, sum_tolerance(dtype, numerics, {shape.k, std::sqrt(squares), std::abs(sum)}) +
                     row.leeway(w)};
      }
    }
    return answers;
  }

  Projection project(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                     const Tensor& output) const override {
    constexpr double affordable_flops = 3e8;
    const LinearShape shape = as_linear(problem);
    const auto width =
        static_cast<std::int64_t>(std::clamp(flops(problem) / affordable_flops, 4.0, 1024.0));
    const std::int64_t groups = divide_up(shape.n, width);
    const HostView got(output);
    std::int64_t faults = 0;
#pragma omp parallel for reduction(+ : faults)
    for (std::int64_t group = 0; group < groups; ++group) {
      const std::int64_t first = group * width;
      Activations x;
      std::vector<double> y(std::min(width, shape.n - first));
      const FoldedWeights folded = fold_weights(problem, inputs[1], first, std::ssize(y));
      for (std::int64_t row = 0; row < shape.m; ++row) {
        x.read(inputs, row, numerics);
        read_values(*got, row * shape.n + first, y);
        faults += agrees_when_folded(folded, x, y, output.spec().dtype, numerics) ? 0 : 1;
      }
    }
    return {true, faults == 0
                      ? ""
                      : fmt::format("a random projection of all of y is off at {} of {} positions",
                                    faults, groups * shape.m)};
  }
};

}  // namespace

const Operator& linear() {
  static const LinearOperator op;
  return op;
}

LinearShape as_linear(const Problem& problem) {
  const Shape& shape = problem.shape;
  return {shape.at("m"), shape.at("n"), shape.at("k"),
          static_cast<WeightFormat>(problem.types.weights ? problem.types.weights->number : 0)};
}

MatrixProduct as_any_product(const Problem& problem) {
  if (problem.op != &linear()) {
    return as_product(problem);
  }
  const LinearShape shape = as_linear(problem);
  return {1, shape.m, shape.n, shape.k, false, true, true};
}

bool allows_weights(const LinearShape& shape, std::string_view weights) {
  if (weights == "f8") {
    return shape.n % 16 == 0 && shape.k % 16 == 0;
  }
  const WeightType* const type = find_weight_type(weights);
  return type == nullptr || shape.k % type->length == 0;
}

}  // namespace opscope
