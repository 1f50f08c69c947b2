#include "engine/backends/cpu/onednn_pool.h"

#include "engine/backends/cpu/onednn_choice.h"
#include "engine/base/errors.h"
#include "engine/problem/pool.h"

namespace opscope {

namespace {

onednn::Desc image_of(const Problem& problem, std::int64_t PoolAxis::* size, Layout layout) {
  using Order = dnnl::memory::format_tag;
  const PoolShape pool = as_pool(problem);
  return {{pool.n, pool.c, pool.height.*size, pool.width.*size},
          onednn::data_type(problem.dtype),
          layout == Layout::nchw ? Order::nchw : Order::nhwc};
}

}  // namespace

onednn::Search search_onednn_pool(const Problem& problem) {
  return [problem](const onednn::Accept& accept) {
    return onednn::pooling(onednn::cpu_engine(), as_pool(problem),
                           image_of(problem, &PoolAxis::in, problem.layout),
                           image_of(problem, &PoolAxis::out, problem.layout), accept);
  };
}

std::unique_ptr<Kernel> plan_onednn_pool(const Problem& problem, const DeviceOptions& options) {
  const PoolShape pool = as_pool(problem);
  if (pool.kind == PoolKind::average && pool.count_include_pad &&
      (pool.height.overhangs() || pool.width.overhangs())) {
    throw Unsupported("oneDNN would count the cells by which the ceil mode passes the padding");
  }
  auto program = std::make_unique<onednn::Program>(onednn::cpu_engine(), problem.output());
  const dnnl::primitive_desc primitive =
      onednn::choose(problem, options, search_onednn_pool(problem), program->notes());
  const std::map<int, onednn::Program::Slot> arguments{
      {DNNL_ARG_SRC, program->add_memory(primitive.src_desc(0))},
      {DNNL_ARG_DST, program->add_memory(primitive.dst_desc(0))}};
  program->bind_input(image_of(problem, &PoolAxis::in, Layout::nchw), arguments.at(DNNL_ARG_SRC));
  program->add_step(primitive, arguments);
  program->bind_output(image_of(problem, &PoolAxis::out, Layout::nchw), arguments.at(DNNL_ARG_DST));
  return program;
}

}  // namespace opscope
