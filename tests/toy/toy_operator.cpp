// A whole operator, as docs/architecture.md describes it: y = x², for a vector.

#include <fmt/format.h>

#include "engine/model/golden_sizes.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

class Square final : public Operator {
 public:
  std::string_view name() const override { return "square"; }
  std::string_view title() const override { return "Square each element"; }
  std::string_view family() const override { return name(); }
  std::string_view example() const override { return "n=4096"; }
  std::vector<Dtype> dtypes() const override { return {Dtype::f32}; }
  bool has_layout() const override { return false; }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape{{{"n", reader.size("n")}}};
    reader.finish();
    return shape;
  }
  Fields golden_fields(const GoldenSizes& sizes) const override {
    return sizes.dims_as("x", {"n"});
  }
  std::string field_label(const std::string& /*field*/) const override { return "Length"; }
  std::string describe(const Shape& shape) const override {
    return fmt::format("square of {}", shape.at("n"));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    return {{.name = "x", .dims = {problem.shape.at("n")}}};
  }
  TensorSpec output(const Problem& problem) const override {
    return {.name = "y", .dims = {problem.shape.at("n")}};
  }
  double flops(const Problem& problem) const override {
    return static_cast<double>(problem.shape.at("n"));
  }

  std::vector<Expected> expected(const Problem& /*problem*/, const Tensors& inputs,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> indices) const override {
    const std::span<const float> x = inputs[0].as<float>();
    return exactly(indices, [&](std::int64_t i) { return x[i] * x[i]; });
  }

  std::vector<MetricInfo> metric_infos() const override { return {{"length", "Length", " cells"}}; }
  Metrics metrics(const Problem& /*problem*/, const DataSource& /*source*/,
                  const Tensors& /*inputs*/, const Tensor& output) const override {
    return {{"length", static_cast<double>(output.spec().size())}};
  }
};

}  // namespace

std::vector<const Operator*> added_operators() {
  static const Square square;
  return {&square};
}

}  // namespace opscope
