#include "engine/backends/onednn/onednn.h"

#include "engine/backends/onednn/onednn_planners.h"
#include "engine/backends/plan_table.h"
#include "engine/base/files.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope {
namespace {

using OnednnPlans = PlanTable<onednn::Planner>;

OnednnPlans plans_for(onednn::Fusion fusion) {
  const std::vector<Dtype> floats{Dtype::f32, Dtype::f16, Dtype::bf16};
  const std::vector<Dtype> all{Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::s8};
  const onednn::Planner conv = onednn::conv_planner(fusion);
  if (fusion == onednn::Fusion::unfused) {
    return {{{"conv_bias_relu"}, conv, all}};
  }
  return {
      {{"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}, conv, all},
      {{"matmul", "matmul_bwd_data", "matmul_bwd_weights"}, onednn::matmul_planner(), all},
      {{"max_pool", "avg_pool"}, onednn::pool_planner(), floats},
      {{"linear", "grouped_linear", "linear_bwd_data", "linear_bwd_weights"},
       onednn::matmul_planner(),
       floats},
      {{"layer_norm", "softmax", "gelu", "relu", "silu", "sigmoid", "clip", "add", "mul"},
       onednn::rows_planner(),
       floats},
      {{"broadcast_add", "broadcast_mul", "batch_norm"}, onednn::channels_planner(), floats},
  };
}

CpuImplementation implementation(const onednn::Library& library, std::string name,
                                 onednn::Fusion fusion) {
  const OnednnPlans plans = plans_for(fusion);
  return {{.name = std::move(name), .coverage = plans.coverage(), .version = library.version()},
          [plans, library](const Problem& problem, const DeviceOptions& options) {
            return plans.planner_for(problem).plan(library, problem, options);
          },
          [plans, library](const Problem& problem, const DeviceOptions& options) {
            return onednn::names_offered(plans.planner_for(problem).search(library, problem),
                                         options);
          }};
}

}  // namespace

CpuLibrary load_onednn(const DeviceOptions& options) {
  std::optional<std::size_t> isa_level;
  if (!options.isa.empty()) {
    isa_level = parse_enum<std::size_t>(cpu::instruction_sets, options.isa, "instruction set");
  }
  const onednn::Library library(with_home(options.onednn), isa_level);
  return {{implementation(library, "onednn", onednn::Fusion::fused),
           implementation(library, "onednn-unfused", onednn::Fusion::unfused)},
          onednn::conv_dtypes(library),
          {{"isa", library.isa_name()}, {"onednn", library.version()}}};
}

}  // namespace opscope
