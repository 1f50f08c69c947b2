#include "engine/backends/onednn/onednn_matmul.h"

#include "engine/backends/onednn/onednn_choice.h"
#include "engine/ops/matmul/matmul.h"
#include "engine/ops/transformer/linear.h"

namespace opscope {

namespace {

/// The matrices as they lie in the host's tensors, and the second as oneDNN may have it.
struct Matrices {
  onednn::Desc a;
  onednn::Desc b;
  onednn::Desc laid_out_b;
  onednn::Desc c;
};

Matrices matrices_of(const onednn::Library& library, const Problem& problem) {
  const MatrixProduct product = as_any_product(problem);
  // oneDNN 2 packs weights only if they have two dimensions.
  const bool is_single = product.batch == 1;
  const std::string_view plain = is_single ? "ab" : "abc";
  const std::string_view transposed = is_single ? "ba" : "acb";
  const auto matrix = [&](std::int64_t rows, std::int64_t columns, Dtype dtype,
                          std::string_view order) {
    return is_single ? onednn::Desc(library, {rows, columns}, dtype, order)
                     : onednn::Desc(library, {product.batch, rows, columns}, dtype, order);
  };
  const onednn::Desc b = matrix(product.terms, product.columns, problem.types.input,
                                product.second_is_transposed ? transposed : plain);
  return {matrix(product.rows, product.terms, problem.types.input,
                 product.first_is_transposed ? transposed : plain),
          b,
          product.second_is_weights
              ? matrix(product.terms, product.columns, problem.types.input, "any")
              : b,
          matrix(product.rows, product.columns, problem.out_dtype(), plain)};
}

}  // namespace

onednn::Search search_onednn_matmul(const onednn::Library& library, const Problem& problem) {
  return [library, on = matrices_of(library, problem)](const onednn::Accept& accept) {
    return onednn::matmul(library, on.a, on.laid_out_b, on.c, accept);
  };
}

std::unique_ptr<Kernel> plan_onednn_matmul(const onednn::Library& library, const Problem& problem,
                                           const DeviceOptions& options) {
  const auto [a, b, laid_out_b, c] = matrices_of(library, problem);
  auto program = std::make_unique<onednn::Program>(library, problem.first_output());
  const onednn::PrimitiveDesc primitive =
      onednn::choose(problem, options, search_onednn_matmul(library, problem), program->notes());
  const std::map<int, onednn::Program::Slot> arguments{
      {onednn::abi::arg_src, program->add_memory(a)},
      {onednn::abi::arg_weights, program->add_memory(primitive.argument(onednn::abi::arg_weights))},
      {onednn::abi::arg_dst, program->add_memory(c)}};
  program->bind_input(a, arguments.at(onednn::abi::arg_src));
  program->bind_input(b, arguments.at(onednn::abi::arg_weights));
  program->add_step(primitive, arguments);
  program->bind_output(c, arguments.at(onednn::abi::arg_dst));
  if (problem.types.input == Dtype::s8) {
    program->notes().numerics.sums_through_f32 = true;
    program->notes().avoidable_loss = {
        "without VNNI, oneDNN saturates each pair of s8 products at 16 bits; on 7-bit inputs it is "
        "exact",
        InputChange::keep_seven_bits};
  }
  return program;
}

}  // namespace opscope
