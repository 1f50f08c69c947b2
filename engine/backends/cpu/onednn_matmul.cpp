#include "engine/backends/cpu/onednn_matmul.h"

#include "engine/backends/cpu/onednn_choice.h"
#include "engine/problem/matmul.h"

namespace opscope {

namespace {

void keep_seven_bits(Tensors& inputs) {
  for (Tensor& input : inputs) {
    for (std::int8_t& value : input.as<std::int8_t>()) {
      value = static_cast<std::int8_t>(value / 2);
    }
  }
}

/// The matrices as they lie in the host's tensors, and the second as oneDNN may have it.
struct Matrices {
  onednn::Desc a;
  onednn::Desc b;
  onednn::Desc own_b;
  onednn::Desc c;
};

Matrices matrices_of(const Problem& problem) {
  using Order = dnnl::memory::format_tag;
  const MatrixProduct product = as_product(problem);
  const auto matrix = [&](std::int64_t rows, std::int64_t columns, Dtype dtype, Order order) {
    return onednn::Desc({product.batch, rows, columns}, onednn::data_type(dtype), order);
  };
  const onednn::Desc b = matrix(product.terms, product.columns, problem.dtype,
                                product.second_is_transposed ? Order::acb : Order::abc);
  return {matrix(product.rows, product.terms, problem.dtype,
                 product.first_is_transposed ? Order::acb : Order::abc),
          b,
          product.second_is_weights
              ? matrix(product.terms, product.columns, problem.dtype, Order::any)
              : b,
          matrix(product.rows, product.columns, problem.out_dtype(), Order::abc)};
}

}  // namespace

onednn::Search search_onednn_matmul(const Problem& problem) {
  return [on = matrices_of(problem)](const onednn::Accept& accept) {
    return onednn::matmul(onednn::cpu_engine(), on.a, on.own_b, on.c, accept);
  };
}

std::unique_ptr<Kernel> plan_onednn_matmul(const Problem& problem, const DeviceOptions& options) {
  const auto [a, b, own_b, c] = matrices_of(problem);
  auto program = std::make_unique<onednn::Program>(onednn::cpu_engine(), problem.output());
  const dnnl::primitive_desc primitive =
      onednn::choose(problem, options, search_onednn_matmul(problem), program->notes());
  const std::map<int, onednn::Program::Slot> arguments{
      {DNNL_ARG_SRC, program->add_memory(a)},
      {DNNL_ARG_WEIGHTS, program->add_memory(primitive.weights_desc(0))},
      {DNNL_ARG_DST, program->add_memory(c)}};
  program->bind_input(a, arguments.at(DNNL_ARG_SRC));
  program->bind_input(b, arguments.at(DNNL_ARG_WEIGHTS));
  program->add_step(primitive, arguments);
  program->bind_output(c, arguments.at(DNNL_ARG_DST));
  if (problem.dtype == Dtype::s8) {
    program->notes().numerics.sums_through_f32 = true;
    program->notes().avoidable_loss = {
        "without VNNI, oneDNN saturates each pair of s8 products at 16 bits; on 7-bit inputs it is "
        "exact",
        keep_seven_bits};
  }
  return program;
}

}  // namespace opscope
