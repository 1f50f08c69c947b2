#pragma once

// The engines that cuDNN has for a graph, and what they say about themselves.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/backends/cuda/cudnn/cudnn_nodes.h"
#include "engine/model/numerics.h"

namespace opscope::cudnn {

/// What to plan for: a device's handle, or else a description of a device that need not be there.
struct Target {
  cudnnHandle_t handle = nullptr;
  std::optional<Descriptor> properties;
  int capability = 0;  ///< For cudnn-frontend: 90 for compute capability 9.0.

  /// Gives the properties, if there are any, to a heuristics query, an engine or a plan.
  void describe_to(Descriptor& descriptor, cudnnBackendDescriptorType_t type) const;
};

/// One engine with its knobs set, for one graph.
struct EngineConfig {
  Descriptor descriptor;
  std::int64_t engine = 0;            ///< Its index among the graph's engines.
  std::map<int, std::int64_t> knobs;  ///< By cudnnBackendKnobType_t.
  std::string name;  ///< "eng28_k2=0_k13=1", as cuDNN's own logs and errata write it.
  std::vector<cudnnBackendNumericalNote_t> notes;
  bool compiled_at_run_time = false;
  bool fallback = false;  ///< Offered as one that works, not as a fast one.
  /// By its note. The precompiled s8 engines have no notes; of those, the ones are taken to have
  /// them that cuDNN does not list as fallbacks.
  bool tensor_cores = false;

  bool has(cudnnBackendNumericalNote_t note) const;
  /// The engine that takes any convolution. A launch on a large layer can take seconds.
  bool is_generic() const { return engine == 0 && !compiled_at_run_time; }
};

/// What the heuristics offer, best first, then the fallbacks. Throws Unsupported if cuDNN refuses
/// the graph.
std::vector<EngineConfig> engine_configs(const Graph& graph, const Target& target);

/// The engines that accept the graph and are not among `offers`, with their default knobs.
std::vector<EngineConfig> unranked_configs(const Graph& graph, const Target& target,
                                           const std::vector<EngineConfig>& offers);

/// How the configuration may round when it computes the graph.
Numerics numerics_of(const Graph& graph, const EngineConfig& config);

/// Without NVRTC, cuDNN leaves out the engines that it compiles at run time.
bool nvrtc_is_loaded();

}  // namespace opscope::cudnn
