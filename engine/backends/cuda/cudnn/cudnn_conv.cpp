#include <cmath>

#include "engine/backends/cuda/cudnn/cudnn_recipe.h"
#include "engine/ops/convolution/conv.h"

namespace opscope::cudnn {

Recipe conv_recipe(const Problem& problem, bool fuse) {
  const Convolution conv = as_convolution(problem);
  // Tensor cores and the integer kernels are built for NHWC, the plain f32 kernels for NCHW.
  const bool channels_last = problem.layout == Layout::nhwc || (problem.layout == Layout::native &&
                                                                problem.types.input != Dtype::f32);
  const Dtype compute = is_integer(problem.types.input) ? Dtype::s32 : Dtype::f32;
  std::int64_t next_id = 1;
  const auto tensor = [&](const TensorSpec& spec) {
    GraphTensor made{next_id++, spec.dtype, spec.dims, channels_last};
    if (spec.role == TensorRole::bias) {
      made.dims.assign(2 + conv.shape.spatial().size(), 1);
      made.dims[1] = conv.shape.k;
    }
    return made;
  };

  Recipe recipe{.output = tensor(problem.first_output())};
  for (const TensorSpec& input : problem.inputs()) {
    recipe.inputs.push_back(tensor(input));
  }
  const GraphTensor& y = recipe.output;
  const auto link = [&](Dtype dtype) {
    return GraphTensor{next_id++, dtype, y.dims, channels_last, true};
  };
  const auto convolve = [&](const GraphTensor& result) {
    return Node{{recipe.inputs[0], recipe.inputs[1]}, result, compute, conv.shape, conv.pass};
  };
  // The engines with tensor cores do a bias and a ReLU only in f32, even on integers.
  const auto apply = [&](cudnnPointwiseMode_t mode, std::vector<GraphTensor> inputs,
                         const GraphTensor& result, Dtype math = Dtype::f32) {
    return Node{.inputs = std::move(inputs), .output = result, .compute = math, .mode = mode};
  };

  const GraphTensor sums = link(compute);
  if (conv.bias_relu && fuse) {
    const auto fused = [&](Dtype math) {
      const GraphTensor biased = link(math);
      return Graph{convolve(sums),
                   apply(CUDNN_POINTWISE_ADD, {sums, recipe.inputs[2]}, biased, math),
                   apply(CUDNN_POINTWISE_RELU_FWD, {biased}, y, math)};
    };
    recipe.alternatives = {fused(Dtype::f32)};
    if (is_integer(problem.types.input)) {
      // Only this form has precompiled engines, and they take any layout and channel count.
      recipe.alternatives.push_back(fused(Dtype::s32));
    }
    return recipe;
  }
  recipe.alternatives = {{convolve(y)}};
  if (problem.types.output) {
    recipe.alternatives[0][0].scale = std::ldexp(1.0F, -conv.shift);
  } else if (is_integer(problem.types.input)) {
    // Written directly, s32 gets only fallback engines; through an identity, the fused ones.
    recipe.alternatives.push_back(
        {convolve(sums), apply(CUDNN_POINTWISE_IDENTITY, {sums}, y, compute)});
  }
  if (conv.bias_relu) {
    // Lone pointwise steps have engines for NHWC and for plain 3-D tensors, but none for NCHW.
    const auto flat = [&](GraphTensor seen) {
      if (!channels_last) {
        seen.dims = {seen.dims[0], seen.dims[1], seen.strides()[1]};
      }
      return seen;
    };
    const GraphTensor biased = flat(tensor(problem.first_output()));
    GraphTensor& bias = recipe.inputs[2];
    // The engines for 3-D tensors read a bias for each image, whatever its sizes and strides say.
    bias.dims[0] = channels_last ? 1 : y.dims[0];
    recipe.followers = {{apply(CUDNN_POINTWISE_ADD, {flat(y), flat(bias)}, biased)},
                        {apply(CUDNN_POINTWISE_RELU_FWD, {biased}, flat(y))}};
  }
  return recipe;
}

}  // namespace opscope::cudnn
