#include "engine/backends/cuda/cudnn/cudnn_planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/base/units.h"

namespace opscope::cudnn {
namespace {

/// For one graph in one tier. Each takes seconds.
constexpr std::size_t max_compiled_plans = 2;
constexpr std::size_t max_fallback_plans = 3;

Plan build_plan(const Graph& graph, const EngineConfig& config, const Target& target) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {config.descriptor});
  if (target.handle) {
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, target.handle);
  }
  target.describe_to(plan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.finalize("plan for " + config.name);
  return {
      graph, config, plan,
      plan.read<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64).at(0)};
}

bool narrows_f32(const EngineConfig& config) {
  return config.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
         config.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS);
}

std::string reason_for_no_engine(const Graph& graph) {
  const Node& main = graph.front();
  if (main.conv && main.pass != ConvPass::forward && main.compute == Dtype::s32) {
    return "cuDNN has no engine for integer gradients";
  }
  return nvrtc_is_loaded()
             ? "cuDNN has no engine for it on this GPU"
             : "cuDNN has no precompiled engine for it, and cannot compile one since NVRTC is not "
               "loaded; `opscope devices` says how to get it";
}

/// For some shapes the heuristics rank none of the fast engines that write s8, though they accept
/// it.
void add_overlooked_s8_engines(const Graph& graph, const Target& target,
                               std::vector<EngineConfig>& configs) {
  const auto is_fast = [](const EngineConfig& config) {
    return config.tensor_cores && !config.compiled_at_run_time;
  };
  if (graph.front().conv && graph.back().output.dtype == Dtype::s8 && !configs.empty() &&
      std::ranges::none_of(configs, is_fast)) {
    std::ranges::copy_if(unranked_configs(graph, target, configs),
                         std::inserter(configs, configs.begin()), is_fast);
  }
}

/// Whether a tier takes `config` beside `taken`, which are of the same graph.
bool has_room(const EngineConfig& config, const std::vector<const EngineConfig*>& taken,
              std::size_t most_ranked) {
  const auto fewer = [&](std::size_t most, const auto& is_alike) {
    return std::cmp_less(std::ranges::count_if(taken, is_alike), most);
  };
  const bool spared = config.fallback && config.tensor_cores;
  if (config.compiled_at_run_time) {
    return spared ? fewer(1, [&](auto other) { return other->engine == config.engine; })
                  : fewer(max_compiled_plans, &EngineConfig::compiled_at_run_time);
  }
  return spared || fewer(config.fallback ? max_fallback_plans : most_ranked,
                         [&](auto other) { return other->fallback == config.fallback; });
}

}  // namespace

std::vector<std::string> engine_names(const Graph& graph, const Target& target,
                                      const PlanLimits& limits) {
  std::vector<EngineConfig> configs = engine_configs(graph, target);
  std::ranges::move(unranked_configs(graph, target, configs), std::back_inserter(configs));
  if (limits.true_f32) {
    std::erase_if(configs, narrows_f32);
  }
  return names_of(configs, &EngineConfig::name);
}

Planner::Planner(std::vector<Graph> graphs, Target target, PlanLimits limits)
    : graphs_(std::move(graphs)), target_(std::move(target)), limits_(std::move(limits)) {
  for (std::size_t graph = 0; graph < graphs_.size(); ++graph) {
    try {
      add_offers(graph);
    } catch (const Unsupported& reason) {
      reason_ = reason_.empty() ? reason.what() : reason_;
    }
  }
}

void Planner::add_offers(std::size_t graph) {
  std::vector<EngineConfig> configs = engine_configs(graphs_[graph], target_);
  const bool offers_none = configs.empty();
  if (const std::string& name = limits_.engine; !name.empty()) {
    if (std::ranges::count(configs, name, &EngineConfig::name) == 0) {
      configs = unranked_configs(graphs_[graph], target_, configs);
    }
    std::erase_if(configs, [&](const EngineConfig& config) {
      return config.name != name || (limits_.true_f32 && narrows_f32(config));
    });
    if (configs.empty() && (!offers_none || graphs_.size() > 1)) {
      throw Unsupported("cuDNN does not offer " + name + " for it");
    }
  } else {
    add_overlooked_s8_engines(graphs_[graph], target_, configs);
  }
  if (configs.empty()) {
    throw Unsupported(reason_for_no_engine(graphs_[graph]));
  }
  if (limits_.true_f32) {
    std::erase_if(configs, narrows_f32);
  }
  if (configs.empty()) {
    throw Unsupported("cuDNN has only engines that would compute it in TF32");
  }
  bool leads = true;
  for (const EngineConfig& config : configs) {
    leads = leads && config.compiled_at_run_time && !config.fallback;
    offers_.push_back({graph, config, leads});
  }
}

bool Planner::belongs(const Offer& offer, bool has_tensor_cores) const {
  const EngineConfig& config = offer.config;
  if (config.is_generic()) {
    return tier_ == Tier::generic;
  }
  if (config.compiled_at_run_time) {
    const bool is_favourite = offer.leads || (config.tensor_cores && !has_tensor_cores);
    return tier_ == Tier::compiled || (tier_ == Tier::favourites && is_favourite);
  }
  // Among engines without tensor cores, a fallback can be much faster than the ranked ones.
  const bool is_outclassed =
      config.fallback && !config.tensor_cores &&
      std::ranges::any_of(offers_, [](const Offer& other) { return other.config.tensor_cores; });
  return tier_ == (is_outclassed ? Tier::fallbacks : Tier::favourites);
}

std::optional<Plan> Planner::try_to_build(Offer& offer) {
  offer.tried = true;
  try {
    Plan plan = build_plan(graphs_[offer.graph], offer.config, target_);
    offer.workspace_bytes = plan.workspace_bytes;
    if (plan.workspace_bytes <= limits_.workspace_bytes) {
      return plan;
    }
  } catch (const Error& refusal) {
    reason_ = refusal.what();  // The heuristics also offer engines that then decline.
  }
  return std::nullopt;
}

std::vector<Plan> Planner::build_tier(std::size_t most) {
  std::map<std::size_t, Plan> built;  // By place among the offers.
  std::vector<std::vector<const EngineConfig*>> taken(graphs_.size());
  bool has_tensor_cores = false;
  // The precompiled engines come first, since they decide which others are worth compiling.
  for (const bool compiles : {false, true}) {
    for (std::size_t i = 0; i < offers_.size() && built.size() < most; ++i) {
      Offer& offer = offers_[i];
      if (offer.tried || offer.config.compiled_at_run_time != compiles ||
          !belongs(offer, has_tensor_cores) ||
          !has_room(offer.config, taken[offer.graph], limits_.plans)) {
        continue;
      }
      std::optional<Plan> plan = try_to_build(offer);
      // A failed compilation may have taken its seconds too, so only the reserves go on trying.
      if (plan || (compiles && tier_ == Tier::favourites)) {
        taken[offer.graph].push_back(&offer.config);
      }
      if (plan) {
        has_tensor_cores |= !compiles && offer.config.tensor_cores;
        built.emplace(i, std::move(*plan));
      }
    }
  }
  std::vector<Plan> plans;
  std::ranges::move(built | std::views::values, std::back_inserter(plans));
  return plans;
}

std::vector<Plan> Planner::next_tier(std::size_t most) {
  std::vector<Plan> plans;
  while (plans.empty() && tier_ != Tier::none) {
    plans = build_tier(most);
    tier_ = static_cast<Tier>(static_cast<int>(tier_) + 1);
  }
  return plans;
}

std::vector<Plan> Planner::first_tier(std::size_t most) {
  std::vector<Plan> plans = next_tier(most);
  const auto need_of = [](const Offer& offer) { return offer.workspace_bytes.value_or(INT64_MAX); };
  const auto least = std::ranges::min_element(offers_, {}, need_of);
  if (plans.empty() && least != offers_.end() && least->workspace_bytes) {
    throw Unsupported(fmt::format("cuDNN needs a workspace of {}, and the limit is {}",
                                  format_bytes(need_of(*least)),
                                  format_bytes(limits_.workspace_bytes)));
  }
  if (plans.empty()) {
    throw Unsupported(reason_);
  }
  return plans;
}

std::optional<Warning> Planner::workspace_warning() const {
  std::int64_t most = 0;
  for (const Offer& offer : offers_) {
    const std::optional<ConvShape>& conv = graphs_[offer.graph].front().conv;
    // With a filter of one tap, a transform saves nothing.
    if (!offer.config.has(CUDNN_NUMERICAL_NOTE_FFT) || (conv && conv->taps() > 1)) {
      most = std::max(most, offer.workspace_bytes.value_or(0));
    }
  }
  if (most <= limits_.workspace_bytes) {
    return std::nullopt;
  }
  return Warning{"workspace limit",
                 fmt::format("engines that need up to {} were left out, and may be faster; "
                             "--workspace-limit lets them in",
                             format_bytes(most))};
}

std::vector<Plan> make_plans(const Graph& graph, const Target& target, const PlanLimits& limits) {
  return Planner({graph}, target, limits).first_tier();
}

Launch::Launch(Plan planned, std::vector<void*> tensors, void* scratch)
    : plan(std::move(planned)), pointers(std::move(tensors)), workspace(scratch) {
  std::ranges::transform(real_tensors(plan.graph), std::back_inserter(ids), &GraphTensor::id);
  variant_pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .set_array(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(pointers),
                 static_cast<const void*>(pointers.data()))
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .finalize("variant pack");
}

}  // namespace opscope::cudnn
