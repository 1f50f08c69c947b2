#include "engine/base/errors.h"
#include "engine/ops/golden_sizes.h"
#include "engine/ops/transformer/gradient_of.h"
#include "engine/ops/transformer/linear.h"

namespace opscope {
namespace {

/// Each is an op of the matmul family with dy as its first matrix, and has that op's check.
class LinearGradient final : public GradientOf<Operator> {
 public:
  explicit LinearGradient(bool of_data)
      : GradientOf(linear(), of_data ? "_bwd_data" : "_bwd_weights",
                   of_data ? "data gradient" : "weight gradient", of_data ? 1 : 2),
        twin_(of_data ? &matmul() : &matmul_bwd_weights()) {
    checks_on_device = twin_->checks_on_device;
  }

  void require_weights(const Problem& problem) const override {
    throw InputError("gradients need the weights in the dtype, and not in " +
                     std::string(problem.types.weights->name));
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    Fields fields = sizes.dims_as("dy", {"batch", "m", "n"});
    fields.merge(sizes.dims_as(pass == 1 ? "w" : "dw", {"batch", "n", "k"}));
    fields.erase("batch");
    return fields;
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    std::vector<TensorSpec> specs = as_twin(problem).inputs();
    specs[0].name = "dy";
    specs[1].name = pass == 1 ? "w" : "x";
    return specs;
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    std::vector<TensorSpec> specs = as_twin(problem).outputs();
    specs[0].name = pass == 1 ? "dx" : "dw";
    return specs;
  }
  std::vector<std::int64_t> plug_in_dims(const TensorSpec& spec) const override {
    return twin_->plug_in_dims(spec);
  }
  double flops(const Problem& problem) const override { return as_twin(problem).flops(); }
  SumSizes sum_sizes(const Problem& problem) const override {
    return twin_->sum_sizes(as_twin(problem));
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics, std::span<const std::int64_t> indices,
                                 std::size_t output) const override {
    return twin_->expected(as_twin(problem), inputs, numerics, indices, output);
  }
  Projection project(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                     const Tensor& output) const override {
    return twin_->project(as_twin(problem), inputs, numerics, output);
  }

 private:
  Problem as_twin(const Problem& problem) const {
    const Shape& own = problem.shape;
    return {twin_,
            {{{"batch", 1, false}, {"m", own.at("m")}, {"n", own.at("k")}, {"k", own.at("n")}}},
            problem.types};
  }

  const Operator* twin_;
};

}  // namespace

const Operator& linear_bwd_data() {
  static const LinearGradient op(true);
  return op;
}

const Operator& linear_bwd_weights() {
  static const LinearGradient op(false);
  return op;
}

}  // namespace opscope
