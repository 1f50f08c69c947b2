#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/backends/cuda/cudnn/cudnn_engines.h"
#include "engine/model/warning.h"

namespace opscope::cudnn {

struct Plan {
  Graph graph;
  EngineConfig config;
  Descriptor descriptor;
  std::int64_t workspace_bytes = 0;
};

struct PlanLimits {
  std::int64_t workspace_bytes = 0;
  bool true_f32 = false;   ///< Leaves out the engines that would compute f32 in TF32.
  std::size_t plans = 10;  ///< The most of a graph's ranked offers in one tier.
  std::string engine;      ///< If not empty, the only configuration to take.
};

/// The names of all that `limits.true_f32` allows: the offers, then every other engine.
std::vector<std::string> engine_names(const Graph& graph, const Target& target,
                                      const PlanLimits& limits);

/// Builds the plans for graphs that compute the same thing, one tier at a time:
///  1. What the heuristics rank, and the fallbacks with tensor cores; all fallbacks if no engine
///     has those. An engine that takes seconds to compile must lead its graph's ranking, or bring
///     tensor cores where no other does.
///  2. The other fallbacks.
///  3. The other engines that must be compiled.
///  4. The generic engine.
class Planner {
 public:
  Planner(std::vector<Graph> graphs, Target target, PlanLimits limits);

  /// The plans of the next tier that has any within the limits, best first; at most `most`. Empty
  /// when no tier is left.
  std::vector<Plan> next_tier(std::size_t most = SIZE_MAX);
  /// Like `next_tier`, but throws Unsupported, with the reason, if there is no plan.
  std::vector<Plan> first_tier(std::size_t most = SIZE_MAX);
  /// Empty unless the limit has kept out a plan that could be the fastest.
  std::optional<Warning> workspace_warning() const;

 private:
  enum class Tier : std::uint8_t { favourites, fallbacks, compiled, generic, none };

  struct Offer {
    std::size_t graph = 0;
    EngineConfig config;
    bool leads = false;  ///< No precompiled engine is ranked above it.
    bool tried = false;
    std::optional<std::int64_t> workspace_bytes;  ///< Once a plan has been built for it.
  };

  void add_offers(std::size_t graph);
  bool belongs(const Offer& offer, bool has_tensor_cores) const;
  std::vector<Plan> build_tier(std::size_t most);
  std::optional<Plan> try_to_build(Offer& offer);

  std::vector<Graph> graphs_;
  Target target_;
  PlanLimits limits_;
  std::vector<Offer> offers_;
  Tier tier_ = Tier::favourites;
  std::string reason_;  ///< Why there may be no plan.
};

/// The first tier of one graph. Throws Unsupported, with the reason, if there is no plan.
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
