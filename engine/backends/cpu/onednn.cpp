#include "engine/backends/cpu/onednn.h"

#include "engine/backends/cpu/onednn_conv.h"
#include "engine/backends/cpu/onednn_matmul.h"
#include "engine/backends/cpu/onednn_pool.h"
#include "engine/backends/plan_table.h"

namespace opscope {
namespace {

struct OnednnPlanner {
  std::unique_ptr<Kernel> (*plan)(const Problem&, const DeviceOptions&);
  onednn::Search (*search)(const Problem&);
};

const PlanTable<OnednnPlanner>& onednn_plans(Fusion fusion) {
  constexpr OnednnPlanner conv{plan_onednn_conv, search_onednn_conv};
  constexpr OnednnPlanner product{plan_onednn_matmul, search_onednn_matmul};
  constexpr OnednnPlanner pool{plan_onednn_pool, search_onednn_pool};
  static const std::vector<Dtype> floats{Dtype::f32, Dtype::f16, Dtype::bf16};
  static const std::vector<Dtype> all{Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::s8};
  static const PlanTable<OnednnPlanner> fused{{
      {"conv_fwd", conv, all},
      {"conv_bwd_data", conv, all},
      {"conv_bwd_weights", conv, all},
      {"conv_bias_relu", conv, all},
      {"matmul", product, all},
      {"matmul_bwd_data", product, all},
      {"matmul_bwd_weights", product, all},
      {"max_pool", pool, floats},
      {"avg_pool", pool, floats},
  }};
  static const PlanTable<OnednnPlanner> unfused{{
      {"conv_bias_relu", {plan_onednn_conv_unfused, search_onednn_conv_unfused}, all},
  }};
  return fusion == Fusion::fused ? fused : unfused;
}

}  // namespace

Coverage onednn_coverage(Fusion fusion) {
  return onednn_plans(fusion).coverage();
}

std::unique_ptr<Kernel> plan_onednn(const Problem& problem, const DeviceOptions& options,
                                    Fusion fusion) {
  return onednn_plans(fusion).planner_for(problem).plan(problem, options);
}

std::vector<std::string> onednn_algorithms(const Problem& problem, const DeviceOptions& options,
                                           Fusion fusion) {
  return onednn::names_offered(onednn_plans(fusion).planner_for(problem).search(problem), options);
}

}  // namespace opscope
