#pragma once

#include <array>
#include <map>
#include <optional>

#include "engine/model/run.h"

namespace opscope {

/// Backward is the two gradients, and a step is all three passes.
inline constexpr std::array<std::string_view, 3> sum_names{"forward", "backward", "training step"};

/// A sum of layers, weighted by their counts.
struct LayerSum {
  Timing timing;  ///< The interval's ends are the sums of the layers' ends.
  bool inexact = false;
  bool disturbed = false;
  bool complete = true;  ///< False if a layer has no valid time, or costly work is left out.
};

using LayerSums = std::array<std::optional<LayerSum>, sum_names.size()>;

struct NetworkLayer {
  std::string name;
  std::int64_t count = 1;
  LayerSums sums;
  double share = 0;  ///< Of the training step if there is one, else of the forward pass.
  /// The fastest valid case of the forward pass and of each gradient, by position in the run.
  std::array<std::optional<std::size_t>, 3> best;
  std::string best_label;  ///< "onednn nhwc", or one for each pass if they differ.
  std::string op;
};

/// One network in one dtype.
struct NetworkSum {
  std::string network;
  std::string dtype;
  LayerSums totals;
  std::vector<NetworkLayer> layers;
  std::vector<std::string> left_out;
  std::optional<ModelPhase> phase;
  Dtype element_type = Dtype::f32;             ///< Of its inputs.
  std::map<std::string, std::int64_t> covers;  ///< How often each op is in it.
  double flops_share = 1;  ///< The part of its known layers' operations that has a time.

  /// The place in `totals` of the training step if there is one, else of the forward pass.
  std::size_t whole() const { return totals[2] ? 2 : 0; }
  /// "resnet50 f32". A language model's name may end in its dtype already.
  std::string title() const {
    return network.ends_with(' ' + dtype) ? network : network + ' ' + dtype;
  }
};

std::vector<NetworkSum> sum_networks(const Run& run);

}  // namespace opscope
