#include "engine/backends/cpu/onednn_pool.h"

#include "engine/backends/cpu/onednn_choice.h"
#include "engine/base/errors.h"
#include "engine/problem/pool.h"

namespace opscope {

std::unique_ptr<Kernel> plan_onednn_pool(const Problem& problem, const DeviceOptions& options) {
  using onednn::Desc;
  using Tag = dnnl::memory::format_tag;
  const PoolShape pool = as_pool(problem);
  if (pool.kind == PoolKind::average && pool.count_include_pad &&
      (pool.height.overhangs() || pool.width.overhangs())) {
    throw Unsupported("oneDNN would count the cells by which the ceil mode passes the padding");
  }
  const auto image = [&](std::int64_t PoolAxis::* size, Tag order) {
    return Desc({pool.n, pool.c, pool.height.*size, pool.width.*size},
                onednn::data_type(problem.dtype), order);
  };
  const Tag order = problem.layout == Layout::nchw ? Tag::nchw : Tag::nhwc;
  const Desc x = image(&PoolAxis::in, order);
  const Desc y = image(&PoolAxis::out, order);

  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  auto program = std::make_unique<onednn::Program>(engine, problem.output());
  const dnnl::primitive_desc primitive = onednn::choose(
      problem, options,
      [&](const onednn::Accept& accept) { return onednn::pooling(engine, pool, x, y, accept); },
      program->notes());
  const std::map<int, onednn::Program::Slot> arguments{{DNNL_ARG_SRC, program->add_memory(x)},
                                                       {DNNL_ARG_DST, program->add_memory(y)}};
  program->bind_input(image(&PoolAxis::in, Tag::nchw), arguments.at(DNNL_ARG_SRC));
  program->add_step(primitive, arguments);
  program->bind_output(image(&PoolAxis::out, Tag::nchw), arguments.at(DNNL_ARG_DST));
  return program;
}

}  // namespace opscope
