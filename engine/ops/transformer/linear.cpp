#include "engine/ops/transformer/linear.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/text.h"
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

/// Row `row` of w, as numbers. Rows count through all experts.
void read_weights(const Problem& problem, const Tensor& w, std::int64_t row,
                  std::span<double> values) {
  if (!problem.has_block_weights()) {
    read_values(w, row * std::ssize(values), values);
    return;
  }
  const WeightType& type = *problem.types.weights;
  const auto* block = static_cast<const std::uint8_t*>(w.data()) + row * w.spec().dims.back();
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

  void read(const LinearShape& shape, const Tensors& inputs, std::int64_t row,
            const Numerics& numerics) {
    const std::int64_t length = shape.k;
    const std::int64_t block = block_length(shape.weights);
    values.resize(length);
    ties.clear();
    read_values(inputs[0], row * length, values);
    for (std::int64_t at = 0; numerics.rounds_activations && at < length; at += block) {
      round_block(at, block);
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
  /// ggml keeps the step of a short block in f16, and that of a long one in f32.
  void round_block(std::size_t first, std::int64_t length) {
    const std::span block = std::span(values).subspan(first, length);
    const auto size = [](double value) { return std::abs(value); };
    const float step = static_cast<float>(size(std::ranges::max(block, {}, size))) / 127;
    const double stored_step = length == run_weights ? static_cast<double>(Half(step)) : step;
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
  explicit LinearOperator(bool is_grouped)
      : Operator({.name = is_grouped ? "grouped_linear" : "linear",
                  .title = is_grouped ? "Grouped linear" : "Linear",
                  .example = is_grouped ? "experts=8,m=128,n=1536,k=768" : "m=128,n=3072,k=768",
                  .dtypes = {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::f8},
                  .batch_field = "m",
                  .batch_multiplies = true,
                  .has_weight_type = true}),
        is_grouped_(is_grouped) {}

  std::vector<const Operator*> gradients() const override {
    return is_grouped_ ? Operator::gradients()
                       : std::vector{&linear_bwd_data(), &linear_bwd_weights()};
  }

  bool is_special(const Problem& problem) const override {
    const WeightFormat format = as_linear(problem).weights;
    return format != WeightFormat::plain && format != WeightFormat::q4_0 &&
           format != WeightFormat::q8_0;
  }

  std::vector<PaddableField> paddable_fields(const Shape& /*shape*/) const override {
    return {{"k", "input features"}, {"n", "output features"}};
  }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape;
    if (is_grouped_) {
      shape.fields.push_back({"experts", reader.size("experts")});
    }
    shape.fields.append(
        {{"m", reader.size("m")}, {"n", reader.size("n")}, {"k", reader.size("k")}});
    reader.finish("weights");
    if (shape.at("k") > longest_linear_sum) {
      throw InputError(fmt::format("k is past linear's limit of {}", longest_linear_sum));
    }
    require_countable("input", {shape.at("m"), shape.at("k")});
    require_countable("weights", {shape.find("experts").value_or(1), shape.at("n"), shape.at("k")});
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
    if (is_grouped_) {
      fields["experts"] = sizes.dims_as("w", {"experts", "n", "k"}).at("experts");
    }
    if (sizes.dtype == Dtype::f8) {
      sizes.accept("x_scale");
      sizes.accept("w_scale");
    }
    return fields;
  }

  std::string describe(const Shape& shape) const override {
    return fmt::format("{}x{}→{}{}", shape.at("m"), shape.at("k"), shape.at("n"),
                       is_grouped_ ? " on " + counted(shape.at("experts"), "expert") : "");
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
    if (is_grouped_) {
      specs[1].dims.insert(specs[1].dims.begin(), shape.experts);
    }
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
  std::int64_t unread_bytes(const Problem& problem) const override {
    const LinearShape shape = as_linear(problem);
    const std::int64_t idle = shape.experts - shape.busy_experts();
    return idle > 0 ? inputs(problem)[1].bytes() / shape.experts * idle : 0;
  }
  SumSizes sum_sizes(const Problem& problem) const override { return {problem.shape.at("k")}; }

  std::optional<RecordFormat> input_records(const Problem& problem,
                                            const TensorSpec& input) const override {
    if (input.dtype != Dtype::u8) {
      return std::nullopt;
    }
    const WeightType& type = *problem.types.weights;
    return RecordFormat{type.header_bytes, type.bytes - type.header_bytes - type.trailer_bytes,
                        type.trailer_bytes};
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
    const LinearShape shape = as_linear(problem);
    std::vector<double> row(shape.k);
    for (std::int64_t i = 0; problem.has_block_weights() && i < shape.experts * shape.n; ++i) {
      read_weights(problem, inputs[1], i, row);
      if (!std::ranges::all_of(row, [](double weight) { return std::abs(weight) < 0x1p127; })) {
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
        const std::int64_t own = indices[number] / shape.n;
        row.read(shape, inputs, own, numerics);
        read_weights(problem, inputs[1], shape.expert_of(own) * shape.n + indices[number] % shape.n,
                     w);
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
    for (std::int64_t job = 0; job < shape.busy_experts() * groups; ++job) {
      const std::int64_t expert = job / groups;
      const std::int64_t first = job % groups * width;
      Activations x;
      std::vector<double> y(std::min(width, shape.n - first));
      const FoldedWeights folded =
          fold_weights(problem, inputs[1], expert * shape.n + first, std::ssize(y));
      const std::int64_t end = shape.first_row_of(expert + 1);
      for (std::int64_t row = shape.first_row_of(expert); row < end; ++row) {
        x.read(shape, inputs, row, numerics);
        read_values(*got, row * shape.n + first, y);
        faults += agrees_when_folded(folded, x, y, output.spec().dtype, numerics) ? 0 : 1;
      }
    }
    return {true, faults == 0
                      ? ""
                      : fmt::format("a random projection of all of y is off at {} of {} positions",
                                    faults, groups * shape.m)};
  }

 private:
  bool is_grouped_;
};

}  // namespace

const Operator& linear() {
  static const LinearOperator op(false);
  return op;
}

const Operator& grouped_linear() {
  static const LinearOperator op(true);
  return op;
}

LinearShape as_linear(const Problem& problem) {
  const Shape& shape = problem.shape;
  return {shape.at("m"), shape.at("n"), shape.at("k"),
          static_cast<WeightFormat>(problem.types.weights ? problem.types.weights->number : 0),
          shape.find("experts").value_or(1)};
}

std::vector<MatrixProduct> as_even_products(const LinearShape& shape) {
  const std::int64_t least = shape.m / shape.experts;
  const std::int64_t busier = shape.m % shape.experts;
  std::vector<MatrixProduct> products;
  for (const auto& [count, rows] :
       {std::pair{busier, least + 1}, {shape.experts - busier, least}}) {
    if (count > 0 && rows > 0) {
      products.push_back({count, rows, shape.n, shape.k, false, true, true});
    }
  }
  return products;
}

MatrixProduct as_any_product(const Problem& problem) {
  if (problem.op->family == matmul().family) {
    return as_product(problem);
  }
  const LinearShape shape = as_linear(problem);
  if (problem.op == &linear_bwd_data()) {
    return {1, shape.m, shape.k, shape.n};
  }
  if (problem.op == &linear_bwd_weights()) {
    return {1, shape.n, shape.k, shape.m, true};
  }
  const std::vector<MatrixProduct> products = as_even_products(shape);
  if (products.size() > 1) {
    throw Unsupported("its batched product needs as many rows for each expert");
  }
  return products.front();
}

bool allows_weights(const LinearShape& shape, std::string_view weights) {
  if (weights == "f8") {
    return shape.n % 16 == 0 && shape.k % 16 == 0;
  }
  const WeightType* const type = find_weight_type(weights);
  return type == nullptr || shape.k % type->length == 0;
}

}  // namespace opscope
