#pragma once

#include <memory>
#include <vector>

#include "engine/backends/cuda/cudnn/cudnn_nodes.h"
#include "engine/model/problem.h"

namespace opscope::cudnn {

/// How cuDNN can compute a problem.
struct Recipe {
  /// In the problem's order. One that is larger than the problem's holds copies of it.
  std::vector<GraphTensor> inputs;
  GraphTensor output;
  /// Ways to say the main step. The plans of all of them compete.
  std::vector<Graph> alternatives;
  /// Steps launched one by one after it.
  std::vector<Graph> followers;
  /// The same in another layout, for when this one has no plan. May be null.
  std::shared_ptr<const Recipe> second_choice;
};

/// For any op of the convolution family. Without `fuse`, the bias and the ReLU are followers.
Recipe conv_recipe(const Problem& problem, bool fuse);

/// For `max_pool` and `avg_pool`. Throws Unsupported where cuDNN's pooling means something else.
Recipe pool_recipe(const Problem& problem);

}  // namespace opscope::cudnn
