#include "engine/ops/transformer/linear.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "engine/base/names.h"
#include "engine/model/golden_sizes.h"
#include "engine/model/tensor_queries.h"
#include "engine/ops/transformer/row_checked.h"
#include "kernels/arithmetic.h"
#include "kernels/random.h"

namespace opscope {
namespace {

/// The reference holds a few rows of x and w, on each thread.
constexpr std::int64_t longest_linear_sum = 1 << 22;

double block_scale(const std::uint8_t* block) {
  Half scale;
  std::memcpy(&scale.bits, block, sizeof(scale.bits));
  return static_cast<double>(scale);
}

/// Row `row` of w, as numbers.
void read_weights(const LinearShape& shape, const Tensor& w, std::int64_t row,
                  std::span<double> values) {
  if (shape.weights == WeightFormat::plain) {
    read_values(w, row * shape.k, values);
    return;
  }
  const auto* block = static_cast<const std::uint8_t*>(w.data()) + row * w.spec().dims[1];
  for (std::int64_t at = 0; at < shape.k; at += block_weights) {
    const double scale = block_scale(block);
    const std::uint8_t* const codes = block + block_scale_bytes;
    constexpr std::int64_t half = block_weights / 2;
    for (std::int64_t j = 0; j < half; ++j) {
      const bool is_wide = shape.weights == WeightFormat::q8_0;
      values[at + j] = scale * (is_wide ? static_cast<std::int8_t>(codes[j]) : codes[j] % 16 - 8);
      values[at + half + j] =
          scale * (is_wide ? static_cast<std::int8_t>(codes[half + j]) : codes[j] / 16 - 8);
    }
    block += block_bytes(shape.weights);
  }
}

/// Turns drawn bytes, in which 128 stands for 0, into blocks whose weights are within about ±1.
void make_blocks(WeightFormat format, std::uint64_t seed, Tensor& bytes) {
  const std::int64_t length = block_bytes(format);
  const bool is_wide = format == WeightFormat::q8_0;
  const auto to_code = static_cast<std::uint8_t>(is_wide ? 0x80 : 0x08);
  // Blocks take their scales from these, of either sign as ggml's q4_0 has them.
  std::array<Half, 256> scales{};
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const double size = (1 + static_cast<double>(i) / 256) / (is_wide ? 256 : 16);
    scales[i] = Half(i % 2 == 0 || is_wide ? size : -size);
  }
  std::uint8_t* const data = bytes.as<std::uint8_t>().data();
  const std::int64_t blocks = bytes.spec().size() / length;
#pragma omp parallel for
  for (std::int64_t number = 0; number < blocks; ++number) {
    std::uint8_t* const block = data + number * length;
    std::for_each(block, block + length, [=](std::uint8_t& byte) { byte ^= to_code; });
    std::memcpy(block, &scales[random_bits(seed, number) % scales.size()], block_scale_bytes);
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

FoldedWeights fold_weights(const LinearShape& shape, const Tensor& w, std::int64_t first,
                           std::int64_t count) {
  FoldedWeights folded{std::vector<double>(count), std::vector<double>(shape.k),
                       std::vector<double>(shape.k)};
  std::vector<double> row(shape.k);
  for (std::int64_t j = 0; j < count; ++j) {
    const double sign = folded.signs[j] = random_bits(1, first + j) % 2 == 0 ? 1 : -1;
    read_weights(shape, w, first + j, row);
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

class LinearOperator final : public TransformerOperator {
 public:
  std::string_view name() const override { return "linear"; }
  std::string_view title() const override { return "Linear"; }
  std::string_view example() const override { return "m=128,n=3072,k=768"; }
  std::vector<Dtype> dtypes() const override {
    return {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::f8};
  }
  std::string_view batch_field() const override { return "m"; }
  bool batch_multiplies() const override { return true; }
  std::vector<PaddableField> paddable_fields(const Shape& /*shape*/) const override {
    return {{"k", "input features"}, {"n", "output features"}};
  }

  Shape make_shape(Fields fields, Dtype dtype) const override {
    FieldReader reader(std::move(fields));
    Shape shape{{{"m", reader.size("m")}, {"n", reader.size("n")}, {"k", reader.size("k")}}};
    const std::string weights = to_lower(reader.text("weights").value_or("float"));
    reader.finish();
    const WeightFormat format = parse_weight_format(weights);
    const bool has_blocks = format != WeightFormat::plain;
    if (!has_blocks && weights != "float" && weights != name_of(dtype)) {
      throw InputError(
          fmt::format("{0} weights need the dtype {0}, not {1}", weights, name_of(dtype)));
    }
    if (has_blocks && dtype == Dtype::f8) {
      throw InputError(weights + " weights need the dtype f32, f16 or bf16, not f8");
    }
    if (has_blocks && shape.at("k") % block_weights != 0) {
      throw InputError(fmt::format("{} weights need a k that is a multiple of {}, not {}", weights,
                                   block_weights, shape.at("k")));
    }
    if (shape.at("k") > longest_linear_sum) {
      throw InputError(fmt::format("k is past linear's limit of {}", longest_linear_sum));
    }
    shape.fields.push_back(
        {"weights", static_cast<std::int64_t>(format), has_blocks, has_blocks ? weights : "float"});
    require_countable("input", {shape.at("m"), shape.at("k")});
    require_countable("weights", {shape.at("n"), shape.at("k")});
    require_countable("output", {shape.at("m"), shape.at("n")});
    return shape;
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
    const ShapeField& weights = shape.fields.back();
    return fmt::format("{}x{}→{}{}", shape.at("m"), shape.at("k"), shape.at("n"),
                       weights.in_key ? ' ' + weights.word : "");
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const auto [m, n, k, weights] = as_linear(problem.shape);
    const bool is_plain = weights == WeightFormat::plain;
    std::vector<TensorSpec> specs{{"x", TensorRole::activation, problem.dtype, {m, k}},
                                  {"w",
                                   TensorRole::filter,
                                   is_plain ? problem.dtype : Dtype::u8,
                                   {n, is_plain ? k : k / block_weights * block_bytes(weights)}}};
    if (problem.dtype == Dtype::f8) {
      specs.push_back({"x_scale", TensorRole::scalar, Dtype::f32, {1}});
      specs.push_back({"w_scale", TensorRole::scalar, Dtype::f32, {1}});
    }
    return specs;
  }

  TensorSpec output(const Problem& problem) const override {
    return {"y",
            TensorRole::activation,
            problem.dtype == Dtype::f8 ? Dtype::bf16 : problem.dtype,
            {problem.shape.at("m"), problem.shape.at("n")}};
  }

  double flops(const Problem& problem) const override {
    return 2 * static_cast<double>(output(problem).size()) *
           static_cast<double>(problem.shape.at("k"));
  }
  SumSizes sum_sizes(const Problem& problem) const override { return {problem.shape.at("k")}; }

  std::optional<RecordFormat> input_records(const Problem& problem,
                                            const TensorSpec& input) const override {
    if (input.dtype != Dtype::u8) {
      return std::nullopt;
    }
    return RecordFormat{block_scale_bytes,
                        block_bytes(as_linear(problem.shape).weights) - block_scale_bytes};
  }

  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    if (const WeightFormat format = as_linear(problem.shape).weights;
        format != WeightFormat::plain) {
      make_blocks(format, source.seed, tensors[1]);
    }
    if (problem.dtype == Dtype::f8) {
      tensors[2].set(0, 0.75);
      tensors[3].set(0, 0.3);
    }
    return tensors;
  }

  void validate(const Problem& problem, const Tensors& inputs) const override {
    const WeightFormat format = as_linear(problem.shape).weights;
    for (std::int64_t at = 0; format != WeightFormat::plain && at < inputs[1].spec().size();
         at += block_bytes(format)) {
      if (!std::isfinite(block_scale(inputs[1].as<std::uint8_t>().data() + at))) {
        throw InputError("the scale at " + inputs[1].spec().element_name(at) + " is not finite");
      }
    }
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics,
                                 std::span<const std::int64_t> indices) const override {
    const LinearShape shape = as_linear(problem.shape);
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
        read_weights(shape, inputs[1], indices[number] % shape.n, w);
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
    const LinearShape shape = as_linear(problem.shape);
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
      const FoldedWeights folded = fold_weights(shape, inputs[1], first, std::ssize(y));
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

LinearShape as_linear(const Shape& shape) {
  return {shape.at("m"), shape.at("n"), shape.at("k"),
          static_cast<WeightFormat>(shape.at("weights"))};
}

MatrixProduct as_any_product(const Problem& problem) {
  if (problem.op != &linear()) {
    return as_product(problem);
  }
  const LinearShape shape = as_linear(problem.shape);
  return {1, shape.m, shape.n, shape.k, false, true, true};
}

std::vector<std::string> weight_names() {
  return {"float", "f32", "f16", "bf16", "f8", "q8_0", "q4_0"};
}

bool names_a_dtype(std::string_view weights) {
  return weights != "float" && parse_weight_format(weights) == WeightFormat::plain;
}

bool allows_weights(const LinearShape& shape, std::string_view weights) {
  if (weights == "f8") {
    return shape.n % 16 == 0 && shape.k % 16 == 0;
  }
  return parse_weight_format(weights) == WeightFormat::plain || shape.k % block_weights == 0;
}

WeightFormat parse_weight_format(std::string_view name) {
  const std::string known = find_named(weight_names(), name, "weight format");
  if (known == "q8_0") {
    return WeightFormat::q8_0;
  }
  return known == "q4_0" ? WeightFormat::q4_0 : WeightFormat::plain;
}

}  // namespace opscope
