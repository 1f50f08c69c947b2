#include "engine/ops/transformer/rope.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/ops/golden_sizes.h"
#include "engine/ops/transformer/row_checked.h"

namespace opscope {
namespace {

std::vector<std::int64_t> rope_dims(const Shape& shape) {
  return {shape.at("batch"), shape.at("heads"), shape.at("len"), shape.at("head_dim")};
}

class RopeOperator final : public RowCheckedOperator {
 public:
  RopeOperator()
      : RowCheckedOperator({.name = "rope",
                            .title = "Rotary embedding",
                            .example = "heads=16,len=512,head_dim=64",
                            .batch_field = "batch",
                            .is_light = true}) {}

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    const std::int64_t batch = reader.number("batch", 1).value_or(1);
    Shape shape{{{"batch", batch, batch != 1},
                 {"heads", reader.size("heads")},
                 {"len", reader.size("len")},
                 {"head_dim", reader.size("head_dim")}}};
    reader.finish();
    if (shape.at("head_dim") % 2 != 0 || shape.at("head_dim") > longest_head) {
      throw InputError(fmt::format("head_dim must be even and at most {}, not {}", longest_head,
                                   shape.at("head_dim")));
    }
    require_countable("input", rope_dims(shape));
    return shape;
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    return sizes.dims_as("x", {"batch", "heads", "len", "head_dim"});
  }
  std::string describe(const Shape& shape) const override {
    return fmt::format("rope {}", fmt::join(rope_dims(shape), "x"));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const RopeShape shape = as_rope(problem.shape);
    const std::vector<std::int64_t> angles{shape.len, shape.head_dim / 2};
    return {{"x", TensorRole::activation, problem.types.input, rope_dims(problem.shape)},
            {"cos", TensorRole::filter, Dtype::f32, angles},
            {"sin", TensorRole::filter, Dtype::f32, angles}};
  }

  double flops(const Problem& problem) const override {
    return 3 * static_cast<double>(problem.first_output().size());
  }

  /// The angles are drawn too. A model's own are 0 at the first position, where any sign passes.
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    const std::span<float> cosines = tensors[1].as<float>();
    const std::span<float> sines = tensors[2].as<float>();
    for (std::size_t i = 0; i < sines.size(); ++i) {
      const float angle = 3 * sines[i];
      cosines[i] = std::cos(angle);
      sines[i] = std::sin(angle);
    }
    return tensors;
  }

 private:
  std::int64_t row_length(const Problem& problem, std::size_t /*output*/) const override {
    return problem.shape.at("head_dim");
  }

  RowReference reference(const Problem& problem, const Tensors& inputs,
                         const Numerics& /*numerics*/, std::size_t /*output*/) const override {
    return [&inputs, shape = as_rope(problem.shape), dtype = problem.types.input](
               std::int64_t row, std::span<Expected> answers) {
      const auto sum_of = [&](double one, double other) {
        const double size = std::abs(one) + std::abs(other);
        return Expected{one + other,
                        4 * f32_rounding_error * size + narrowing_tolerance(dtype, size)};
      };
      const std::int64_t half = shape.head_dim / 2;
      for (std::int64_t i = 0; i < half; ++i) {
        const double a = inputs[0].at(row * shape.head_dim + i);
        const double b = inputs[0].at(row * shape.head_dim + half + i);
        const double cosine = inputs[1].at(row % shape.len * half + i);
        const double sine = inputs[2].at(row % shape.len * half + i);
        answers[i] = sum_of(a * cosine, -b * sine);
        answers[half + i] = sum_of(b * cosine, a * sine);
      }
    };
  }
};

}  // namespace

const Operator& rope() {
  static const RopeOperator op;
  return op;
}

RopeShape as_rope(const Shape& shape) {
  return {shape.at("batch") * shape.at("heads"), shape.at("len"), shape.at("head_dim")};
}

}  // namespace opscope
