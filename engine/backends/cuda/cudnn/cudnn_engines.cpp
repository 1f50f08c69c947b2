#include "engine/backends/cuda/cudnn/cudnn_engines.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/base/errors.h"
#include "engine/base/names.h"

namespace opscope::cudnn {
namespace {

/// More than cuDNN has of knobs or notes, so that a newer library than the headers' still fits.
constexpr std::int64_t max_list_length = 128;

/// CUDNN_KNOB_TYPE_SPLIT_K, the number of pieces. The name is deprecated, but engines still use it.
constexpr int split_k_knob = 0;
/// Assumed where an engine does not say into how many pieces it splits a sum: several for each
/// multiprocessor of a large GPU.
constexpr std::int64_t unknown_pieces = 1024;
/// Among the engines for a weight gradient. It has no note that says what it is.
constexpr std::int64_t winograd_for_weights = 17;

std::map<int, std::int64_t> read_knobs(const Descriptor& config) {
  std::map<int, std::int64_t> knobs;
  for (const Descriptor& knob :
       config.read_descriptors(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                               CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, max_list_length)) {
    const auto type =
        knob.read<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE);
    knobs[type.at(0)] =
        knob.read<std::int64_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64).at(0);
  }
  return knobs;
}

/// Empty if the engine does not take the graph.
std::optional<Descriptor> default_config(const Descriptor& graph, std::int64_t index,
                                         const Target& target) {
  try {
    Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    engine.set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph})
        .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, index);
    target.describe_to(engine, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    return Descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)
        .set(CUDNN_ATTR_ENGINECFG_ENGINE, {engine.finalize("engine")})
        .finalize("engine's configuration");
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Makes up for what some engines misstate or misread, as cuDNN 9.19's do on an H100.
void mend(EngineConfig& config, const Graph& graph, const Target& target) {
  const Node& main = graph.front();
  if (!main.conv) {
    // The engines that fuse operations carry this note even where nothing is multiplied.
    std::erase(config.notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
    return;
  }
  if (main.pass == ConvPass::backward_weights && config.engine == winograd_for_weights) {
    add_once(config.notes, CUDNN_NUMERICAL_NOTE_WINOGRAD);
  }
  // The precompiled engines that write s32 take the bits of their scale as an integer.
  if (graph.size() == 1 && main.output.dtype == Dtype::s32 && !config.compiled_at_run_time &&
      config.knobs.empty()) {
    Graph adapted = graph;
    adapted.front().scale = std::bit_cast<float>(std::int32_t{1});
    config.descriptor = default_config(build_graph(adapted, target.handle), config.engine, target)
                            .value_or(config.descriptor);
  }
}

/// Empty if the engine wants its filter or bias in a private order, which we do not make.
std::optional<EngineConfig> inspect(const Graph& graph, const Descriptor& descriptor,
                                    const Target& target) {
  const Descriptor engine =
      descriptor.read_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
          .at(0);
  const auto behaviour = engine.read<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, max_list_length);
  if (contains(behaviour, CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER) ||
      contains(behaviour, CUDNN_BEHAVIOR_NOTE_REQUIRES_BIAS_INT8x32_REORDER)) {
    return std::nullopt;
  }
  EngineConfig config{
      .descriptor = descriptor,
      .engine = engine.read<std::int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64).at(0),
      .knobs = read_knobs(descriptor),
      .notes = engine.read<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                        CUDNN_TYPE_NUMERICAL_NOTE, max_list_length),
      .compiled_at_run_time = contains(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)};
  mend(config, graph, target);
  config.name = fmt::format("eng{}", config.engine);
  for (const auto& [type, value] : config.knobs) {
    config.name += fmt::format("_k{}={}", type, value);
  }
  config.tensor_cores = config.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  return config;
}

std::vector<Descriptor> ask_heuristics(const Descriptor& graph, cudnnBackendHeurMode_t mode,
                                       const Target& target) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  target.describe_to(heuristics, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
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

/// The precompiled tensor-core engines that write s8 lack the note that would say so.
bool is_precompiled_for_s8(const Graph& graph, const EngineConfig& config) {
  return graph.front().conv && graph.back().output.dtype == Dtype::s8 &&
         !config.compiled_at_run_time;
}

std::int64_t rounded_pieces(const Node& convolution, const EngineConfig& config) {
  const Dtype dtype = convolution.inputs.front().dtype;
  const auto split = config.knobs.find(split_k_knob);
  const bool has_knob = split != config.knobs.end();
  // One engine has the note in f16 and lacks it in bf16, so there the knob alone must do.
  const bool noted = config.has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION);
  const bool rounds = dtype == Dtype::bf16 ? noted || has_knob : dtype == Dtype::f16 && noted;
  if (!rounds) {
    return 0;
  }
  // SPLIT_K_SLC is no guide: it counts the pieces in some engines, and their channels in others.
  const std::int64_t pieces =
      std::min(has_knob && split->second > 0 ? split->second : unknown_pieces,
               reduction_length(*convolution.conv, convolution.pass));
  return pieces > 1 ? pieces : 0;
}

}  // namespace

void Target::describe_to([[maybe_unused]] Descriptor& descriptor,
                         [[maybe_unused]] cudnnBackendDescriptorType_t type) const {
  // Planning without a device came with cuDNN 9.8.
#if CUDNN_VERSION >= 90800
  if (!properties) {
    return;
  }
  if (type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) {
    descriptor.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, {*properties});
  } else if (type == CUDNN_BACKEND_ENGINE_DESCRIPTOR) {
    descriptor.set(CUDNN_ATTR_ENGINE_DEVICEPROP, {*properties});
  } else {
    descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, {*properties});
  }
#endif
}

bool EngineConfig::has(cudnnBackendNumericalNote_t note) const {
  return contains(notes, note);
}

std::vector<EngineConfig> engine_configs(const Graph& graph, const Target& target) {
  std::vector<EngineConfig> configs;
  std::vector<std::int64_t> fallback_engines;
  try {
    const Descriptor built = build_graph(graph, target.handle);
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& offer : ask_heuristics(built, mode, target)) {
        std::optional<EngineConfig> config = inspect(graph, offer, target);
        if (config && mode == CUDNN_HEUR_MODE_FALLBACK) {
          config->fallback = true;
          fallback_engines.push_back(config->engine);
        }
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
  for (EngineConfig& config : configs) {
    config.tensor_cores |=
        is_precompiled_for_s8(graph, config) && !contains(fallback_engines, config.engine);
  }
  return configs;
}

std::vector<EngineConfig> unranked_configs(const Graph& graph, const Target& target,
                                           const std::vector<EngineConfig>& offers) {
  std::vector<EngineConfig> configs;
  try {
    const Descriptor built = build_graph(graph, target.handle);
    const std::int64_t count =
        built.read<std::int64_t>(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, CUDNN_TYPE_INT64)
            .at(0);
    for (std::int64_t index = 0; index < count; ++index) {
      if (std::ranges::count(offers, index, &EngineConfig::engine) > 0) {
        continue;
      }
      const std::optional<Descriptor> descriptor = default_config(built, index, target);
      if (auto config = descriptor ? inspect(graph, *descriptor, target) : std::nullopt) {
        config->tensor_cores |= is_precompiled_for_s8(graph, *config) && !config->is_generic();
        configs.push_back(std::move(*config));
      }
    }
  } catch (const Error& refusal) {
    if (offers.empty()) {
      throw Unsupported(refusal.what());
    }
  }
  return configs;
}

Numerics numerics_of(const Graph& graph, const EngineConfig& config) {
  const Node& main = graph.front();
  const bool integers = is_integer(main.inputs.front().dtype);
  return {.transformed =
              config.has(CUDNN_NUMERICAL_NOTE_WINOGRAD) || config.has(CUDNN_NUMERICAL_NOTE_FFT),
          .sums_through_f32 = integers && !main.pool,
          .breaks_ties_freely = integers && main.pool && main.pool->kind == PoolKind::average,
          .rounded_partial_sums = main.conv ? rounded_pieces(main, config) : 0};
}

bool nvrtc_is_loaded() {
  return dlsym(RTLD_DEFAULT, "nvrtcVersion") != nullptr;
}

}  // namespace opscope::cudnn
