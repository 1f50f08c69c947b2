#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/measure/run.h"

namespace opscope {

struct Ratio {
  double value = 0;  ///< The baseline's time over the contender's: above 1 is faster.
  double low = 0;    ///< Spans the ratios round by round, or else the two intervals' far ends.
  double high = 0;
  bool inexact = false;  ///< Either side is.
};

/// Two cases of one layer that differ in one respect, by position in the run.
struct SpeedupRow {
  std::size_t baseline = 0;
  std::size_t contender = 0;
  std::optional<Ratio> ratio;  ///< There once both sides are valid.
};

struct Speedup {
  std::string id;
  std::string title;
  std::string baseline_name;
  std::vector<SpeedupRow> rows;
  std::optional<double> geomean;  ///< Over the rows that have a ratio.
  std::size_t matched = 0;        ///< How many do.
};

/// Every comparison that the run's cases allow, the most telling first.
std::vector<Speedup> find_speedups(const Run& run);

/// "1.85×".
std::string format_ratio(double ratio);
/// "geomean 1.85× over 17 of 18 pairs, inexact".
std::string describe_geomean(const Speedup& speedup);
/// Why a row has no ratio: "f32 skipped", "wrong". Empty while a side is still to be measured.
std::string missing_reason(const Run& run, const Speedup& speedup, const SpeedupRow& row);

}  // namespace opscope
