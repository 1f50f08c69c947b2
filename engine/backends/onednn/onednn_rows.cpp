#include "engine/backends/onednn/onednn_rows.h"

#include "engine/ops/transformer/row_functions.h"

namespace opscope {

onednn::Search search_onednn_rows(const onednn::Library& library, const Problem& problem) {
  const RowShape shape = as_row_function(problem);
  const onednn::Desc data(library, {shape.rows, shape.cols}, problem.types.input, "ab");
  return [=](const onednn::Accept& accept) {
    return onednn::row_function(library, shape, data, accept);
  };
}

std::unique_ptr<Kernel> plan_onednn_rows(const onednn::Library& library, const Problem& problem,
                                         const DeviceOptions& options) {
  namespace abi = onednn::abi;
  const RowShape shape = as_row_function(problem);
  const onednn::Desc data(library, {shape.rows, shape.cols}, problem.types.input, "ab");
  auto program = std::make_unique<onednn::Program>(library, problem.first_output());
  const onednn::PrimitiveDesc primitive =
      onednn::choose(problem, options, search_onednn_rows(library, problem), program->notes());
  std::map<int, onednn::Program::Slot> arguments;
  program->bind_input(data, arguments[abi::arg_src] = program->add_memory(data));
  if (shape.function == RowFunction::add) {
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

}  // namespace opscope
