#pragma once

#include <functional>

#include "engine/analysis/comparing/change.h"
#include "engine/analysis/network.h"

namespace opscope {

/// One pass of a layer in two runs.
struct LayerChange {
  std::string label;
  std::optional<std::size_t>
      b;                 ///< Its position in B. Empty for the quantizing that only one run has.
  double change_us = 0;  ///< With its count.
  Change change = Change::unclear;
};

/// How a network's total went from run A to run B.
struct TotalChange {
  std::string network;
  Sides<std::string> dtypes;
  Sides<std::string> stacks;
  bool is_step = false;  ///< Of training. Otherwise it is the forward pass.
  Sides<double> times_us{};
  /// If a side is in s8 and has it: the times with quantizing counted, or else without.
  std::optional<Sides<double>> other_times_us;
  bool counts_quantizing = false;
  std::optional<Judgement> judgement;  ///< Empty if the two are not sums of the same layers.
  std::string obstacle;                ///< Why that is.
  bool complete = true;
  bool inexact = false;
  double borrowed_share = 0;        ///< The greater of the two.
  bool is_gated = false;            ///< It is a headline, or can be deployed.
  std::vector<LayerChange> layers;  ///< The largest change first.

  Change change() const { return judgement ? judgement->change : Change::unmatched; }
  /// "f32", or "f32 → s8".
  std::string dtype() const {
    return dtypes[0] == dtypes[1] ? dtypes[0] : dtypes[0] + " → " + dtypes[1];
  }
  std::string stack() const {
    return stacks[0] == stacks[1] ? stacks[0] : stacks[0] + " → " + stacks[1];
  }
  /// "resnet50 f32 on oneDNN".
  std::string title() const;
};

/// The verdict on the cases at these two positions, which both have a time.
using JudgeLayer = std::function<Judgement(std::size_t a, std::size_t b)>;

/// For each network that both have: its headline first, then the other stacks and the best of all.
std::vector<TotalChange> compare_totals(const Run& a, const Run& b, const JudgeLayer& judge,
                                        double threshold);

}  // namespace opscope
