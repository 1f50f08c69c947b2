#include "engine/analysis/token_rates.h"

#include "engine/model/operator.h"

namespace opscope {

double tokens_of(const ModelPhase& phase) {
  return static_cast<double>(phase.batch * (phase.name == "decode" ? 1 : phase.length));
}

TokenRate token_rate(const Run& run, const StackSum& sum) {
  const ModelPhase& phase = *sum.phase;
  const auto value_bytes = static_cast<double>(size_of(sum.element_type));
  TokenRate rate{.phase = phase,
                 .dtype = sum.dtype,
                 .stack = sum.stack,
                 .time = *sum.totals[sum.whole()],
                 .weight_bytes = phase.plain_weights * value_bytes + phase.other_weight_bytes,
                 .cache_bytes = phase.cached_values * value_bytes};
  rate.time.complete = rate.time.complete && (!phase.trains() || sum.totals[2]);
  if (!rate.time.complete) {
    return rate;
  }
  const bool is_step = phase.name == "decode";
  const auto tokens = tokens_of(phase);
  rate.tokens_per_s = tokens / rate.time.timing.median_us * 1e6;
  const std::vector<MemoryLevel>& levels = run.info.ceilings.levels;
  if (is_step && !levels.empty() && levels.back().bytes == 0) {
    double of_weights = 0;
    double of_attention = 0;
    for (const NetworkLayer& layer : sum.layers) {
      const Case& one = run.cases[*layer.best[0]];
      if (!one.problem.has_cost()) {
        return rate;
      }
      (one.problem.op->name == "attention" ? of_attention : of_weights) +=
          one.variant.cache == "cold"
              ? static_cast<double>(one.count) * static_cast<double>(one.problem.bytes())
              : 0;
    }
    // In latent attention, the values that the op reads are a part of the keys.
    if (const double bytes = of_weights + std::min(of_attention, rate.cache_bytes); bytes > 0) {
      rate.bound_tokens_per_s = tokens * levels.back().gbps * 1e9 / bytes;
    }
  }
  return rate;
}

std::optional<bool> TokenRate::fits() const {
  return phase.device_bytes > 0
             ? std::optional(weight_bytes + cache_bytes <= static_cast<double>(phase.device_bytes))
             : std::nullopt;
}

std::vector<std::string> TokenRate::formats() const {
  return phase.weights == "float" || phase.weights == dtype ? std::vector{dtype}
                                                            : std::vector{phase.weights, dtype};
}

std::vector<TokenRate> token_rates(const Run& run, std::span<const StackSum> sums) {
  std::vector<TokenRate> rates;
  for (const StackSum& sum : sums) {
    if (sum.phase) {
      rates.push_back(token_rate(run, sum));
    }
  }
  return rates;
}

}  // namespace opscope
