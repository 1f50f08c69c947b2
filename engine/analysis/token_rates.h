#pragma once

#include "engine/analysis/network.h"
#include "engine/base/text.h"

namespace opscope {

/// What a sum of layers says of a model's phase.
struct TokenRate {
  ModelPhase phase;
  std::string dtype;
  std::string stack;
  LayerSum time;  ///< For a prefill, that to the first token. Else that of a whole step.
  /// Over all sequences of the batch. Empty unless the time is complete.
  std::optional<double> tokens_per_s;
  /// What main memory allows, if the weights and the cache are all that is read. Empty if its
  /// bandwidth was not measured, or if the time is incomplete.
  std::optional<double> bound_tokens_per_s;
  double weight_bytes = 0;
  double cache_bytes = 0;

  /// Empty if the device's memory is not known.
  std::optional<bool> fits() const;
  /// "bf16", or "q4_0" and "bf16".
  std::vector<std::string> formats() const;
  std::string format() const { return join(formats()); }
};

/// Those that one pass takes in or makes, over all sequences.
double tokens_of(const ModelPhase& phase);

/// The sum must be of a model's phase.
TokenRate token_rate(const Run& run, const StackSum& sum);
/// For each sum that is of a model's phase.
std::vector<TokenRate> token_rates(const Run& run, std::span<const StackSum> sums);

}  // namespace opscope
