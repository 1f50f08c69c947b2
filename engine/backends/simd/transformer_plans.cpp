#include "engine/backends/simd/transformer_plans.h"

#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/transformer/rope.h"
#include "engine/ops/transformer/row_functions.h"
#include "kernels/cpu/transformer/attention.h"
#include "kernels/cpu/transformer/linear.h"
#include "kernels/cpu/transformer/rope.h"
#include "kernels/cpu/transformer/rounded_linear.h"
#include "kernels/cpu/transformer/row_functions.h"

namespace opscope {
namespace {

FloatTensors float_tensors(const HostMemory& memory) {
  const Tensors& inputs = memory.inputs;
  const auto data = [&](std::size_t i) { return i < inputs.size() ? inputs[i].data() : nullptr; };
  return {inputs[0].spec().dtype, data(0), data(1), data(2), memory.outputs[0]};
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

}  // namespace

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

HostPlan plan_row_function(const Problem& problem) {
  return {"rows", [shape = as_row_function(problem)](const HostMemory& memory) {
            cpu::row_function(shape, float_tensors(memory));
          }};
}

HostPlan plan_rope(const Problem& problem) {
  return {"halves", [shape = as_rope(problem.shape)](const HostMemory& memory) {
            cpu::rope(shape, float_tensors(memory));
          }};
}

}  // namespace opscope
