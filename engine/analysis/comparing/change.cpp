#include "engine/analysis/comparing/change.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/units.h"

namespace opscope {
namespace {

/// How far a ratio is from 1, or from 3 on the ratio itself. `rounding` is std::ceil or std::floor,
/// whichever claims less.
std::string percent(double ratio, double (*rounding)(double)) {
  if (ratio >= 3) {
    return fmt::format("{:.0f}×", rounding(ratio));
  }
  return fmt::format("{:.0f}%", rounding(std::round(1e6 * std::abs(ratio - 1)) / 1e4));
}

/// The interval holds both the corrected ratio and the raw one, and a verdict needs both.
Judgement judge_corrected(double log_ratio, double correction, ErrorParts error, double threshold) {
  Judgement judged = judge_ratio(log_ratio + correction, std::move(error), threshold);
  judged.ratio = std::exp(log_ratio);
  judged.low = std::min(judged.low, judged.ratio);
  judged.high = std::max(judged.high, judged.ratio);
  judged.correction = correction;
  if (judged.change != judge_ratio(log_ratio, {}, threshold).change) {
    judged.change = Change::unclear;
  }
  return judged;
}

}  // namespace

std::string_view name_of(Change change) {
  constexpr std::array<std::string_view, 5> names{"slower", "faster", "same", "unclear",
                                                  "unmatched"};
  return names.at(static_cast<std::size_t>(change));
}

std::string Judgement::finding() const {
  if (change != Change::unclear) {
    return std::string(name_of(change));
  }
  if (!has_interval()) {
    return doubt;
  }
  if (low > 1) {
    return fmt::format("{} to {} slower", percent(low, std::floor), percent(high, std::ceil));
  }
  if (high < 1) {
    return fmt::format("{} to {} faster", percent(high, std::floor), percent(low, std::ceil));
  }
  const auto [nearer, farther] = std::minmax({high - 1, 1 - low});
  return farther <= 2 * nearer && farther < 0.5
             ? "no change beyond ±" + percent(1 + farther, std::ceil)
             : fmt::format("{} faster to {} slower", percent(low, std::ceil),
                           percent(high, std::ceil));
}

std::string Judgement::range_text() const {
  return has_interval() ? format_speedups(1 / high, 1 / low) : "?";
}

std::string Judgement::ratio_text() const {
  return format_speedup(1 / ratio) + (has_interval() ? " (" + range_text() + ')' : "");
}

Judgement judge_ratio(double log_ratio, ErrorParts error, double threshold) {
  const double margin = half_width(error);
  const double least = std::log1p(threshold);
  const double size = std::abs(log_ratio);
  Change change = Change::unclear;
  if (size + margin <= least) {
    change = Change::same;
  } else if (size > std::max(margin, least)) {
    change = log_ratio > 0 ? Change::slower : Change::faster;
  }
  return {.ratio = std::exp(log_ratio),
          .low = std::exp(log_ratio - margin),
          .high = std::exp(log_ratio + margin),
          .change = change,
          .error = std::move(error)};
}

Judgement judge_turns(std::span<const TurnRatio> ratios, double threshold) {
  const auto [log_ratio, error] = estimate_paired(ratios);
  Judgement judged = judge_ratio(log_ratio, error, threshold);
  if (error.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(ratios, {}, &TurnRatio::log_ratio);
    judged = {judged.ratio, std::exp(lowest.log_ratio), std::exp(highest.log_ratio),
              Change::unclear, "too few pairs"};
  }
  judged.pairs = ratios.size();
  return judged;
}

// Errors with one cause add up, and the others partly cancel.
Judgement judge_together(std::span<const Judgement> judgements, double threshold) {
  const auto count = static_cast<double>(judgements.size());
  double log_ratio = 0;
  double correction = 0;
  ErrorParts error;
  for (const Judgement& judged : judgements) {
    log_ratio += std::log(judged.ratio) / count;
    correction += judged.correction / count;
    for (const auto& [cause, part] : judged.error) {
      error[cause] += part / count;
    }
  }
  const auto lacking = std::ranges::find_if_not(judgements, &Judgement::has_interval);
  if (lacking == judgements.end()) {
    return judge_corrected(log_ratio, correction, std::move(error), threshold);
  }
  Judgement whole{.ratio = std::exp(log_ratio), .doubt = lacking->doubt};
  for (const Judgement& judged : judgements) {
    whole.low *= std::pow(judged.low, 1 / count);
    whole.high *= std::pow(judged.high, 1 / count);
  }
  return whole;
}

Judgement judge_sum(std::span<const Term> terms, double threshold) {
  constexpr double most_unjudged_share = 0.1;
  double a_us = 0;
  double b_us = 0;
  for (const Term& term : terms) {
    a_us += term.a_us;
    b_us += term.a_us * term.judged.ratio;
  }
  double corrected = 0;
  double unjudged = 0;
  ErrorParts error;
  Judgement range{.ratio = b_us / a_us, .low = 0, .high = 0};
  for (const auto& [judged, own_us] : terms) {
    const double share = own_us * judged.ratio / b_us;
    corrected += share * std::exp(judged.correction);
    range.low += own_us / a_us * judged.low;
    range.high += own_us / a_us * judged.high;
    for (const auto& [cause, part] : judged.error) {
      error[cause] += share * part;
    }
    if (!judged.has_interval()) {
      // It may be off by a factor of two, by all that it has changed, or by as much as was seen.
      const double weight = std::max(share, own_us / a_us);
      error[0] +=
          weight *
          std::log(std::max({judged.high / judged.low, judged.ratio, 1 / judged.ratio, 2.0}));
      unjudged += weight;
      range.doubt = judged.doubt;
    }
  }
  return unjudged > most_unjudged_share
             ? range
             : judge_corrected(std::log(range.ratio), std::log(corrected), std::move(error),
                               threshold);
}

Judgement without_verdict(const Result& a, const Result& b, std::string doubt) {
  const Timing& before = a.timing.value();
  const Timing& after = b.timing.value();
  return {after.median_us / before.median_us, after.low_us / before.high_us,
          after.high_us / before.low_us, Change::unclear, std::move(doubt)};
}

}  // namespace opscope
