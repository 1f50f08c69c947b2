#include "engine/render/drawing/scale.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

/// Keeps the work small whatever the range is.
constexpr int most_ticks = 200;

std::string tick_text(double value) {
  return fmt::format("{:.7g}", value);
}

Ticks linear_ticks(const Scale& scale, double spacing) {
  const double wanted = (scale.high - scale.low) * spacing / std::abs(scale.to - scale.from);
  const double decade = std::pow(10, std::floor(std::log10(wanted)));
  double step = 10 * decade;
  for (const double factor : {5, 2, 1}) {
    step = factor * decade >= wanted ? factor * decade : step;
  }
  Ticks ticks;
  const double first = std::ceil(scale.low / step);
  for (int i = 0; i < most_ticks && (first + i) * step <= scale.high; ++i) {
    ticks[(first + i) * step] = tick_text((first + i) * step);
  }
  return ticks;
}

Ticks round_ticks(const Scale& scale, double spacing) {
  const auto [low, high, is_logarithmic, from, to] = scale;
  // Within so small a range, powers of ten would leave the axis nearly bare.
  if (!is_logarithmic || high < 5 * low) {
    return linear_ticks(scale, is_logarithmic ? 1.3 * spacing : spacing);
  }
  const double decade_px = std::abs(to - from) / std::log10(high / low);
  const double stride = std::ceil(0.7 * spacing / decade_px);
  const double first = std::floor(std::log10(low));
  Ticks ticks;
  for (int i = 0; i < most_ticks; ++i) {
    for (const double factor : {1, 2, 5}) {
      const double value = factor * std::pow(10, first + i * stride);
      if (value >= low && value <= high && (factor == 1 || decade_px > 2 * spacing)) {
        ticks[value] = tick_text(value);
      }
    }
  }
  return ticks;
}

Ticks ratio_ticks(const Scale& scale, double spacing) {
  Ticks ticks{{1, "same"}};
  for (const bool is_faster : {true, false}) {
    double last = 1;
    for (const double factor :
         {1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0, 1e2, 1e3, 1e4, 1e5}) {
      const double value = is_faster ? factor : 1 / factor;
      if (std::abs(scale(value) - scale(last)) >= spacing) {
        ticks[last = value] =
            fmt::format("{}× {}", tick_text(factor), is_faster ? "faster" : "slower");
      }
    }
  }
  std::erase_if(
      ticks, [&](const auto& tick) { return tick.first < scale.low || tick.first > scale.high; });
  return ticks;
}

/// One tick alone says nothing of the scale, so a short axis gets them closer together.
Ticks at_least_two(Ticks (*make)(const Scale&, double), const Scale& scale, double spacing) {
  Ticks ticks;
  for (const double share : {1.0, 0.7, 0.5, 0.35, 0.25}) {
    ticks = make(scale, share * spacing);
    if (ticks.size() >= 2) {
      break;
    }
  }
  return ticks;
}

}  // namespace

double Scale::share_of(double value) const {
  return is_logarithmic ? std::log(std::max(value, low * 1e-30) / low) / std::log(high / low)
                        : (value - low) / (high - low);
}

double Scale::value_at(double share) const {
  return is_logarithmic ? low * std::pow(high / low, share) : std::lerp(low, high, share);
}

double Scale::operator()(double value) const {
  return std::lerp(from, to, share_of(value));
}

double Scale::clamped(double value) const {
  return (*this)(std::clamp(value, low, high));
}

Scale Scale::part(double first, double last) const {
  return {value_at(first), value_at(last), is_logarithmic, from, to};
}

Ticks Scale::ticks(double spacing) const {
  return at_least_two(round_ticks, *this, spacing);
}

Ticks Scale::speedup_ticks(double spacing) const {
  return at_least_two(ratio_ticks, *this, spacing);
}

Spread spread_of(std::vector<double> values) {
  constexpr double outlier_gap = 5;
  constexpr double wide_range = 20;
  constexpr std::size_t least_others = 3;
  if (values.empty()) {
    return {};
  }
  std::ranges::sort(values);
  std::size_t others = values.size();
  const std::size_t most_outliers = std::max<std::size_t>(values.size() / 10, 1);
  for (std::size_t i = std::max(values.size() - most_outliers, least_others); i < others; ++i) {
    others = values[i] > outlier_gap * values[i - 1] ? i : others;
  }
  const double top = values[others - 1];
  // A few short bars flatten no others, so the lower quartile counts.
  return {others < values.size() ? std::optional(1.3 * top) : std::nullopt,
          top > wide_range * values[others / 4]};
}

}  // namespace opscope
