#pragma once

#include <map>
#include <set>

#include "engine/catalog/layer_points.h"
#include "engine/import/preset.h"

namespace opscope {

/// The networks that a selection's cases belong to. A network is summed apart at each point of a
/// sweep, so each point has a copy, which is told what it lacks.
class SelectedNetworks {
 public:
  /// `device_bytes` is the memory that a model would have.
  explicit SelectedNetworks(std::int64_t device_bytes) : device_bytes_(device_bytes) {}

  /// Each layer of each source, whether it is selected or not. The next two calls are about it.
  /// The arguments must outlive this.
  void begin_layer(const Preset& preset, const Layer& layer, std::span<const Sweep> sweeps);
  /// Null if the layer is in no network.
  std::shared_ptr<const Network> network_at(const LayerPoint& point);
  void note_case_at(const LayerPoint& point);

  void mark_what_is_lacking();

 private:
  struct Work {
    const Layer* layer;
    const Operator* op;
    std::span<const Sweep> sweeps;

    /// By the place in the sweep. Where it has none, the entry for "" holds.
    std::map<std::string, double> flops() const;
  };
  struct Copy {
    std::shared_ptr<Network> network;
    std::set<std::string> layers;  ///< Those that have a case.
  };
  struct Whole {
    std::map<std::string, Work> layers;
    std::map<std::string, Copy> copies;  ///< By the place in the sweep.
  };

  static void mark(const Whole& whole);

  std::int64_t device_bytes_;
  std::map<std::string, Whole> wholes_;
  const Network* network_ = nullptr;
  std::string layer_;
};

/// Tells the networks of `part` what they lack of `whole`, from which it was taken.
void mark_as_part(std::vector<Case>& part, std::span<const Case> whole);

}  // namespace opscope
