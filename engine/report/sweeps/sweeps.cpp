#include <fmt/format.h>

#include "engine/analysis/sweeps.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/neighbours.h"
#include "engine/catalog/studies.h"
#include "engine/model/operator.h"
#include "engine/report/cells.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

RateUnit rate_unit_of(const Run& run, const std::vector<SweptSeries>& all) {
  std::vector<std::size_t> firsts(all.size());
  std::ranges::transform(all, firsts.begin(),
                         [](const SweptSeries& one) { return one.positions.front(); });
  return rate_unit_for(run, firsts);
}

/// "From 3x3 64→64 @56 n4", if all of them are from one layer.
std::string starting_layer(const Run& run, const std::vector<SweptSeries>& all) {
  const auto layer_of = [&](const SweptSeries& one) {
    return run.cases[one.positions.front()].origin.layer;
  };
  return std::ranges::count(all, layer_of(all.front()), layer_of) == std::ssize(all)
             ? "From " + layer_of(all.front())
             : "";
}

void add_sweep_line(const Run& run, const SweptSeries& series, const std::string& axis,
                    const std::function<double(const Problem&, double us)>& value, Chart& chart) {
  Line& line = chart.lines.emplace_back();
  bool is_inexact = false;
  std::vector<double> gaps;
  for (const std::size_t position : series.positions) {
    const Case& one = run.cases[position];
    const auto x = static_cast<double>(place_on(one, axis).value());
    if (const Result* const result = run.timed(position)) {
      const Timing& timing = *result->timing;
      const auto [low, high] =
          std::minmax({value(one.problem, timing.low_us), value(one.problem, timing.high_us)});
      line.points.push_back(
          {x, value(one.problem, timing.median_us), low, high, one.name, position});
      line.points.back().disturbed = run.trusted(position) == nullptr;
      is_inexact = is_inexact || result->is_inexact();
    } else if (run.results[position]) {
      gaps.push_back(x);
      chart.marks.push_back(
          {x, std::string(trim(series.name + ' ' + why_untrusted(*run.results[position])))});
    }
  }
  std::ranges::stable_sort(line.points, {}, &Point::x);
  for (const double x : gaps) {
    if (const auto next = std::ranges::upper_bound(line.points, x, {}, &Point::x);
        next != line.points.end()) {
      next->follows_a_gap = true;
    }
  }
  const std::string common =
      variant_labels({&run.cases[series.positions.front()], 1}).plain_common();
  chart.series.push_back(marked(series.name.empty() ? common : series.name, is_inexact));
  chart.title += is_inexact && series.name.empty() ? ", inexact" : "";
}

/// Of the calm cases in a sweep. Empty if there are none.
std::string peak_words(const Run& run, const std::vector<SweptSeries>& all, const RateUnit& unit) {
  std::vector<std::pair<double, std::size_t>> rates;
  for (const SweptSeries& series : all) {
    for (const std::size_t position : series.positions) {
      if (const Result* const result = run.trusted(position)) {
        rates.emplace_back(unit.of(run.cases[position].problem, result->timing->median_us),
                           position);
      }
    }
  }
  if (rates.empty()) {
    return "";
  }
  const auto [lowest, highest] = std::ranges::minmax(rates);
  const Case& best = run.cases[highest.second];
  const auto place = [](const SweptValue& one) {
    return fmt::format("{}={}", one.first, one.second);
  };
  return fmt::format(
      "The rate runs from {} to {} {}, and is highest at {}.", format_number(lowest.first),
      format_number(highest.first), unit.name,
      best.origin.swept.empty() ? best.name : join(names_of(best.origin.swept, place)));
}

Chart sweep_chart(const Run& run, const SweptAxis& axis, bool shows_rate) {
  const std::vector<SweptSeries> all = series_along(run, {axis.name});
  const RateUnit rate = rate_unit_of(run, all);
  const std::vector<std::int64_t>& values = axis.values;
  Chart chart{.kind = Chart::Kind::lines,
              .id = (shows_rate ? "rate-over-" : "time-over-") + axis.name,
              .name = (shows_rate ? "Rate over " : "Time over ") + axis.name,
              .subtitle = starting_layer(run, all),
              .finding = peak_words(run, all, rate),
              .superlative = shows_rate ? "has the highest rate" : "takes longest",
              .axis = std::string(shows_rate ? rate.name : "Median time in ms"),
              .x_axis = axis.name,
              .log_x = values.front() > 0 && 3 * values[values.size() / 2] < values.back()};
  chart.title = chart.name;
  constexpr std::size_t most_listed = 64;
  for (const std::int64_t value :
       values.size() <= most_listed ? values : std::vector<std::int64_t>()) {
    chart.x_ticks[static_cast<double>(value)] = std::to_string(value);
  }
  const auto in_ms = [](const Problem& /*problem*/, double us) { return us / 1e3; };
  for (const SweptSeries& series : all) {
    add_sweep_line(run, series, axis.name, shows_rate ? rate.of : +in_ms, chart);
  }
  std::ranges::stable_sort(chart.marks, {}, &Mark::x);
  return chart;
}

Chart heat_map(const Run& run, const SweptAxis& across, const SweptAxis& up, std::size_t number,
               const std::string& name) {
  const SweptSeries series = series_along(run, {across.name, up.name}).at(number);
  const RateUnit rate = rate_unit_for(run, series.positions);
  const auto as_text = [](std::int64_t value) { return std::to_string(value); };
  Chart chart{.kind = Chart::Kind::heat_map,
              .id = "heat-map",
              .name = name,
              .title = fmt::format("Rate over {} and {}{}{}", across.name, up.name,
                                   series.name.empty() ? "" : ": ", series.name),
              .subtitle = starting_layer(run, {series}),
              .finding = peak_words(run, {series}, rate),
              .superlative = "has the highest rate",
              .axis = std::string(rate.name),
              .x_axis = across.name,
              .y_axis = up.name,
              .column_names = names_of(across.values, as_text),
              .row_names = names_of(up.values, as_text)};
  bool is_inexact = false;
  for (const std::size_t position : series.positions) {
    const Case& one = run.cases[position];
    const auto index_on = [&](const SweptAxis& axis) -> std::size_t {
      return std::ranges::lower_bound(axis.values, place_on(one, axis.name).value()) -
             axis.values.begin();
    };
    Tile& tile = chart.tiles.emplace_back(Tile{position, index_on(across), index_on(up)});
    if (const Result* const result = run.timed(position)) {
      tile.value = rate.of(one.problem, result->timing->median_us);
      tile.disturbed = run.trusted(position) == nullptr;
      tile.text = (tile.disturbed ? "~" : "") + format_number(*tile.value);
      is_inexact = is_inexact || result->is_inexact();
    } else if (run.results[position]) {
      tile.text = why_untrusted(*run.results[position]);
    }
  }
  chart.title += is_inexact ? ", inexact" : "";
  return chart;
}

/// Of the two longest axes, one for each of the first few series.
void offer_heat_maps(const Run& run, const SweptAxis& across, const SweptAxis& up,
                     std::vector<ChartOffer>& offers) {
  constexpr std::size_t most_maps = 6;
  constexpr std::size_t few_lines = 3;
  const std::vector<SweptSeries> all = series_along(run, {across.name, up.name});
  for (std::size_t number = 0; number < std::min(all.size(), most_maps); ++number) {
    const std::string name =
        all[number].name.empty() ? "Heat map" : "Heat map: " + all[number].name;
    offers.push_back(
        {name, [=](const RunAnalysis& now) { return heat_map(now.run, across, up, number, name); },
         ChartOffer::strong_if(up.values.size() >= few_lines)});
  }
}

void offer_sweep_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  const std::vector<SweptAxis>& axes = analysis.axes;
  if (axes.size() > 1) {
    offer_heat_maps(analysis.run, axes[0], axes[1], offers);
  }
  for (const SweptAxis& axis : axes) {
    // A short list of batches is a few problems rather than a curve.
    const bool is_headline = axis.name != "batch" || axis.values.size() > 3;
    offers.push_back({"Rate over " + axis.name,
                      [axis](const RunAnalysis& now) { return sweep_chart(now.run, axis, true); },
                      ChartOffer::strong_if(is_headline)});
    offers.push_back({"Time over " + axis.name, [axis](const RunAnalysis& now) {
                        return sweep_chart(now.run, axis, false);
                      }});
  }
}

/// "68 input channels take 1.4× the time of 80: pad them."
std::string padding_advice(const Run& run, const PaddingGain& found) {
  const Case& slow = run.cases[found.slow];
  const Case& padded = run.cases[found.padded];
  std::vector<std::string> sizes;
  for (const PaddableField& field : slow.problem.op->paddable_fields(slow.problem.shape)) {
    if (const std::int64_t size = padded.problem.shape.at(field.name);
        size != slow.problem.shape.at(field.name)) {
      sizes.push_back(std::to_string(size));
    }
  }
  const std::string variant = variant_labels(run.cases).each[found.slow];
  return fmt::format("{} take {:.1f}× the time of {}: pad them ({}, {}).",
                     difference_from(padded, slow), found.gain, join(sizes, " and "), slow.name,
                     variant.empty() ? slow.problem.dtype_label() : plain_words(variant));
}

void advise_on_padding(const RunAnalysis& analysis, std::vector<std::string>& out) {
  const Run& run = analysis.run;
  constexpr std::size_t most_named = 2;
  std::vector<PaddingGain> gains = find_padding_gains(run);
  // Nobody has asked about a size that was only made up as another's neighbour.
  std::erase_if(gains, [&](const PaddingGain& one) {
    return place_on(run.cases[one.slow], neighbour_axis) > 0;
  });
  for (std::size_t i = 0; i < std::min(gains.size(), most_named); ++i) {
    out.push_back(padding_advice(run, gains[i]));
  }
  if (gains.size() > most_named) {
    out.back() +=
        fmt::format(" Padding also speeds up {}.", counted(gains.size() - most_named, "more case"));
  }
}

/// Where the most threads are not the fastest.
void advise_on_threads(const RunAnalysis& analysis, std::vector<std::string>& out) {
  const Run& run = analysis.run;
  for (SweptSeries series : series_along(run, {"threads"})) {
    std::erase_if(series.positions, [&](std::size_t i) { return run.trusted(i) == nullptr; });
    if (series.positions.empty()) {
      continue;
    }
    const auto threads = [&](std::size_t i) { return run.cases[i].variant.threads; };
    const std::size_t most = std::ranges::max(series.positions, {}, threads);
    const std::size_t best = std::ranges::min(
        series.positions, {}, [&](std::size_t i) { return run.timed(i)->timing->median_us; });
    if (const std::optional<Ratio> ratio = ratio_of(run, {most, best}); is_clear_gain(*ratio)) {
      out.push_back(fmt::format("{} is {} on {} than on {}: give it fewer.", run.cases[best].name,
                                format_speedup(ratio->value), counted(threads(best), "thread"),
                                threads(most)));
      return;
    }
  }
}

}  // namespace

Topic sweeps_topic() {
  return {.advice = advise_on_padding, .charts = offer_sweep_charts};
}

Topic threads_topic() {
  return {.advice = advise_on_threads};
}

}  // namespace opscope
