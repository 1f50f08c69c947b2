#pragma once

#include "engine/backends/cuda/cudnn/cudnn_recipe.h"

namespace opscope::cudnn {

/// For any op of the convolution family. Without `fuse`, the bias and the ReLU are followers.
Recipe conv_recipe(const Problem& problem, bool fuse);

}  // namespace opscope::cudnn
