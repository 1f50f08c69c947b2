#pragma once

#include "engine/model/operator.h"

namespace opscope {

/// A gradient, which takes the shapes of its forward op. `Base` is Operator or derives from it.
template <class Base>
class GradientOf : public Base {
 public:
  /// `which` is its `pass`.
  GradientOf(const Operator& forward, const char* name_suffix, const char* what, std::size_t which)
      : Base(traits_for(forward, name_suffix, what, which)), forward_(&forward) {}

  Shape make_shape(Fields fields, Dtype dtype) const override {
    return forward_->make_shape(std::move(fields), dtype);
  }
  Fields golden_fields(const GoldenSizes& sizes) const override {
    return forward_->golden_fields(sizes);
  }
  std::string field_label(const std::string& field) const override {
    return forward_->field_label(field);
  }
  std::string describe(const Shape& shape) const override { return forward_->describe(shape); }
  std::string kind(const Shape& shape) const override { return forward_->kind(shape); }
  bool is_special(const Problem& problem) const override { return forward_->is_special(problem); }

 private:
  static OperatorTraits traits_for(const Operator& forward, const char* name_suffix,
                                   const char* what, std::size_t which) {
    OperatorTraits traits = static_cast<const OperatorTraits&>(forward);
    traits.name += name_suffix;
    traits.title += std::string("'s ") + what;
    traits.dtypes = {Dtype::f32, Dtype::f16, Dtype::bf16};
    traits.pass = which;
    return traits;
  }

  const Operator* forward_;
};

}  // namespace opscope
