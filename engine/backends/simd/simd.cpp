#include "engine/backends/simd/simd.h"

#include <fmt/format.h>

#include "engine/backends/plan_table.h"
#include "engine/backends/simd/host_kernel.h"
#include "engine/backends/simd/transformer_plans.h"
#include "engine/model/run.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/pooling/pool.h"
#include "engine/ops/quantize/quantize.h"
#include "engine/ops/rowwise/rowwise.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/int_conv.h"
#include "kernels/cpu/pool.h"
#include "kernels/cpu/rowwise.h"

namespace opscope {
namespace {

template <class T>
const T* input(const HostMemory& memory, std::size_t i = 0) {
  return static_cast<const T*>(memory.inputs[i].data());
}

std::shared_ptr<const cpu::IntConv> make_conv(const Convolution& conv, Dtype dtype) {
  require_exact_sums(conv, dtype);
  if (conv.pass == ConvPass::backward_data) {
    return cpu::make_s16_backward_data(conv.shape, conv.shift);
  }
  if (conv.pass == ConvPass::backward_weights) {
    return cpu::make_s16_backward_weights(conv.shape, conv.shift);
  }
  return cpu::make_int_forward(
      conv.shape, dtype == Dtype::s8 ? cpu::gemm::Operands::s8 : cpu::gemm::Operands::s16,
      conv.shift);
}

HostPlan plan_conv(const Problem& problem) {
  const auto conv = make_conv(as_convolution(problem), problem.dtype);
  return {.algorithm = "gemm",
          .launch =
              [conv](const HostMemory& memory) {
                conv->run(input<void>(memory), input<void>(memory, 1), memory.output,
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
  const auto plan = std::make_shared<const cpu::PoolPlan>(shape, problem.dtype, channels_last);
  return {.algorithm = std::string(plan->method_name()),
          .launch =
              [plan](const HostMemory& memory) {
                cpu::pool(*plan, input<void>(memory), memory.output, memory.workspace);
              },
          .workspace_bytes = cpu::pool_workspace_bytes(*plan),
          .channels_last = channels_last};
}

HostPlan plan_quantize(const Problem& problem) {
  return {"quantize", [count = problem.output().size()](const HostMemory& memory) {
            const std::optional<Range> given = given_range(memory.inputs);
            cpu::quantize_int8(input<float>(memory), count,
                               given ? *given : cpu::find_range(input<float>(memory), count),
                               static_cast<std::int8_t*>(memory.output));
          }};
}

HostPlan plan_encode(const Problem& problem) {
  return {"encode", [shape = as_rowwise(problem.shape)](const HostMemory& memory) {
            cpu::rowwise_encode(shape, input<float>(memory), rounding_seed(memory.inputs),
                                static_cast<std::uint8_t*>(memory.output));
          }};
}

HostPlan plan_decode(const Problem& problem) {
  return {"decode", [shape = as_rowwise(problem.shape)](const HostMemory& memory) {
            if (!cpu::rowwise_decode(shape, input<std::uint8_t>(memory),
                                     static_cast<float*>(memory.output))) {
              throw std::runtime_error("a coded row's header disagrees with its length");
            }
          }};
}

HostPlan plan_baseline(const Problem& problem) {
  return {.algorithm = "three-passes",
          .launch =
              [count = problem.output().size()](const HostMemory& memory) {
                cpu::sub_scale_sum(input<float>(memory), static_cast<float*>(memory.output),
                                   static_cast<float*>(memory.workspace), count);
              },
          .workspace_bytes = problem.output().bytes(),
          .updated_input = 1};
}

const auto& plans() {
  static const PlanTable<HostPlan (*)(const Problem&)> table{{
      {"conv_fwd", plan_conv, {Dtype::s8, Dtype::s16}},
      {"conv_bwd_data", plan_conv, {Dtype::s16}},
      {"conv_bwd_weights", plan_conv, {Dtype::s16}},
      {"quantize_int8", plan_quantize},
      {"max_pool", plan_pool, {Dtype::u8, Dtype::s8, Dtype::s32}},
      {"avg_pool", plan_pool, {Dtype::u8, Dtype::s8, Dtype::s32}},
      {"adaptive_avg_pool", plan_pool},
      {"rowwise_encode", plan_encode},
      {"rowwise_decode", plan_decode},
      {"sub_scale_sum", plan_baseline},
      {"attention", plan_attention},
      {"linear", plan_linear, {Dtype::f32, Dtype::f16, Dtype::bf16}},
      {"rope", plan_rope},
      {"rms_norm", plan_row_function},
      {"layer_norm", plan_row_function},
      {"softmax", plan_row_function},
      {"swiglu", plan_row_function},
      {"gelu", plan_row_function},
      {"relu", plan_row_function},
      {"silu", plan_row_function},
      {"add", plan_row_function},
  }};
  return table;
}

std::unique_ptr<Kernel> plan_simd(const Problem& problem, const DeviceOptions& options) {
  HostPlan plan = plans().planner_for(problem)(problem);
  plan.algorithm += fmt::format(":{}", cpu::instruction_set());
  return make_host_kernel(problem, std::move(plan), options);
}

}  // namespace

CpuLibrary load_simd(const DeviceOptions& /*options*/) {
  return {
      {{{.name = "simd", .coverage = plans().coverage(), .version = std::string(opscope_version())},
        plan_simd}},
      {Dtype::f32, Dtype::s8, Dtype::u8, Dtype::s16, Dtype::s32},
      {{"simd", std::string(cpu::instruction_set())}}};
}

}  // namespace opscope
