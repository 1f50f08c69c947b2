// A whole operator, as docs/architecture.md describes it: for vectors, y = x·w and the sign of each
// x.

#include <fmt/format.h>

#include <cmath>

#include "engine/base/errors.h"
#include "engine/ops/golden_sizes.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

class Scale final : public Operator {
 public:
  Scale()
      : Operator({.name = "scale",
                  .title = "Scale each element",
                  .example = "n=4096",
                  .dtypes = {Dtype::f32},
                  .batch_field = "n",
                  .has_weight_type = true}) {}

  void require_weights(const Problem& problem) const override {
    if (problem.has_block_weights()) {
      throw InputError("scale takes no weights in blocks");
    }
  }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape{{{"n", reader.size("n")}}};
    reader.finish("weights");
    return shape;
  }
  Fields golden_fields(const GoldenSizes& sizes) const override {
    return sizes.dims_as("x", {"n"});
  }
  std::string field_label(const std::string& field) const override {
    return field == "n" ? "Length" : field;
  }
  std::string describe(const Shape& shape) const override {
    return fmt::format("scale {}", shape.at("n"));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const auto& [input, weights, output] = problem.types;
    const std::int64_t n = problem.shape.at("n");
    return {{"x", TensorRole::activation, input, {n}},
            {"w", TensorRole::filter, weights ? weights->element : input, {n}}};
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    const std::int64_t n = problem.shape.at("n");
    return {{"y", TensorRole::activation, Dtype::f32, {n}},
            {"signs", TensorRole::activation, Dtype::s8, {n}}};
  }
  double flops(const Problem& problem) const override {
    return static_cast<double>(problem.shape.at("n"));
  }

  std::vector<Expected> expected(const Problem& /*problem*/, const Tensors& inputs,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> indices,
                                 std::size_t output) const override {
    const std::span<const float> x = inputs[0].as<float>();
    return exactly(indices, [&](std::int64_t i) {
      return output == 0 ? x[i] * static_cast<float>(inputs[1].at(i)) : std::copysign(1.0F, x[i]);
    });
  }

  std::vector<MetricInfo> metric_infos() const override { return {{"length", "Length", " cells"}}; }
  Metrics metrics(const Problem& /*problem*/, const DataSource& /*source*/,
                  const Tensors& /*inputs*/, const Tensors& outputs) const override {
    return {{"length", static_cast<double>(outputs[0].spec().size())}};
  }
};

}  // namespace

std::vector<const Operator*> added_operators() {
  static const Scale scale;
  return {&scale};
}

}  // namespace opscope
