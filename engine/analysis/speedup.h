#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/model/run.h"

namespace opscope {

struct Ratio {
  double value = 0;  ///< The baseline's time over the contender's: above 1 is faster.
  double low = 0;    ///< Spans the ratios round by round, or else the two intervals' far ends.
  double high = 0;
  bool inexact = false;      ///< Either side is.
  bool is_repeated = false;  ///< It rests on more than one round.
};

/// Advice needs at least this gain, which must also be clear of the noise.
inline constexpr double least_gain = 1.1;

inline bool is_clear_gain(const Ratio& ratio) {
  return ratio.value >= least_gain && ratio.low > 1 && ratio.is_repeated;
}

/// Two cases that differ in one respect, by position in the run.
struct SpeedupRow {
  std::size_t baseline = 0;
  std::size_t contender = 0;
  std::optional<std::size_t> extra;  ///< A case whose time counts toward the contender's.
  std::size_t variant = 0;
  std::optional<Ratio> ratio;   ///< There once all of them are valid, unless one is disturbed.
  std::optional<double> rough;  ///< In its place if one is: the quotient of their times.
};

/// The rows whose contenders have one op, dtype, layout and implementation.
struct SpeedupVariant {
  std::string name;
  std::size_t pairs = 0;
  std::size_t matched = 0;        ///< How many have a ratio.
  std::optional<double> geomean;  ///< Over those.
  std::optional<double> rough;    ///< In its place if all are disturbed: that of their quotients.
  bool inexact = false;
  /// The rows that can be judged: the baseline has a time, and the contender one or a verdict.
  std::size_t judged = 0;
  std::size_t faster = 0;   ///< Those of them that are valid, and faster in every round.
  std::size_t slower = 0;   ///< Or slower in every round.
  std::size_t example = 0;  ///< The number of its first row.
};

struct Speedup {
  std::string id;
  std::string title;
  std::string baseline_name;
  std::vector<SpeedupRow> rows;
  std::vector<SpeedupVariant> variants;

  /// Whether it sets the other implementations against one.
  bool is_of_implementations() const { return id == "impl"; }
  /// Whether it sets the neighbours of layers against those layers.
  bool is_of_neighbours() const { return id == "neighbours"; }

  /// "geomean 1.85× faster over 17 of 18 pairs, inexact". Of implementations, it also says how
  /// often the variant is right and faster.
  std::string describe(const SpeedupVariant& variant) const;
};

/// Every comparison that the run's cases allow, the most telling first. Implementations are
/// compared if it has a plug-in or names a baseline, which is by default its first library.
std::vector<Speedup> find_speedups(const Run& run);

/// Empty unless all of the row's cases have a time that can be trusted.
std::optional<Ratio> ratio_of(const Run& run, const SpeedupRow& row);

/// Each other implementation against `baseline`, on the problems that both have.
Speedup speedup_over(const Run& run, const std::string& baseline);
/// The implementations that share a problem with another.
std::vector<std::string> possible_baselines(const Run& run);

/// Why a row has no ratio: "f32 skipped", "wrong". Empty while a side is still to be measured.
std::string missing_reason(const Run& run, const Speedup& speedup, const SpeedupRow& row);

}  // namespace opscope
