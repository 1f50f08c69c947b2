#include "engine/codec/noted_operator.h"

#include <charconv>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/codec/json.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

class NotedOperator final : public Operator {
 public:
  NotedOperator(const std::string& key, nlohmann::json notes)
      : Operator({.name = key.substr(0, key.find(':')),
                  .title = key.substr(0, key.find(':')),
                  .dtypes = {},
                  .has_layout = notes.value("layout", true),
                  .batch_field = notes.value("batch_field", ""),
                  .pass = std::min(notes.value("pass", 0U), 2U),
                  .stays_in_floats = notes.value("floats", false),
                  .is_fused = notes.value("fused", false),
                  .is_light = notes.value("light", false),
                  .is_absent = true,
                  .definition = notes.value("definition", "")}),
        notes_(std::move(notes)) {
    family = notes_.value("family", name);
    example = key.substr(0, key.find(",dtype=")).erase(0, name.size() + 1);
  }

  bool has_gradients() const override { return notes_.value("gradients", false); }
  std::string kind(const Shape& /*shape*/) const override { return notes_.value("kind", name); }
  std::string describe(const Shape& /*shape*/) const override { return name; }

  /// In the key's order, which `fields` has lost.
  Shape make_shape(Fields /*fields*/, Dtype /*dtype*/) const override {
    Shape shape;
    for (const std::string& piece : split(example, ',')) {
      ShapeField field{piece.substr(0, piece.find('='))};
      if (is_defined() && field.name == "definition") {
        continue;
      }
      const std::string text = piece.substr(piece.find('=') + 1);
      std::from_chars(text.data(), text.data() + text.size(), field.value);
      field.word = text == std::to_string(field.value) ? "" : text;
      shape.fields.push_back(field);
    }
    return shape;
  }
  std::vector<TensorSpec> inputs(const Problem& /*problem*/) const override { return inputs_; }
  std::vector<TensorSpec> outputs(const Problem& /*problem*/) const override { return outputs_; }
  double flops(const Problem& /*problem*/) const override { return notes_.value("flops", 0.0); }
  std::int64_t unread_bytes(const Problem& /*problem*/) const override {
    return notes_.value("unread_bytes", std::int64_t{0});
  }
  std::string recipe(const Problem& /*problem*/) const override {
    return notes_.value("recipe", "");
  }

  Fields golden_fields(const GoldenSizes& /*sizes*/) const override { refuse(); }
  std::vector<Expected> expected(const Problem& /*problem*/, const Tensors& /*inputs*/,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> /*indices*/,
                                 std::size_t /*output*/) const override {
    refuse();
  }

 private:
  [[noreturn]] void refuse() const { throw Unsupported("this opscope cannot compute " + name); }

  nlohmann::json notes_;
  std::vector<TensorSpec> inputs_ = notes_.value("inputs", std::vector<TensorSpec>());
  std::vector<TensorSpec> outputs_ = notes_.value("outputs", std::vector<TensorSpec>());
};

}  // namespace

nlohmann::json operator_notes(const Problem& problem) {
  const Operator& op = *problem.op;
  nlohmann::json notes{{"family", op.family},
                       {"kind", op.kind(problem.shape)},
                       {"batch_field", problem.op->batch_multiplies ? "" : op.batch_field},
                       {"layout", op.has_layout},
                       {"pass", op.pass},
                       {"gradients", op.has_gradients()},
                       {"fused", op.is_fused},
                       {"floats", op.stays_in_floats},
                       {"light", op.is_light},
                       {"blocks", problem.has_block_weights()},
                       {"inputs", problem.inputs()},
                       {"outputs", problem.outputs()},
                       {"flops", problem.flops()},
                       {"unread_bytes", op.unread_bytes(problem)}};
  if (op.is_defined()) {
    notes.update({{"definition", op.definition}, {"recipe", op.recipe(problem)}});
  }
  return notes;
}

Case case_from_notes(const std::string& key, const nlohmann::json& notes) {
  const auto op = std::make_shared<const NotedOperator>(
      key, notes.is_null() ? nlohmann::json::object() : notes);
  Case one = parse_key(key, op.get());
  one.problem.has_unknown_blocks = notes.is_object() && notes.value("blocks", false);
  return one;
}

}  // namespace opscope
