#include "engine/ops/matmul/matmul.h"

#include <fmt/format.h>

#include "engine/model/operator.h"
#include "engine/ops/convolution/conv_projection.h"
#include "engine/ops/convolution/conv_sums.h"
#include "engine/ops/f32_error.h"
#include "engine/ops/golden_sizes.h"

namespace opscope {
namespace {

/// A product is a 1×1 convolution with a group for each pair: a is the filter, and b an image of
/// one row. So it has the same reference, tolerances and projection.
class MatmulOperator final : public Operator {
 public:
  MatmulOperator(const char* op_name, const char* op_title, ConvPass which)
      : Operator({.name = op_name,
                  .title = op_title,
                  .family = "matmul",
                  .example = "m=128,n=3072,k=768",
                  .dtypes = {Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16, Dtype::s8},
                  .batch_field = "batch",
                  .pass = static_cast<std::size_t>(which),
                  .checks_on_device = true}),
        pass_(which) {}

  std::string kind(const Shape& /*shape*/) const override { return "matmul"; }
  std::vector<PaddableField> paddable_fields(const Shape& /*shape*/) const override {
    return {{"m", "rows"}, {"k", "input features"}, {"n", "output features"}};
  }

  std::vector<const Operator*> gradients() const override {
    return pass_ == ConvPass::forward ? std::vector{&matmul_bwd_data(), &matmul_bwd_weights()}
                                      : Operator::gradients();
  }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    const std::int64_t batch = reader.number("batch", 1).value_or(1);
    Shape shape{{{"batch", batch, batch != 1},
                 {"m", reader.size("m")},
                 {"n", reader.size("n")},
                 {"k", reader.size("k")}}};
    reader.finish();
    for (const char* tensor : {"a", "b", "c"}) {
      require_countable(std::string("matrix ") + tensor, matrix(tensor, {this, shape}).dims);
    }
    return shape;
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    Fields fields =
        sizes.dims_as(pass_ == ConvPass::backward_data ? "da" : "a", {"batch", "m", "k"});
    fields.merge(
        sizes.dims_as(pass_ == ConvPass::backward_weights ? "db" : "b", {"batch", "k", "n"}));
    return fields;
  }

  std::string describe(const Shape& shape) const override {
    const std::int64_t batch = shape.at("batch");
    return fmt::format("{0}x{1} · {1}x{2}{3}", shape.at("m"), shape.at("k"), shape.at("n"),
                       batch > 1 ? fmt::format(" b{}", batch) : "");
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    return {matrix(pass_ == ConvPass::backward_weights ? "dc" : "a", problem),
            matrix(pass_ == ConvPass::backward_data ? "dc" : "b", problem)};
  }

  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    constexpr std::array names{"c", "db", "da"};
    TensorSpec spec = matrix(names.at(static_cast<std::size_t>(pass_)), problem);
    spec.dtype = problem.types.input == Dtype::s8 ? Dtype::s32 : problem.types.input;
    return {spec};
  }

  double flops(const Problem& problem) const override {
    return 2 * static_cast<double>(matrix("c", problem).size()) *
           static_cast<double>(problem.shape.at("k"));
  }

  SumSizes sum_sizes(const Problem& problem) const override {
    return conv_sum_sizes(as_convolution(problem.shape), pass_);
  }
  std::vector<std::int64_t> plug_in_dims(const TensorSpec& spec) const override {
    return {spec.dims.begin() + (spec.dims[0] == 1 ? 1 : 0), spec.dims.end()};
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics, std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    return expected_sums(as_convolution(problem.shape), pass_, {inputs[1], inputs[0]}, numerics,
                         indices);
  }

  Projection project(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                     const Tensor& output) const override {
    return project_conv(as_convolution(problem.shape), pass_, {inputs[1], inputs[0]}, numerics,
                        output);
  }

  std::vector<MetricInfo> metric_infos() const override { return {f32_error_info()}; }

  /// Over the first rows of the first product, so that little more data is needed.
  Metrics metrics(const Problem& problem, const DataSource& source, const Tensors& inputs,
                  const Tensors& outputs) const override {
    if (problem.types.input == Dtype::f32 || pass_ != ConvPass::forward) {
      return {};
    }
    constexpr std::int64_t most_rows = 64;
    const Shape& shape = problem.shape;
    const Shape part{{{"batch", 1, false},
                      {"m", std::min(shape.at("m"), most_rows)},
                      {"n", shape.at("n")},
                      {"k", shape.at("k")}}};
    return error_against_f32({this, part}, source, inputs, outputs[0]);
  }

 private:
  static ConvShape as_convolution(const Shape& shape) {
    const std::int64_t batch = shape.at("batch");
    return {1,     batch * shape.at("k"),      batch * shape.at("m"), batch,
            false, {{{}, {}, {shape.at("n")}}}};
  }

  static TensorSpec matrix(const std::string& name, const Problem& problem) {
    const Shape& shape = problem.shape;
    return {name,
            name == "b" ? TensorRole::filter : TensorRole::activation,
            problem.types.input,
            {shape.at("batch"), shape.at(name.ends_with('b') ? "k" : "m"),
             shape.at(name.ends_with('a') ? "k" : "n")}};
  }

  ConvPass pass_;  ///< Of the convolution, whose data is b.
};

}  // namespace

const Operator& matmul() {
  static const MatmulOperator op("matmul", "Matmul", ConvPass::forward);
  return op;
}

const Operator& matmul_bwd_data() {
  static const MatmulOperator op("matmul_bwd_data", "Matmul's data gradient",
                                 ConvPass::backward_weights);
  return op;
}

const Operator& matmul_bwd_weights() {
  static const MatmulOperator op("matmul_bwd_weights", "Matmul's weight gradient",
                                 ConvPass::backward_data);
  return op;
}

MatrixProduct as_product(const Problem& problem) {
  const std::vector<std::int64_t> result = problem.first_output().dims;
  const bool first_is_transposed = problem.op->name == matmul_bwd_weights().name;
  return {result[0],
          result[1],
          result[2],
          problem.inputs()[0].dims[first_is_transposed ? 1 : 2],
          first_is_transposed,
          problem.op->name == matmul_bwd_data().name,
          result[0] == 1 && !first_is_transposed};
}

}  // namespace opscope
