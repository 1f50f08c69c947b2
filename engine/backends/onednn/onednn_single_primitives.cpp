// The ops that oneDNN computes with a single primitive.

#include "engine/backends/onednn/onednn_planners.h"
#include "engine/backends/onednn/onednn_program.h"
#include "engine/base/errors.h"
#include "engine/ops/matmul/matmul.h"
#include "engine/ops/pooling/pool.h"
#include "engine/ops/transformer/channel_functions.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/transformer/row_functions.h"

namespace opscope::onednn {
namespace {

/// The matrices as they lie in the host's tensors, and the second as oneDNN may have it.
struct Matrices {
  Desc a;
  Desc b;
  Desc laid_out_b;
  Desc c;
};

Matrices matrices_of(const Library& library, const Problem& problem) {
  const MatrixProduct product = as_any_product(problem);
  // oneDNN 2 packs weights only if they have two dimensions.
  const bool is_single = product.batch == 1;
  const std::string_view plain = is_single ? "ab" : "abc";
  const std::string_view transposed = is_single ? "ba" : "acb";
  const auto matrix = [&](std::int64_t rows, std::int64_t columns, Dtype dtype,
                          std::string_view order) {
    return is_single ? Desc(library, {rows, columns}, dtype, order)
                     : Desc(library, {product.batch, rows, columns}, dtype, order);
  };
  const Desc b = matrix(product.terms, product.columns, problem.types.input,
                        product.second_is_transposed ? transposed : plain);
  return {matrix(product.rows, product.terms, problem.types.input,
                 product.first_is_transposed ? transposed : plain),
          b,
          product.second_is_weights
              ? matrix(product.terms, product.columns, problem.types.input, "any")
              : b,
          matrix(product.rows, product.columns, problem.out_dtype(), plain)};
}

Search search_matmul(const Library& library, const Problem& problem) {
  return [library, on = matrices_of(library, problem)](const Accept& accept) {
    return matmul(library, on.a, on.laid_out_b, on.c, accept);
  };
}

std::unique_ptr<Kernel> plan_matmul(const Library& library, const Problem& problem,
                                    const DeviceOptions& options) {
  const auto [a, b, laid_out_b, c] = matrices_of(library, problem);
  auto program = std::make_unique<Program>(library, problem.first_output());
  const PrimitiveDesc primitive =
      choose(problem, options, search_matmul(library, problem), program->notes());
  const std::map<int, Program::Slot> arguments{
      {abi::arg_src, program->add_memory(a)},
      {abi::arg_weights, program->add_memory(primitive.argument(abi::arg_weights))},
      {abi::arg_dst, program->add_memory(c)}};
  program->bind_input(a, arguments.at(abi::arg_src));
  program->bind_input(b, arguments.at(abi::arg_weights));
  program->add_step(primitive, arguments);
  program->bind_output(c, arguments.at(abi::arg_dst));
  if (problem.types.input == Dtype::s8) {
    program->notes().numerics.sums_through_f32 = true;
    program->notes().avoidable_loss = {
        "without VNNI, oneDNN saturates each pair of s8 products at 16 bits; on 7-bit inputs it is "
        "exact",
        InputChange::keep_seven_bits};
  }
  return program;
}

Desc image_of(const Library& library, const Problem& problem, std::int64_t PoolAxis::* size,
              Layout layout) {
  const PoolShape pool = as_pool(problem);
  return {library,
          {pool.n, pool.c, pool.height.*size, pool.width.*size},
          problem.types.input,
          layout == Layout::nchw ? "abcd" : "acdb"};
}

Search search_pool(const Library& library, const Problem& problem) {
  return [library, problem](const Accept& accept) {
    return pooling(library, as_pool(problem),
                   image_of(library, problem, &PoolAxis::in, problem.layout),
                   image_of(library, problem, &PoolAxis::out, problem.layout), accept);
  };
}

std::unique_ptr<Kernel> plan_pool(const Library& library, const Problem& problem,
                                  const DeviceOptions& options) {
  const PoolShape pool = as_pool(problem);
  if (pool.kind == PoolKind::average && pool.count_include_pad &&
      (pool.height.overhangs() || pool.width.overhangs())) {
    throw Unsupported("oneDNN would count the cells by which the ceil mode passes the padding");
  }
  auto program = std::make_unique<Program>(library, problem.first_output());
  const PrimitiveDesc primitive =
      choose(problem, options, search_pool(library, problem), program->notes());
  const std::map<int, Program::Slot> arguments{
      {abi::arg_src, program->add_memory(primitive.argument(abi::arg_src))},
      {abi::arg_dst, program->add_memory(primitive.argument(abi::arg_dst))}};
  program->bind_input(image_of(library, problem, &PoolAxis::in, Layout::nchw),
                      arguments.at(abi::arg_src));
  program->add_step(primitive, arguments);
  program->bind_output(image_of(library, problem, &PoolAxis::out, Layout::nchw),
                       arguments.at(abi::arg_dst));
  return program;
}

Search search_rows(const Library& library, const Problem& problem) {
  const RowShape shape = as_row_function(problem);
  const Desc data(library, {shape.rows, shape.cols}, problem.types.input, "ab");
  return [=](const Accept& accept) { return row_function(library, shape, data, accept); };
}

std::unique_ptr<Kernel> plan_rows(const Library& library, const Problem& problem,
                                  const DeviceOptions& options) {
  const RowShape shape = as_row_function(problem);
  const Desc data(library, {shape.rows, shape.cols}, problem.types.input, "ab");
  auto program = std::make_unique<Program>(library, problem.first_output());
  const PrimitiveDesc primitive =
      choose(problem, options, search_rows(library, problem), program->notes());
  std::map<int, Program::Slot> arguments;
  program->bind_input(data, arguments[abi::arg_src] = program->add_memory(data));
  if (has_two_operands(shape.function)) {
    program->bind_input(data, arguments[abi::arg_src_1] = program->add_memory(data));
  } else if (shape.function == RowFunction::layer_norm) {
    for (const int argument : {abi::arg_scale, abi::arg_shift}) {
      arguments[argument] = program->add_memory({library, {shape.cols}, Dtype::f32, "a"});
      program->bind_input({library, {shape.cols}, problem.types.input, "a"}, arguments[argument]);
    }
  }
  program->bind_output(data, arguments[abi::arg_dst] = program->add_memory(data));
  program->add_step(primitive, arguments);
  return program;
}

/// Where a channel has one element, oneDNN has its fast kernels only for two axes.
Desc channels_desc(const Library& library, const ChannelShape& shape, Dtype dtype, bool is_vector,
                   const char* order = "abcd") {
  const std::int64_t n = is_vector ? 1 : shape.n;
  return shape.size == 1 ? Desc(library, {n, shape.c}, dtype, "ab")
                         : Desc(library, {n, shape.c, 1, is_vector ? 1 : shape.size}, dtype, order);
}

/// A norm gets the channels last, as oneDNN's convolutions leave them. Its planar kernel is far
/// slower.
Desc laid_out_desc(const Library& library, const ChannelShape& shape, Dtype dtype) {
  return channels_desc(library, shape, dtype, false,
                       shape.function == ChannelFunction::batch_norm ? "acdb" : "abcd");
}

Search search_channels(const Library& library, const Problem& problem) {
  return [library, shape = as_channel_function(problem),
          dtype = problem.types.input](const Accept& accept) {
    const Desc data = laid_out_desc(library, shape, dtype);
    const int algorithm =
        shape.function == ChannelFunction::add ? abi::binary_add : abi::binary_mul;
    return shape.function == ChannelFunction::batch_norm
               ? batch_norm(library, data, shape.eps, accept)
               : binary(library, algorithm, data, channels_desc(library, shape, dtype, true),
                        accept);
  };
}

std::unique_ptr<Kernel> plan_channels(const Library& library, const Problem& problem,
                                      const DeviceOptions& options) {
  const ChannelShape shape = as_channel_function(problem);
  const Dtype dtype = problem.types.input;
  const Desc data = channels_desc(library, shape, dtype, false);
  const Desc laid_out = laid_out_desc(library, shape, dtype);
  auto program = std::make_unique<Program>(library, problem.first_output());
  const PrimitiveDesc primitive =
      choose(problem, options, search_channels(library, problem), program->notes());
  std::map<int, Program::Slot> arguments;
  program->bind_input(data, arguments[abi::arg_src] = program->add_memory(laid_out));
  if (shape.function == ChannelFunction::batch_norm) {
    for (const int argument : {abi::arg_scale, abi::arg_shift, abi::arg_mean, abi::arg_variance}) {
      arguments[argument] = program->add_memory({library, {shape.c}, Dtype::f32, "a"});
      program->bind_input({library, {shape.c}, dtype, "a"}, arguments[argument]);
    }
  } else {
    const Desc vector = channels_desc(library, shape, dtype, true);
    program->bind_input(vector, arguments[abi::arg_src_1] = program->add_memory(vector));
  }
  program->bind_output(data, arguments[abi::arg_dst] = program->add_memory(laid_out));
  program->add_step(primitive, arguments);
  return program;
}

}  // namespace

Planner matmul_planner() {
  return {plan_matmul, search_matmul};
}

Planner pool_planner() {
  return {plan_pool, search_pool};
}

Planner rows_planner() {
  return {plan_rows, search_rows};
}

Planner channels_planner() {
  return {plan_channels, search_channels};
}

}  // namespace opscope::onednn
