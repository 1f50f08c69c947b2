#include "engine/backends/cuda/cudnn/cudnn_recipe.h"
#include "engine/base/errors.h"
#include "engine/ops/pooling/pool.h"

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
  const auto laid_out = [&](bool channels_last) {
    const GraphTensor x{
        1, problem.types.input, {pool.n, pool.c, pool.height.in, pool.width.in}, channels_last};
    const GraphTensor y{
        2, problem.types.input, {pool.n, pool.c, pool.height.out, pool.width.out}, channels_last};
    return Recipe{{x}, y, {{Node{.inputs = {x}, .output = y, .pool = pool}}}};
  };
  // NCHW has only a fallback engine. NHWC suits channels that fill 16-byte vectors, but its
  // engines must be compiled at run time.
  if (problem.layout == Layout::native && pool.c * size_of(problem.types.input) % 16 == 0) {
    Recipe recipe = laid_out(true);
    recipe.second_choice = std::make_shared<const Recipe>(laid_out(false));
    return recipe;
  }
  return laid_out(problem.layout == Layout::nhwc);
}

}  // namespace opscope::cudnn
