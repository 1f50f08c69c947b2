#include "engine/ops/quantize/quantize.h"

#include <fmt/format.h>

#include "engine/ops/golden_sizes.h"
#include "engine/ops/image_fields.h"
#include "engine/ops/tensor_queries.h"
#include "kernels/reference/quantize.h"

namespace opscope {
namespace {

std::vector<std::int64_t> dims_of(const Shape& shape) {
  return {shape.at("n"), shape.at("c"), shape.at("h"), shape.at("w")};
}

class QuantizeOperator final : public Operator {
 public:
  QuantizeOperator()
      : Operator({.name = "quantize_int8",
                  .title = "Quantize the input",
                  .example = "n=8,c=64,h=56,w=56",
                  .dtypes = {Dtype::f32},
                  .batch_field = "n",
                  .is_light = true,
                  .checks_on_device = true}) {}

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape;
    for (const char* field : {"n", "c", "h", "w"}) {
      shape.fields.push_back({field, reader.size(field)});
    }
    const bool given = reader.flag("given_range", false);
    shape.fields.push_back({"given_range", given ? 1 : 0, given});
    reader.finish();
    require_countable("input", dims_of(shape));
    return shape;
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    Fields fields = sizes.dims_as("x", {"n", "c", "h", "w"});
    for (const char* const bound : {"min", "max"}) {
      if (sizes.params.contains(bound)) {
        sizes.accept(bound);
        fields["given_range"] = "1";
      }
    }
    return fields;
  }

  std::string field_label(const std::string& field) const override {
    return image_field_label(field);
  }
  std::string describe(const Shape& shape) const override {
    return fmt::format("quantize {}", fmt::join(dims_of(shape), "x"));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    std::vector<TensorSpec> specs{
        {"x", TensorRole::activation, Dtype::f32, dims_of(problem.shape)}};
    if (problem.shape.at("given_range") != 0) {
      specs.push_back({"min", TensorRole::scalar, Dtype::f32, {1}});
      specs.push_back({"max", TensorRole::scalar, Dtype::f32, {1}});
    }
    return specs;
  }

  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    return {TensorSpec{"y", TensorRole::activation, Dtype::s8, dims_of(problem.shape)}};
  }

  /// A multiplication and an addition for each element.
  double flops(const Problem& problem) const override {
    return 2 * static_cast<double>(problem.first_output().size());
  }

  std::vector<Expected> expected(const Problem& /*problem*/, const Tensors& inputs,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    const std::optional<Range> given = given_range(inputs);
    const Range range = given ? *given : Range{0, static_cast<float>(largest_magnitude(inputs[0]))};
    const Tensor x = runs_at(inputs[0], indices);
    std::vector<Expected> answers;
    for (const float value : x.as<float>()) {
      answers.emplace_back().value = reference::quantize_int8(value, range);
    }
    return answers;
  }
};

}  // namespace

const Operator& quantize_int8() {
  static const QuantizeOperator op;
  return op;
}

std::optional<Range> given_range(const Tensors& inputs) {
  if (inputs.size() == 1) {
    return std::nullopt;
  }
  return Range{inputs[1].as<float>()[0], inputs[2].as<float>()[0]};
}

}  // namespace opscope
