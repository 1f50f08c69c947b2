#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/model/numerics.h"
#include "engine/model/problem.h"

namespace opscope {

/// What one output element should be, and how far it may be off.
struct Expected {
  double value = 0;
  double tolerance = 0;
};

/// The outcome of a check that covers more of an output than its sample.
struct Projection {
  bool applies = false;
  std::string fault;                       ///< Empty if the output passed.
  std::string kind = "sampled+projected";  ///< Of the check that it completes.
};

/// The sizes of an operator that sums products. All zero for any other.
struct SumSizes {
  std::int64_t length = 0;  ///< The most products in one sum.
  std::int64_t folded = 0;  ///< How many sums its projection keeps.
};

/// The expected values `value(index)`, which allow no error.
template <class Value>
std::vector<Expected> exactly(std::span<const std::int64_t> indices, const Value& value) {
  std::vector<Expected> answers(indices.size());
#pragma omp parallel for
  for (std::size_t i = 0; i < indices.size(); ++i) {
    answers[i].value = value(indices[i]);
  }
  return answers;
}

/// A run's fill and seed.
struct DataSource {
  /// The same `stream` gives the same numbers, in any dtype and however many are drawn.
  std::function<Tensor(const TensorSpec& spec, std::size_t stream)> draw;
  std::uint64_t seed = 0;
  bool is_timed = true;  ///< Otherwise the inputs only serve a check, and may be of any kind.
  std::stop_token stop;
};

/// How to show one of an operator's metrics.
struct MetricInfo {
  std::string name;
  std::string title;
  std::string unit;  ///< Follows the value. With "%", the value is a share of 1.
};

/// A size that can be padded with zeros, which costs more work and yet may take less time.
struct PaddableField {
  std::string name;
  std::string noun;  ///< "input channels".
};

struct GoldenSizes;

/// An input that is a row of records, each a header, a body of plain values and a trailer.
struct RecordFormat {
  std::int64_t header_bytes = 0;
  std::int64_t body_bytes = 0;
  std::int64_t trailer_bytes = 0;

  std::int64_t bytes() const { return header_bytes + body_bytes + trailer_bytes; }
};

/// What can be said of an operator without a shape.
struct OperatorTraits {
  std::string name;
  std::string title;
  std::string family = name;  ///< Operators of one family take the same shapes.
  std::string example;        ///< The sizes of a typical shape, as in a key.
  /// The input types for which it is defined, the default first.
  std::vector<Dtype> dtypes{Dtype::f32, Dtype::f16, Dtype::bf16};
  bool has_layout = false;  ///< If not, its only layout is `native`.
  std::string batch_field;  ///< The field that a batch size sets. Empty if it has none.
  bool batch_multiplies =
      false;  ///< A batch multiplies that field, which counts more than sequences.
  std::size_t pass =
      0;  ///< 0 for a forward pass, 1 for a data gradient and 2 for a weight gradient.
  bool has_weight_type = false;  ///< The field `weights` gives its weights a type of their own.
  bool stays_in_floats = false;  ///< A network in a dtype that it lacks has it in a float type.
  bool is_fused = false;  ///< It stands for several of a network's layers, and is no layer's pass.
  bool is_light =
      false;  ///< It only passes over its tensors, with a few operations for each element.
  bool checks_on_device = false;  ///< Its check takes tensors on a device, and leaves them there.
  bool is_absent = false;  ///< It stands in for the op of a stored case, which this build lacks.
  std::string definition;  ///< A short hash of the file that defines it, if a user's does.

  bool is_defined() const { return !definition.empty(); }
};

/// The definition of an operator: its shapes, its tensors, its cost and its right answer.
class Operator : public OperatorTraits, public std::enable_shared_from_this<Operator> {
 public:
  explicit Operator(OperatorTraits traits) : OperatorTraits(std::move(traits)) {}
  virtual ~Operator() = default;

  /// The types that it can write in place of the usual one.
  virtual std::vector<Dtype> other_outputs(Dtype /*input*/) const { return {}; }
  /// Throws an InputError if the problem cannot have the type that its weights were given.
  virtual void require_weights(const Problem& /*problem*/) const {}
  /// The ops that a training step adds to it: the data gradient, then the weight gradient. A lone
  /// one gives all of its gradients.
  virtual std::vector<const Operator*> gradients() const { return {}; }
  virtual bool has_gradients() const { return !gradients().empty(); }

  /// Whether it needs something that few kernels of this op have. A user's kernel is verified on
  /// such a problem only when that is named.
  virtual bool is_special(const Problem& /*problem*/) const { return false; }

  /// Checks the fields and fills in defaults. Throws an InputError that says what is impossible.
  virtual Shape make_shape(Fields fields, Dtype dtype) const = 0;
  /// The fields for `make_shape` that a golden file stands for.
  virtual Fields golden_fields(const GoldenSizes& sizes) const = 0;
  /// What the shape editor calls a field. Neighbours with one label share a row.
  virtual std::string field_label(const std::string& field) const { return field; }
  /// A short label for a layer that has no name.
  virtual std::string describe(const Shape& shape) const = 0;
  /// What a summary calls all layers that are like this one: "3x3 convolution".
  virtual std::string kind(const Shape& /*shape*/) const { return name; }
  virtual std::vector<PaddableField> paddable_fields(const Shape& /*shape*/) const { return {}; }

  virtual std::vector<TensorSpec> inputs(const Problem& problem) const = 0;
  virtual std::vector<TensorSpec> outputs(const Problem& problem) const = 0;
  virtual double flops(const Problem& problem) const = 0;
  /// Of its inputs, in cells that no output depends on, such as those that a stride steps over.
  virtual std::int64_t unread_bytes(const Problem& /*problem*/) const { return 0; }
  virtual SumSizes sum_sizes(const Problem& /*problem*/) const { return {}; }

  /// A tensor's dimensions as a plug-in sees them.
  virtual std::vector<std::int64_t> plug_in_dims(const TensorSpec& spec) const { return spec.dims; }
  /// For a defined op: JSON that its kernels in Python need besides the tensors and the fields.
  virtual std::string recipe(const Problem& /*problem*/) const { return ""; }
  /// Empty if the input has plain values, any of which may stand anywhere.
  virtual std::optional<RecordFormat> input_records(const Problem& /*problem*/,
                                                    const TensorSpec& /*input*/) const {
    return std::nullopt;
  }

  /// By default, input number i is stream i.
  virtual Tensors make_inputs(const Problem& problem, const DataSource& source) const {
    Tensors tensors;
    for (const TensorSpec& spec : inputs(problem)) {
      tensors.push_back(source.draw(spec, tensors.size()));
    }
    return tensors;
  }
  /// Throws an InputError if inputs from outside are malformed.
  virtual void validate(const Problem& /*problem*/, const Tensors& /*inputs*/) const {}

  /// For a reference that gives all outputs at once: does that work, which the next two then share.
  /// Throws Stopped.
  virtual void work_out(const Problem& /*problem*/, const Tensors& /*inputs*/,
                        const std::stop_token& /*stop*/) const {}
  /// Frees what that has kept.
  virtual void forget_answers() const {}
  /// The reference's answer for the elements at `indices` of the output with that number.
  virtual std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                         const Numerics& numerics,
                                         std::span<const std::int64_t> indices,
                                         std::size_t output) const = 0;
  /// Checks all of one output by a projection where the operator is linear, or else whole rows.
  virtual Projection project(const Problem& /*problem*/, const Tensors& /*inputs*/,
                             const Numerics& /*numerics*/, const Tensor& /*output*/) const {
    return {};
  }
  virtual std::vector<MetricInfo> metric_infos() const { return {}; }
  /// What else there is to say of valid outputs for inputs from `source`.
  virtual Metrics metrics(const Problem& /*problem*/, const DataSource& /*source*/,
                          const Tensors& /*inputs*/, const Tensors& /*outputs*/) const {
    return {};
  }
};

}  // namespace opscope
