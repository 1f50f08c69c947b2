#include "engine/backends/onednn/onednn_pool.h"

#include "engine/backends/onednn/onednn_choice.h"
#include "engine/base/errors.h"
#include "engine/ops/pooling/pool.h"

namespace opscope {

namespace {

onednn::Desc image_of(const onednn::Library& library, const Problem& problem,
                      std::int64_t PoolAxis::* size, Layout layout) {
  const PoolShape pool = as_pool(problem);
  return {library,
          {pool.n, pool.c, pool.height.*size, pool.width.*size},
          problem.types.input,
          layout == Layout::nchw ? "abcd" : "acdb"};
}

}  // namespace

onednn::Search search_onednn_pool(const onednn::Library& library, const Problem& problem) {
  return [library, problem](const onednn::Accept& accept) {
    return onednn::pooling(library, as_pool(problem),
                           image_of(library, problem, &PoolAxis::in, problem.layout),
                           image_of(library, problem, &PoolAxis::out, problem.layout), accept);
  };
}

std::unique_ptr<Kernel> plan_onednn_pool(const onednn::Library& library, const Problem& problem,
                                         const DeviceOptions& options) {
  const PoolShape pool = as_pool(problem);
  if (pool.kind == PoolKind::average && pool.count_include_pad &&
      (pool.height.overhangs() || pool.width.overhangs())) {
    throw Unsupported("oneDNN would count the cells by which the ceil mode passes the padding");
  }
  auto program = std::make_unique<onednn::Program>(library, problem.first_output());
  const onednn::PrimitiveDesc primitive =
      onednn::choose(problem, options, search_onednn_pool(library, problem), program->notes());
  const std::map<int, onednn::Program::Slot> arguments{
      {onednn::abi::arg_src, program->add_memory(primitive.argument(onednn::abi::arg_src))},
      {onednn::abi::arg_dst, program->add_memory(primitive.argument(onednn::abi::arg_dst))}};
  program->bind_input(image_of(library, problem, &PoolAxis::in, Layout::nchw),
                      arguments.at(onednn::abi::arg_src));
  program->add_step(primitive, arguments);
  program->bind_output(image_of(library, problem, &PoolAxis::out, Layout::nchw),
                       arguments.at(onednn::abi::arg_dst));
  return program;
}

}  // namespace opscope
