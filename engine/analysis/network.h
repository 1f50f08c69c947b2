#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "engine/analysis/stacks.h"
#include "engine/model/run.h"

namespace opscope {

/// Backward is the two gradients, and a step is all three passes.
inline constexpr std::array<std::string_view, 3> sum_names{"forward", "backward", "training step"};

/// A sum of layers, weighted by their counts.
struct LayerSum {
  Timing timing;  ///< The interval's ends are the sums of the layers' ends.
  bool inexact = false;
  bool disturbed = false;
  bool complete = true;    ///< False if a layer has no valid time, or costly work is left out.
  double borrowed_us = 0;  ///< Of its time, from other stacks.
  double library_us = 0;   ///< Of a kernel's stack, on the vendor's library behind it.

  double library_share() const { return timing.median_us > 0 ? library_us / timing.median_us : 0; }
  double borrowed_share() const {
    return timing.median_us > 0 ? borrowed_us / timing.median_us : 0;
  }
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
  std::string key;  ///< The same in every run that has this layer.
};

/// One network in one dtype, on one stack.
struct StackSum {
  std::string network;
  std::string dtype;
  std::string stack;
  LayerSums totals;
  std::vector<NetworkLayer> layers;
  std::vector<std::string> left_out;
  std::optional<ModelPhase> phase;
  Dtype element_type = Dtype::f32;             ///< Of its inputs.
  std::map<std::string, std::int64_t> covers;  ///< How often each op is in it.
  double flops_share = 1;  ///< The part of its known layers' operations that has a time.
  /// Of an s8 sum: quantizing its layers' inputs, if that was measured.
  std::optional<LayerSum> quantizing;
  bool counts_quantizing = false;  ///< Whether that is a part of `totals`.

  /// The place in `totals` of the training step if there is one, else of the forward pass.
  std::size_t whole() const { return totals[2] ? 2 : 0; }
  /// The time of `totals[which]` without quantizing, and with it.
  Sides<double> times_around_quantizing(std::size_t which) const {
    const double us = totals[which]->timing.median_us;
    const double extra = quantizing ? quantizing->timing.median_us : 0;
    return counts_quantizing ? Sides<double>{us - extra, us} : Sides<double>{us, us + extra};
  }
  /// "resnet50 f32". A language model's name may end in its dtype already.
  std::string title() const {
    return network.ends_with(' ' + dtype) ? network : network + ' ' + dtype;
  }
};

/// The best of all implementations, and the stacks that borrow at most half of their time.
struct NetworkSum : StackSum {
  std::vector<StackSum> stacks;
  std::vector<StackSum> hidden;  ///< Those that borrow more. Another run may show them.

  /// The one to quote.
  const StackSum& headline() const { return stacks.empty() ? *this : stacks.front(); }
};

std::vector<NetworkSum> sum_networks(const Run& run);

/// Null if the run was not asked to time it end to end.
const WholeModel* whole_model_of(const RunInfo& run, const StackSum& sum);

/// Two sums can be compared only if these are the same.
std::set<std::string> timed_layers(const StackSum& sum);

/// 1 if it is not known.
std::int64_t batch_of(const Run& run, const StackSum& sum);

}  // namespace opscope
