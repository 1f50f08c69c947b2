#pragma once

#include <functional>
#include <span>

#include "engine/import/layer.h"
#include "engine/import/sweep.h"

namespace opscope {

/// A layer at one value of each sweep.
struct LayerPoint {
  Fields fields;
  std::string suffix;  ///< For the layer's name: " c=64".
  std::string place;   ///< For its network's name. It also has what a case's variant shows.
  BatchRule batch;
  std::vector<SweptValue> swept;
};

/// Those of `sweeps` whose fields the layer has when it is run as `op`.
std::vector<const Sweep*> sweeps_for(const Layer& layer, const Operator& op,
                                     std::span<const Sweep> sweeps);

/// In every combination, the last sweep fastest. `visit` may return false to end it.
void for_each_point(const Layer& layer, const Operator& op, std::span<const Sweep* const> sweeps,
                    const std::function<bool(const LayerPoint&)>& visit);

/// Whether a sweep over it pins a setting, and leaves the shape as it is.
bool is_pin(const std::string& axis);

}  // namespace opscope
