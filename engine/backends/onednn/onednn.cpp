#include "engine/backends/onednn/onednn.h"

#include "engine/backends/onednn/location.h"
#include "engine/backends/onednn/onednn_conv.h"
#include "engine/backends/onednn/onednn_matmul.h"
#include "engine/backends/onednn/onednn_pool.h"
#include "engine/backends/onednn/onednn_rows.h"
#include "engine/backends/plan_table.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope {
namespace {

enum class Fusion : std::uint8_t { fused, unfused };

struct OnednnPlanner {
  std::unique_ptr<Kernel> (*plan)(const onednn::Library&, const Problem&, const DeviceOptions&);
  onednn::Search (*search)(const onednn::Library&, const Problem&);
};

const PlanTable<OnednnPlanner>& onednn_plans(Fusion fusion) {
  constexpr OnednnPlanner conv{plan_onednn_conv, search_onednn_conv};
  constexpr OnednnPlanner product{plan_onednn_matmul, search_onednn_matmul};
  constexpr OnednnPlanner pool{plan_onednn_pool, search_onednn_pool};
  constexpr OnednnPlanner rows{plan_onednn_rows, search_onednn_rows};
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
      {"linear", product, floats},
      {"layer_norm", rows, floats},
      {"softmax", rows, floats},
      {"gelu", rows, floats},
      {"relu", rows, floats},
      {"silu", rows, floats},
      {"add", rows, floats},
  }};
  static const PlanTable<OnednnPlanner> unfused{{
      {"conv_bias_relu", {plan_onednn_conv_unfused, search_onednn_conv_unfused}, all},
  }};
  return fusion == Fusion::fused ? fused : unfused;
}

CpuImplementation implementation(const onednn::Library& library, std::string name, Fusion fusion) {
  const PlanTable<OnednnPlanner>& plans = onednn_plans(fusion);
  return {{.name = std::move(name), .coverage = plans.coverage(), .version = library.version()},
          [&plans, library](const Problem& problem, const DeviceOptions& options) {
            return plans.planner_for(problem).plan(library, problem, options);
          },
          [&plans, library](const Problem& problem, const DeviceOptions& options) {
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
  const onednn::Library library(onednn_folder(options), isa_level);
  return {{implementation(library, "onednn", Fusion::fused),
           implementation(library, "onednn-unfused", Fusion::unfused)},
          onednn_conv_dtypes(library),
          {{"isa", library.isa_name()}, {"onednn", library.version()}}};
}

}  // namespace opscope
