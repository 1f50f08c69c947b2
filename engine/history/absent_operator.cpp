#include "engine/history/absent_operator.h"

#include <charconv>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/codec/json.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

class AbsentOperator final : public Operator {
 public:
  AbsentOperator(const std::string& key, nlohmann::json notes)
      : name_(key.substr(0, key.find(':'))),
        sizes_(key.substr(0, key.find(",dtype=")).erase(0, name_.size() + 1)),
        notes_(std::move(notes)) {}

  std::string_view name() const override { return name_; }
  std::string_view title() const override { return name_; }
  std::string_view family() const override { return family_; }
  std::string_view example() const override { return sizes_; }
  std::string_view batch_field() const override { return batch_field_; }
  std::vector<Dtype> dtypes() const override { return {}; }
  bool is_absent() const override { return true; }
  bool has_layout() const override { return notes_.value("layout", true); }
  std::size_t pass() const override { return std::min(notes_.value("pass", 0U), 2U); }
  bool has_gradients() const override { return notes_.value("gradients", false); }
  bool is_fused() const override { return notes_.value("fused", false); }
  bool stays_in_floats() const override { return notes_.value("floats", false); }
  bool is_light() const override { return notes_.value("light", false); }
  std::string kind(const Shape& /*shape*/) const override { return notes_.value("kind", name_); }
  std::string describe(const Shape& /*shape*/) const override { return name_; }

  /// In the key's order, which `fields` has lost.
  Shape make_shape(Fields /*fields*/, Dtype /*dtype*/) const override {
    Shape shape;
    for (const std::string& piece : split(sizes_, ',')) {
      ShapeField field{piece.substr(0, piece.find('='))};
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

  Fields golden_fields(const GoldenSizes& /*sizes*/) const override { refuse(); }
  std::vector<Expected> expected(const Problem& /*problem*/, const Tensors& /*inputs*/,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> /*indices*/,
                                 std::size_t /*output*/) const override {
    refuse();
  }

 private:
  [[noreturn]] void refuse() const { throw Unsupported("this opscope cannot compute " + name_); }

  std::string name_;
  std::string sizes_;
  nlohmann::json notes_;
  std::string family_ = notes_.value("family", name_);
  std::string batch_field_ = notes_.value("batch_field", "");
  std::vector<TensorSpec> inputs_ = notes_.value("inputs", std::vector<TensorSpec>());
  std::vector<TensorSpec> outputs_ = notes_.value("outputs", std::vector<TensorSpec>());
};

}  // namespace

nlohmann::json operator_notes(const Problem& problem) {
  const Operator& op = *problem.op;
  return {{"family", op.family()},
          {"kind", op.kind(problem.shape)},
          {"batch_field", problem.op->batch_multiplies() ? "" : op.batch_field()},
          {"layout", op.has_layout()},
          {"pass", op.pass()},
          {"gradients", op.has_gradients()},
          {"fused", op.is_fused()},
          {"floats", op.stays_in_floats()},
          {"light", op.is_light()},
          {"inputs", problem.inputs()},
          {"outputs", problem.outputs()},
          {"flops", problem.flops()},
          {"unread_bytes", op.unread_bytes(problem)}};
}

Case case_of_absent_operator(const std::string& key, const nlohmann::json& notes) {
  const auto op = std::make_shared<const AbsentOperator>(
      key, notes.is_null() ? nlohmann::json::object() : notes);
  Case one = parse_key(key, op.get());
  one.problem.owner = op;
  return one;
}

}  // namespace opscope
