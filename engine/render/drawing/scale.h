#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace opscope {

using Ticks = std::map<double, std::string>;

/// From values to pixels along one axis.
struct Scale {
  double low = 0;
  double high = 1;
  bool is_logarithmic = false;
  double from = 0;  ///< Where `low` lies.
  double to = 1;

  double share_of(double value) const;
  double value_at(double share) const;
  double operator()(double value) const;
  /// The same, but never beyond the axis.
  double clamped(double value) const;
  /// With the range between these shares of its own, which may lie outside it.
  Scale part(double first, double last) const;

  /// At round numbers, about `spacing` pixels apart, or closer where that would leave only one.
  Ticks ticks(double spacing) const;
  /// "2× slower", "same" and "2× faster", spaced likewise.
  Ticks speedup_ticks(double spacing) const;
};

/// How far apart some positive values are.
struct Spread {
  /// A linear axis should end here, and cut the few values that are far beyond the rest.
  std::optional<double> cut;
  bool is_wide = false;  ///< Even the rest need a logarithmic axis.
};

Spread spread_of(std::vector<double> values);

}  // namespace opscope
