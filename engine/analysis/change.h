#pragma once

#include <string>

#include "engine/model/result.h"

namespace opscope {

enum class Change : std::uint8_t { slower, faster, same, unclear, unmatched };

std::string_view name_of(Change change);

inline constexpr double default_threshold = 0.05;

/// How the time of one case went from run A to run B.
struct Judgement {
  double ratio = 1;  ///< B's median over A's.
  /// The range of ratios that the evidence allows.
  double low = 1;
  double high = 1;
  Change change = Change::unclear;
  std::string doubt;  ///< If `unclear`, why.
};

/// Both results must be timed. `same_device` says whether their probes and clocks can be compared.
/// docs/comparing.md gives the rule, and how well it does.
Judgement judge_change(const Result& a, const Result& b, bool same_device, double threshold);

}  // namespace opscope
