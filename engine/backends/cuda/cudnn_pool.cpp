#include "engine/backends/cuda/cudnn_pool.h"

#include "engine/base/errors.h"
#include "engine/problem/pool.h"

namespace opscope::cudnn {

Recipe pool_recipe(const Problem& problem) {
  const PoolShape pool = as_pool(problem);
  for (const PoolAxis& axis : {pool.height, pool.width}) {
    if (axis.overhangs()) {
      throw Unsupported("cuDNN's pooling has no ceil mode");
    }
    if (pool.kind == PoolKind::average && pool.count_include_pad && axis.pad > 0 &&
        pool.zero_point != 0) {
      throw Unsupported("cuDNN pads an average with 0, not with the zero point");
    }
  }
  const bool channels_last = problem.layout == Layout::nhwc;
  const GraphTensor x{
      1, problem.dtype, {pool.n, pool.c, pool.height.in, pool.width.in}, channels_last};
  const GraphTensor y{
      2, problem.dtype, {pool.n, pool.c, pool.height.out, pool.width.out}, channels_last};
  return {{x}, y, {{Node{.inputs = {x}, .output = y, .pool = pool}}}};
}

}  // namespace opscope::cudnn
