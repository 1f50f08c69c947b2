#include "engine/backends/cuda/cudnn_planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/base/units.h"

namespace opscope::cudnn {
namespace {

/// Each takes seconds to compile.
constexpr int max_compiled_plans = 3;
constexpr std::size_t max_fallback_plans = 3;
/// More than cuDNN has of knobs or notes, so that a newer library than the headers' still fits.
constexpr std::int64_t max_list_length = 128;

/// Planning without a device came with cuDNN 9.8.
void aim_at_properties([[maybe_unused]] Descriptor& descriptor, [[maybe_unused]] bool is_plan,
                       [[maybe_unused]] const Target& target) {
#if CUDNN_VERSION >= 90800
  if (target.properties) {
    descriptor.set(
        is_plan ? CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP : CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
        {*target.properties});
  }
#endif
}

std::string config_name(const Descriptor& config, const Descriptor& engine) {
  std::map<int, std::int64_t> knobs;
  for (const Descriptor& knob :
       config.read_descriptors(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                               CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, max_list_length)) {
    const auto type =
        knob.read<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE);
    knobs[type.at(0)] =
        knob.read<std::int64_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64).at(0);
  }
  std::string name = fmt::format(
      "eng{}", engine.read<std::int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64).at(0));
  for (const auto& [type, value] : knobs) {
    name += fmt::format("_k{}={}", type, value);
  }
  return name;
}

/// Empty if the engine wants its filter or bias in a private order, which we do not make.
std::optional<EngineConfig> inspect(const Descriptor& config, bool fallback) {
  const Descriptor engine =
      config.read_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
          .at(0);
  const auto behaviour = engine.read<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, max_list_length);
  if (contains(behaviour, CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER) ||
      contains(behaviour, CUDNN_BEHAVIOR_NOTE_REQUIRES_BIAS_INT8x32_REORDER)) {
    return std::nullopt;
  }
  return EngineConfig{
      config, config_name(config, engine),
      engine.read<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                               CUDNN_TYPE_NUMERICAL_NOTE, max_list_length),
      contains(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION), fallback};
}

std::vector<Descriptor> ask_heuristics(const Descriptor& graph, cudnnBackendHeurMode_t mode,
                                       const Target& target) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  aim_at_properties(heuristics, false, target);
  try {
    heuristics.finalize("heuristics query");
    return heuristics.read_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                       CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                       heuristics.announced(CUDNN_ATTR_ENGINEHEUR_RESULTS));
  } catch (const Error&) {
    if (mode == CUDNN_HEUR_MODE_FALLBACK) {
      throw;
    }
    return {};  // The fallbacks may still serve.
  }
}

Plan build_plan(const Graph& graph, const EngineConfig& config, const Target& target) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {config.descriptor});
  if (target.handle) {
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, target.handle);
  }
  aim_at_properties(plan, true, target);
  plan.finalize("plan for " + config.name);
  return {
      graph, config, plan,
      plan.read<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64).at(0)};
}

bool narrows_f32(const EngineConfig& config) {
  return config.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
         config.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS);
}

}  // namespace

bool EngineConfig::has(cudnnBackendNumericalNote_t note) const {
  return contains(notes, note);
}

std::vector<EngineConfig> engine_configs(const Graph& graph, const Target& target) {
  std::vector<EngineConfig> configs;
  try {
    const Descriptor built = build_graph(graph, target.handle);
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& offer : ask_heuristics(built, mode, target)) {
        std::optional<EngineConfig> config = inspect(offer, mode == CUDNN_HEUR_MODE_FALLBACK);
        if (config && std::ranges::count(configs, config->name, &EngineConfig::name) == 0) {
          configs.push_back(std::move(*config));
        }
      }
    }
  } catch (const Error& refusal) {
    if (configs.empty()) {
      throw Unsupported(refusal.what());
    }
  }
  return configs;
}

std::vector<std::string> engine_names(const Graph& graph, const Target& target,
                                      const PlanLimits& limits) {
  std::vector<EngineConfig> configs = engine_configs(graph, target);
  std::erase_if(configs,
                [&](const EngineConfig& config) { return limits.true_f32 && narrows_f32(config); });
  return names_of(configs, &EngineConfig::name);
}

std::vector<Plan> make_plans(const Graph& graph, const Target& target, const PlanLimits& limits) {
  std::vector<EngineConfig> configs = engine_configs(graph, target);
  std::string reason = configs.empty() ? "cuDNN has no engine for it on this GPU"
                                       : "cuDNN has only engines that would compute it in TF32";
  if (limits.true_f32) {
    std::erase_if(configs, narrows_f32);
  }
  if (!limits.engine.empty()) {
    reason = "cuDNN does not offer " + limits.engine + " for it";
    std::erase_if(configs,
                  [&](const EngineConfig& config) { return config.name != limits.engine; });
  }
  std::vector<Plan> plans;
  std::optional<std::int64_t> least_workspace;
  int compiled = 0;
  for (const EngineConfig& config : configs) {
    const auto of_its_kind = static_cast<std::size_t>(std::ranges::count(
        plans, config.fallback, [](const Plan& plan) { return plan.config.fallback; }));
    if (of_its_kind >=
            std::min(limits.plans, config.fallback ? max_fallback_plans : limits.plans) ||
        (config.compiled_at_run_time && compiled >= max_compiled_plans)) {
      continue;
    }
    try {
      Plan plan = build_plan(graph, config, target);
      compiled += config.compiled_at_run_time ? 1 : 0;
      least_workspace = std::min(plan.workspace_bytes, least_workspace.value_or(INT64_MAX));
      if (plan.workspace_bytes <= limits.workspace_bytes) {
        plans.push_back(std::move(plan));
      }
    } catch (const Error& refusal) {
      reason = refusal.what();  // The heuristics also offer engines that then decline.
    }
  }
  if (plans.empty() && least_workspace) {
    throw Unsupported(fmt::format("cuDNN needs a workspace of {}, and the limit is {}",
                                  format_bytes(*least_workspace),
                                  format_bytes(limits.workspace_bytes)));
  }
  if (plans.empty()) {
    throw Unsupported(reason);
  }
  return plans;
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
