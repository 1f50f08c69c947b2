#include "engine/ops/rowwise/rowwise.h"

#include <fmt/format.h>

#include <bit>

#include "engine/base/errors.h"
#include "engine/ops/golden_sizes.h"
#include "engine/ops/tolerance.h"
#include "kernels/reference/quantize.h"

namespace opscope {
namespace {

TensorSpec matrix(const char* name, const Shape& shape) {
  return {name, TensorRole::activation, Dtype::f32, {shape.at("rows"), shape.at("cols")}};
}

TensorSpec coded_matrix(const char* name, const Shape& shape) {
  return {
      name, TensorRole::activation, Dtype::u8, {shape.at("rows"), as_rowwise(shape).row_bytes()}};
}

/// x, which is the baseline's dX, and the seed if the rounding is stochastic.
Tensors encoder_inputs(const Shape& shape, const DataSource& source) {
  Tensors inputs;
  const std::span<float> x = inputs.emplace_back(source.draw(matrix("x", shape), 0)).as<float>();
  const Tensor x2 = source.draw(matrix("x2", shape), 1);
  std::ranges::transform(x, x2.as<float>(), x.begin(), reference::scaled_difference);
  if (shape.at("random") != 0) {
    inputs.emplace_back(TensorSpec{"seed", TensorRole::scalar, Dtype::s32, {1}})
        .as<std::uint32_t>()[0] = static_cast<std::uint32_t>(random_bits(source.seed, 2));
  }
  return inputs;
}

Tensor encoded(const Shape& shape, const Tensors& inputs) {
  const RowwiseShape rows = as_rowwise(shape);
  const RoundingSeed seed = rounding_seed(inputs);
  Tensor coded(coded_matrix("x", shape));
#pragma omp parallel for
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    reference::rowwise_encode(rows, row, inputs[0].as<float>().subspan(row * rows.cols, rows.cols),
                              seed, &coded.as<std::uint8_t>()[row * rows.row_bytes()]);
  }
  return coded;
}

float decoded(const RowwiseShape& rows, const Tensor& coded, std::int64_t index) {
  const auto* const bytes = static_cast<const std::uint8_t*>(coded.data());
  return reference::rowwise_decode(rows, bytes + index / rows.cols * rows.row_bytes(),
                                   index % rows.cols);
}

/// What the three share: a matrix, and no layout or batch.
class MatrixOperator : public Operator {
 public:
  using Operator::Operator;

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    Shape shape{{{"rows", reader.size("rows")}, {"cols", reader.size("cols")}}};
    read_more(reader, shape);
    reader.finish();
    require_countable("matrix", matrix("x", shape).dims);
    return shape;
  }

  /// Two or three steps of arithmetic for each element.
  double flops(const Problem& problem) const override {
    return (name == "sub_scale_sum" ? 3 : 2) *
           static_cast<double>(matrix("x", problem.shape).size());
  }

 private:
  virtual void read_more(FieldReader& /*reader*/, Shape& /*shape*/) const {}
};

class Codec : public MatrixOperator {
 public:
  Codec(const char* op_name, const char* op_title, Dtype input)
      : MatrixOperator({.name = op_name,
                        .title = op_title,
                        .family = "row-wise",
                        .example = "rows=1024,cols=1024,bitwidth=4",
                        .dtypes = {input},
                        .is_light = true}) {}

  std::string describe(const Shape& shape) const override {
    return fmt::format("{}x{} {}", shape.at("rows"), shape.at("cols"), kind(shape));
  }

  std::string kind(const Shape& shape) const override {
    return fmt::format("{}-bit {}", shape.at("bitwidth"),
                       shape.at("random") != 0 ? "stochastic" : "nearest");
  }

  std::vector<MetricInfo> metric_infos() const override {
    return {{"compression_ratio", "Compression", "×"},
            {"round_trip_error", "Round-trip error", "%"}};
  }

 protected:
  /// `restored(i)` is element i of `original` after encoding and decoding.
  template <class Restored>
  static Metrics round_trip(const Shape& shape, const Tensor& original, const Restored& restored) {
    RelativeError error;
    for (std::int64_t i = 0; const float value : original.as<float>()) {
      error.add(restored(i++), value);
    }
    return {{"compression_ratio", static_cast<double>(original.spec().bytes()) /
                                      static_cast<double>(coded_matrix("y", shape).bytes())},
            {"round_trip_error", error.value()}};
  }

 private:
  void read_more(FieldReader& reader, Shape& shape) const override {
    const std::int64_t bits = reader.size("bitwidth");
    if (bits > 8 || !std::has_single_bit(static_cast<unsigned>(bits))) {
      throw InputError(fmt::format("bitwidth must be 1, 2, 4 or 8, not {}", bits));
    }
    const bool random = reader.flag("random", false);
    shape.fields.append({{"bitwidth", bits}, {"random", random ? 1 : 0, random}});
  }
};

class Encoder final : public Codec {
 public:
  Encoder() : Codec("rowwise_encode", "Encode", Dtype::f32) {}

  Fields golden_fields(const GoldenSizes& sizes) const override {
    sizes.accept("seed");
    return sizes.dims_as("x", {"rows", "cols"});
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    std::vector<TensorSpec> specs{matrix("x", problem.shape)};
    if (problem.shape.at("random") != 0) {
      specs.push_back({"seed", TensorRole::scalar, Dtype::s32, {1}});
    }
    return specs;
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    return {coded_matrix("y", problem.shape)};
  }
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    return encoder_inputs(problem.shape, source);
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    const Tensor coded = encoded(problem.shape, inputs);
    return exactly(indices, [&](std::int64_t i) { return coded.at(i); });
  }

  Metrics metrics(const Problem& problem, const DataSource& /*source*/, const Tensors& inputs,
                  const Tensors& outputs) const override {
    const RowwiseShape rows = as_rowwise(problem.shape);
    return round_trip(problem.shape, inputs[0],
                      [&](std::int64_t i) { return decoded(rows, outputs[0], i); });
  }
};

class Decoder final : public Codec {
 public:
  Decoder() : Codec("rowwise_decode", "Decode", Dtype::u8) {}

  Fields golden_fields(const GoldenSizes& sizes) const override {
    sizes.accept("seed");  // The encoder's.
    return sizes.dims_as("y", {"rows", "cols"});
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    return {coded_matrix("x", problem.shape)};
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    return {matrix("y", problem.shape)};
  }
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors inputs;
    inputs.push_back(encoded(problem.shape, encoder_inputs(problem.shape, source)));
    return inputs;
  }

  std::optional<RecordFormat> input_records(const Problem& problem,
                                            const TensorSpec& /*input*/) const override {
    return RecordFormat{RowwiseShape::header_bytes, as_rowwise(problem.shape).payload_bytes()};
  }

  void validate(const Problem& problem, const Tensors& inputs) const override {
    const RowwiseShape rows = as_rowwise(problem.shape);
    const std::span<const std::uint8_t> bytes = inputs[0].as<std::uint8_t>();
    if (const std::optional<std::int64_t> row = first_bad_header(rows, bytes.data())) {
      throw InputError(
          fmt::format("the header of coded row {} says {} bits and {} unused slots, but {} "
                      "elements at {} bits leave {}",
                      *row, bytes[*row * rows.row_bytes()], bytes[*row * rows.row_bytes() + 1],
                      rows.cols, rows.bits, rows.tail()));
    }
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    const RowwiseShape rows = as_rowwise(problem.shape);
    return exactly(indices, [&](std::int64_t i) { return decoded(rows, inputs[0], i); });
  }

  Metrics metrics(const Problem& problem, const DataSource& source, const Tensors& /*inputs*/,
                  const Tensors& outputs) const override {
    return round_trip(problem.shape, encoder_inputs(problem.shape, source)[0],
                      [&](std::int64_t i) { return outputs[0].at(i); });
  }
};

class Baseline final : public MatrixOperator {
 public:
  Baseline()
      : MatrixOperator({.name = "sub_scale_sum",
                        .title = "Subtract, scale, sum",
                        .example = "rows=1024,cols=1024",
                        .dtypes = {Dtype::f32},
                        .is_light = true}) {}

  Fields golden_fields(const GoldenSizes& sizes) const override {
    return sizes.dims_as("x1", {"rows", "cols"});
  }
  std::string describe(const Shape& shape) const override {
    return fmt::format("{}x{} baseline", shape.at("rows"), shape.at("cols"));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    return {matrix("x1", problem.shape), matrix("x2", problem.shape)};
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    return {matrix("y", problem.shape)};
  }

  std::vector<Expected> expected(const Problem& /*problem*/, const Tensors& inputs,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    const std::span<const float> x1 = inputs[0].as<float>();
    const std::span<const float> x2 = inputs[1].as<float>();
    return exactly(indices, [&](std::int64_t i) {
      return x2[i] + reference::scaled_difference(x1[i], x2[i]);
    });
  }
};

}  // namespace

const Operator& rowwise_encode() {
  static const Encoder op;
  return op;
}

const Operator& rowwise_decode() {
  static const Decoder op;
  return op;
}

const Operator& sub_scale_sum() {
  static const Baseline op;
  return op;
}

RowwiseShape as_rowwise(const Shape& shape) {
  return {shape.at("rows"), shape.at("cols"), static_cast<int>(shape.at("bitwidth"))};
}

RoundingSeed rounding_seed(const Tensors& inputs) {
  return inputs.size() > 1 ? RoundingSeed(inputs[1].as<std::uint32_t>()[0]) : std::nullopt;
}

}  // namespace opscope
