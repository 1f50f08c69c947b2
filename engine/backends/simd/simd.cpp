#include "engine/backends/simd/simd.h"

#include <fmt/format.h>

#include <variant>

#include "engine/backends/plan_table.h"
#include "engine/backends/simd/host_kernel.h"
#include "engine/model/run.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/pooling/pool.h"
#include "engine/ops/quantize/quantize.h"
#include "engine/ops/rowwise/rowwise.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/channel_functions.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/transformer/rope.h"
#include "engine/ops/transformer/row_functions.h"
#include "kernels/cpu/convolution/int_conv.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/pool.h"
#include "kernels/cpu/rowwise.h"
#include "kernels/cpu/transformer/transformer.h"

namespace opscope {
namespace {

template <class T>
const T* input(const HostMemory& memory, std::size_t i = 0) {
  return static_cast<const T*>(memory.inputs[i].data());
}

std::shared_ptr<const cpu::IntConv> make_conv(const Convolution& conv, Dtype dtype,
                                              cpu::DotStep step) {
  if (conv.pass == ConvPass::backward_data) {
    return cpu::make_s16_backward_data(conv.shape, conv.shift, step);
  }
  if (conv.pass == ConvPass::backward_weights) {
    return cpu::make_s16_backward_weights(conv.shape, conv.shift, step);
  }
  return dtype == Dtype::s8 ? cpu::make_s8_forward(conv.shape, step)
                            : cpu::make_s16_forward(conv.shape, conv.shift, step);
}

HostPlan plan_conv(const Problem& problem, cpu::DotStep step) {
  const Convolution wanted = as_convolution(problem);
  require_exact_sums(wanted, problem.types.input);
  const std::shared_ptr<const cpu::IntConv> depthwise =
      problem.types.input == Dtype::s8 ? cpu::make_s8_depthwise(wanted.shape, step) : nullptr;
  const auto conv = depthwise ? depthwise : make_conv(wanted, problem.types.input, step);
  return {.algorithm = depthwise ? "depthwise" : "gemm",
          .launch =
              [conv](const HostMemory& memory) {
                conv->run(input<void>(memory), input<void>(memory, 1), memory.outputs[0],
                          memory.workspace);
              },
          .workspace_bytes = conv->workspace_bytes(),
          .channels_last = true,
          .packed_bytes = conv->packed_filter_bytes(),
          .pack = [conv](const void* filter, void* packed) { conv->pack_filter(filter, packed); }};
}

HostPlan plan_pool(const Problem& problem) {
  constexpr std::int64_t longest_side = 1 << 20;  // The plan has a table entry for each.
  const PoolShape shape = as_pool(problem);
  if (std::max(shape.height.out, shape.width.out) > longest_side) {
    throw Unsupported(fmt::format("an output side is limited to {}", longest_side));
  }
  const bool channels_last =
      problem.layout == Layout::nhwc || (problem.layout == Layout::native && shape.c >= 16);
  const auto plan =
      std::make_shared<const cpu::PoolPlan>(shape, problem.types.input, channels_last);
  return {.algorithm = std::string(plan->method_name()),
          .launch =
              [plan](const HostMemory& memory) {
                cpu::pool(*plan, input<void>(memory), memory.outputs[0], memory.workspace);
              },
          .workspace_bytes = cpu::pool_workspace_bytes(*plan),
          .channels_last = channels_last};
}

HostPlan plan_quantize(const Problem& problem) {
  return {"quantize", [count = problem.first_output().size()](const HostMemory& memory) {
            const std::optional<Range> given = given_range(memory.inputs);
            cpu::quantize_int8(input<float>(memory), count,
                               given ? *given : cpu::find_range(input<float>(memory), count),
                               static_cast<std::int8_t*>(memory.outputs[0]));
          }};
}

HostPlan plan_encode(const Problem& problem) {
  return {"encode", [shape = as_rowwise(problem.shape)](const HostMemory& memory) {
            cpu::rowwise_encode(shape, input<float>(memory), rounding_seed(memory.inputs),
                                static_cast<std::uint8_t*>(memory.outputs[0]));
          }};
}

HostPlan plan_decode(const Problem& problem) {
  return {"decode", [shape = as_rowwise(problem.shape)](const HostMemory& memory) {
            if (!cpu::rowwise_decode(shape, input<std::uint8_t>(memory),
                                     static_cast<float*>(memory.outputs[0]))) {
              throw std::runtime_error("a coded row's header disagrees with its length");
            }
          }};
}

HostPlan plan_baseline(const Problem& problem) {
  return {.algorithm = "three-passes",
          .launch =
              [count = problem.first_output().size()](const HostMemory& memory) {
                cpu::sub_scale_sum(input<float>(memory), static_cast<float*>(memory.outputs[0]),
                                   static_cast<float*>(memory.workspace), count);
              },
          .workspace_bytes = problem.first_output().bytes(),
          .updated_input = 1};
}

FloatTensors float_tensors(const HostMemory& memory) {
  const Tensors& inputs = memory.inputs;
  const auto data = [&](std::size_t i) { return i < inputs.size() ? inputs[i].data() : nullptr; };
  return {inputs[0].spec().dtype,
          data(0),
          data(1),
          data(2),
          memory.outputs[0],
          static_cast<const float*>(data(3))};
}

template <class Gradient>
HostPlan gradient_plan(const char* algorithm, const Gradient& kernel) {
  const auto launch = [kernel](const HostMemory& memory) {
    GradientTensors tensors{memory.inputs[0].spec().dtype};
    std::ranges::transform(memory.inputs, tensors.inputs.begin(),
                           [](const Tensor& own) { return own.data(); });
    std::ranges::copy(memory.outputs, tensors.outputs.begin());
    kernel.run(tensors, memory.workspace);
  };
  return {algorithm, launch, kernel.workspace_bytes()};
}

HostPlan plan_attention_gradient(const Problem& problem) {
  return gradient_plan("tiled", cpu::AttentionGradient(as_attention(problem.shape)));
}

HostPlan plan_row_gradient(const Problem& problem) {
  return gradient_plan("rows", cpu::RowGradient(as_row_function(problem), problem.types.input));
}

template <class LinearKernel>
HostPlan packing_plan(const char* algorithm, const LinearKernel& kernel) {
  return {.algorithm = algorithm,
          .launch =
              [kernel](const HostMemory& memory) {
                kernel.run(float_tensors(memory), memory.workspace);
              },
          .workspace_bytes = kernel.workspace_bytes(),
          .packed_bytes = kernel.packed_bytes(),
          .pack = [kernel](const void* w, void* packed) { kernel.pack(w, packed); }};
}

HostPlan plan_attention(const Problem& problem) {
  const cpu::Attention kernel(as_attention(problem.shape));
  return {
      "tiled",
      [kernel](const HostMemory& memory) { kernel.run(float_tensors(memory), memory.workspace); },
      kernel.workspace_bytes()};
}

HostPlan plan_linear(const Problem& problem) {
  return packing_plan("panels", cpu::Linear(as_linear(problem), problem.types.input));
}

HostPlan plan_rounded_linear(const Problem& problem, cpu::DotStep step) {
  HostPlan plan = packing_plan("blocks", cpu::RoundedLinear(as_linear(problem), step));
  plan.numerics.rounds_activations = true;
  return plan;
}

HostPlan plan_rows(const Problem& problem) {
  return {"rows", [shape = as_row_function(problem)](const HostMemory& memory) {
            cpu::row_function(shape, float_tensors(memory));
          }};
}

HostPlan plan_channels(const Problem& problem) {
  return {"channels", [shape = as_channel_function(problem)](const HostMemory& memory) {
            const auto vector = [&](std::size_t i) {
              return i < memory.inputs.size() ? input<void>(memory, i) : nullptr;
            };
            cpu::channel_function(shape, memory.inputs[0].spec().dtype, input<void>(memory),
                                  {vector(1), vector(2), vector(3), vector(4)}, memory.outputs[0]);
          }};
}

HostPlan plan_rope(const Problem& problem) {
  return {"halves", [shape = as_rope(problem.shape)](const HostMemory& memory) {
            cpu::rope(shape, float_tensors(memory));
          }};
}

using IntegerPlanner = HostPlan (*)(const Problem&, cpu::DotStep);
/// Integer products are planned for a dot-product step, and the others need none.
using Planner = std::variant<HostPlan (*)(const Problem&), IntegerPlanner>;

const PlanTable<Planner>& exact_plans() {
  static const PlanTable<Planner> table{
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

const PlanTable<Planner>& rounding_plans() {
  static const PlanTable<Planner> table{
      {{"linear", "grouped_linear"}, plan_rounded_linear, {Dtype::f32, Dtype::f16, Dtype::bf16}},
  };
  return table;
}

/// Its algorithm's name ends in the instructions that it uses.
HostPlan plan_with(const Planner& planner, const Problem& problem, cpu::DotStep step) {
  const auto* const integer = std::get_if<IntegerPlanner>(&planner);
  HostPlan plan = integer ? (*integer)(problem, step) : std::get<0>(planner)(problem);
  const bool uses_vnni = integer != nullptr && step == cpu::DotStep::vnni;
  plan.algorithm += fmt::format(":{}{}", cpu::instruction_set(), uses_vnni ? "_vnni" : "");
  return plan;
}

CpuImplementation simd_implementation(std::string name, const PlanTable<Planner>& plans,
                                      cpu::DotStep step) {
  return {{.name = std::move(name),
           .coverage = plans.coverage(),
           .version = std::string(opscope_version()),
           .weight_types = formats_of_our_kernels()},
          [&plans, step](const Problem& problem, const DeviceOptions& options) {
            return make_host_kernel(problem, plan_with(plans.planner_for(problem), problem, step),
                                    options);
          }};
}

}  // namespace

CpuLibrary simd_library(cpu::DotStep step) {
  CpuImplementation rounding = simd_implementation("simd-q8", rounding_plans(), step);
  rounding.info.needs_blocks = true;
  return {{simd_implementation("simd", exact_plans(), step), std::move(rounding)},
          {Dtype::f32, Dtype::s8, Dtype::u8, Dtype::s16, Dtype::s32},
          {{"simd", std::string(cpu::instruction_set())}}};
}

CpuLibrary load_simd(const DeviceOptions& options) {
  return simd_library(allowed_dot_step(options));
}

}  // namespace opscope
