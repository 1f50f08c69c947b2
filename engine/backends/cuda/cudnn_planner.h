#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/backends/cuda/cudnn_nodes.h"

namespace opscope::cudnn {

/// What to plan for: a device's handle, or else a description of a device that need not be there.
struct Target {
  cudnnHandle_t handle = nullptr;
  std::optional<Descriptor> properties;
};

/// One engine with its knobs set, for one graph.
struct EngineConfig {
  Descriptor descriptor;
  std::string name;  ///< "eng28_k2=0_k13=1", as cuDNN's own logs and errata write it.
  std::vector<cudnnBackendNumericalNote_t> notes;
  bool compiled_at_run_time = false;
  bool fallback = false;  ///< Offered as one that works, not as a fast one.

  bool has(cudnnBackendNumericalNote_t note) const;
};

struct Plan {
  Graph graph;
  EngineConfig config;
  Descriptor descriptor;
  std::int64_t workspace_bytes = 0;
};

struct PlanLimits {
  std::int64_t workspace_bytes = 0;
  bool true_f32 = false;  ///< Leaves out the engines that would compute f32 in TF32.
  std::size_t plans = 10;
  std::string engine;  ///< If not empty, the only configuration to take.
};

/// What the heuristics offer, best first, then the fallbacks.
std::vector<EngineConfig> engine_configs(const Graph& graph, const Target& target);

/// The names of all that `limits.true_f32` allows.
std::vector<std::string> engine_names(const Graph& graph, const Target& target,
                                      const PlanLimits& limits);

/// The first plans that can be built within the limits, and a fallback if there is one. Throws
/// Unsupported, with the reason, if there is none.
std::vector<Plan> make_plans(const Graph& graph, const Target& target, const PlanLimits& limits);

/// A plan with its memory.
struct Launch {
  /// `tensors` follow `real_tensors(planned.graph)`.
  Launch(Plan planned, std::vector<void*> tensors, void* scratch);

  Plan plan;
  std::vector<std::int64_t> ids;
  std::vector<void*> pointers;
  void* workspace;
  Descriptor variant_pack{CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR};  ///< The three above, for cuDNN.
};

}  // namespace opscope::cudnn
