#include "engine/backends/cuda/gpu/kernel_plans.h"

#include <fmt/format.h>

#include "engine/backends/channel_order.h"
#include "engine/backends/plan_table.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/pooling/pool.h"
#include "engine/ops/quantize/quantize.h"
#include "engine/ops/rowwise/rowwise.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/channel_functions.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/transformer/rope.h"
#include "engine/ops/transformer/row_functions.h"
#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/convolution/int_conv.h"
#include "kernels/cuda/linear/linear.h"
#include "kernels/cuda/pooling/pool.h"
#include "kernels/cuda/quantization/quantization.h"
#include "kernels/cuda/rows/rows.h"

namespace opscope {
namespace {

struct Request {
  const Problem& problem;
  cuda::Queue queue;
  std::int64_t workspace_limit;
};

GpuRecipe recipe_of(std::vector<cuda::Candidate> tuned) {
  return {{std::move(tuned)}};
}

/// Filters are always channels-last.
GpuRecipe in_layout(GpuRecipe recipe, const Problem& problem, bool channels_last) {
  const auto order_of = [&](const TensorSpec& spec) {
    return order_for(spec, channels_last || spec.role == TensorRole::filter);
  };
  std::ranges::transform(problem.inputs(), std::back_inserter(recipe.input_orders), order_of);
  recipe.output_order = order_of(problem.first_output());
  return recipe;
}

GpuRecipe plan_conv(const Request& request) {
  const auto& [problem, queue, workspace_limit] = request;
  const Convolution convolution = as_convolution(problem);
  require_exact_sums(convolution, problem.types.input);
  const cuda::IntConv conv{convolution.shape, convolution.pass, problem.types.input,
                           convolution.shift, problem.layout != Layout::nchw};
  return in_layout({{cuda::mma_convolutions(queue, conv, workspace_limit),
                     cuda::plain_convolution(queue, conv, workspace_limit)}},
                   problem, conv.channels_last);
}

GpuRecipe plan_pool(const Request& request) {
  const Problem& problem = request.problem;
  const PoolShape shape = as_pool(problem);
  const bool channels_last =
      problem.layout == Layout::nhwc ||
      (problem.layout == Layout::native && shape.c * size_of(problem.types.input) % 16 == 0);
  const cuda::PoolPlan plan(shape, problem.types.input, channels_last);
  if (shape.kind != PoolKind::max && size_of(problem.types.input) == 1 &&
      plan.window_cells() > cuda::max_8_bit_window) {
    throw Unsupported(
        fmt::format("an 8-bit average is limited to windows of {} cells", cuda::max_8_bit_window));
  }
  return in_layout(recipe_of(cuda::poolings(request.queue, plan)), problem, channels_last);
}

GpuRecipe plan_quantize(const Request& request) {
  GpuRecipe recipe =
      recipe_of({cuda::quantize_int8(request.queue, request.problem.first_output().size())});
  recipe.read_scalars = [](const Tensors& inputs, cuda::Operands& operands) {
    operands.given_range = given_range(inputs);
  };
  return recipe;
}

GpuRecipe plan_encode(const Request& request) {
  GpuRecipe recipe =
      recipe_of(cuda::rowwise_encoders(request.queue, as_rowwise(request.problem.shape)));
  recipe.read_scalars = [](const Tensors& inputs, cuda::Operands& operands) {
    operands.seed = rounding_seed(inputs);
  };
  return recipe;
}

GpuRecipe plan_decode(const Request& request) {
  return recipe_of(cuda::rowwise_decoders(request.queue, as_rowwise(request.problem.shape)));
}

GpuRecipe plan_baseline(const Request& request) {
  GpuRecipe recipe =
      recipe_of({cuda::sub_scale_sum(request.queue, request.problem.first_output().size())});
  recipe.updated_input = 1;
  return recipe;
}

GpuRecipe plan_attention(const Request& request) {
  const auto& [problem, queue, workspace_limit] = request;
  const AttentionShape shape = as_attention(problem.shape);
  GpuRecipe recipe =
      recipe_of(cuda::decode_attentions(queue, shape, problem.types.input, workspace_limit));
  recipe.candidates.tuned.push_back(cuda::tiled_attention(queue, shape, problem.types.input));
  return recipe;
}

GpuRecipe plan_attention_gradient(const Request& request) {
  const AttentionShape shape = as_attention(request.problem.shape);
  if (std::max(shape.head_dim, shape.v_head_dim) > cuda::longest_held_head) {
    throw Unsupported(fmt::format("a head is limited to {} elements", cuda::longest_held_head));
  }
  return {{.plain = cuda::attention_gradient(request.queue, shape, request.problem.types.input)}};
}

GpuRecipe plan_row_gradient(const Request& request) {
  const RowShape shape = as_row_function(request.problem);
  const cuda::Candidate kernel =
      cuda::row_gradient(request.queue, shape, request.problem.types.input);
  return shape.mixes_columns() ? GpuRecipe{{.plain = kernel}} : recipe_of({kernel});
}

GpuRecipe plan_linear(const Request& request) {
  const auto& [problem, queue, workspace_limit] = request;
  return {cuda::linears(queue, as_linear(problem), problem.types.input, workspace_limit)};
}

GpuRecipe plan_rope(const Request& request) {
  const Problem& problem = request.problem;
  return recipe_of({cuda::rope(request.queue, as_rope(problem.shape), problem.types.input)});
}

GpuRecipe plan_rows(const Request& request) {
  const RowShape shape = as_row_function(request.problem);
  const Dtype dtype = request.problem.types.input;
  return recipe_of(shape.mixes_columns()
                       ? cuda::row_mixers(request.queue, shape, dtype)
                       : std::vector{cuda::activation(request.queue, shape, dtype)});
}

GpuRecipe plan_channels(const Request& request) {
  const Problem& problem = request.problem;
  return recipe_of(
      {cuda::channel_function(request.queue, as_channel_function(problem), problem.types.input)});
}

const auto& plans() {
  static const PlanTable<GpuRecipe (*)(const Request&)> table{
      {{"conv_fwd"}, plan_conv, {Dtype::s8, Dtype::s16}},
      {{"conv_bwd_data", "conv_bwd_weights"}, plan_conv, {Dtype::s16}},
      {{"quantize_int8"}, plan_quantize},
      {{"max_pool", "avg_pool"}, plan_pool, {Dtype::u8, Dtype::s8, Dtype::s32}},
      {{"adaptive_avg_pool"}, plan_pool},
      {{"rowwise_encode"}, plan_encode},
      {{"rowwise_decode"}, plan_decode},
      {{"sub_scale_sum"}, plan_baseline},
      {{"attention"}, plan_attention},
      {{"attention_bwd"}, plan_attention_gradient},
      {{"linear", "grouped_linear"}, plan_linear, {Dtype::f32, Dtype::f16, Dtype::bf16}},
      {{"rope"}, plan_rope},
      {{"rms_norm", "layer_norm", "softmax", "swiglu", "geglu", "gelu", "relu", "silu", "sigmoid",
        "clip", "add", "mul"},
       plan_rows},
      {{"rms_norm_bwd", "layer_norm_bwd", "swiglu_bwd", "geglu_bwd", "gelu_bwd", "relu_bwd",
        "silu_bwd"},
       plan_row_gradient},
      {{"broadcast_add", "broadcast_mul", "batch_norm"}, plan_channels},
  };
  return table;
}

}  // namespace

ImplementationInfo describe_our_kernels() {
  return {.name = "cuda", .coverage = plans().coverage(), .weight_types = formats_of_our_kernels()};
}

GpuRecipe recipe_for_our_kernels(const cuda::Queue& queue, const Problem& problem,
                                 const DeviceOptions& options) {
  GpuRecipe recipe = plans().planner_for(problem)({problem, queue, options.workspace_limit});
  auto& [tuned, plain, pack, packed_bytes] = recipe.candidates;
  if (!options.algorithm.empty()) {
    std::erase_if(tuned, [&](const cuda::Candidate& one) { return one.name != options.algorithm; });
    if (!tuned.empty() || (plain && plain->name != options.algorithm)) {
      plain.reset();
    }
  }
  if (tuned.empty() && !plain) {
    throw Unsupported(fmt::format("cuda has no algorithm {} for it; --explore lists those it has",
                                  in_quotes(options.algorithm)));
  }
  if (tuned.empty()) {
    pack = nullptr;
    packed_bytes = 0;
  } else {
    // Where there is a choice, the kernels have kept to the limit.
    options.require_workspace(tuned.front().workspace_bytes);
  }
  return recipe;
}

}  // namespace opscope
