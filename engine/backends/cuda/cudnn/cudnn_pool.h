#pragma once

#include "engine/backends/cuda/cudnn/cudnn_recipe.h"

namespace opscope::cudnn {

/// For `max_pool` and `avg_pool`. Throws Unsupported where cuDNN's pooling means something else.
Recipe pool_recipe(const Problem& problem);

}  // namespace opscope::cudnn
