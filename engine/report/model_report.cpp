#include "engine/report/model_report.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"
#include "engine/report/table.h"

namespace opscope {
namespace {

std::string size_text(double bytes) {
  return format_bytes(static_cast<std::int64_t>(std::min(bytes, 0x1p62)));
}

std::string with_marks(const std::string& text, const TokenRate& rate) {
  return rate.time.complete ? marked(text, rate.time.inexact, rate.time.disturbed) : "incomplete";
}

/// One of the two measures: a decode's tokens per second, or the time of any other phase.
struct Measure {
  bool is_rate;

  bool is_for(const TokenRate& rate) const { return is_rate == (rate.phase.name == "decode"); }
  std::string name() const { return is_rate ? "Tokens per second" : "Time to first token"; }
  std::string length_name() const { return is_rate ? "context" : "prompt"; }

  /// The value, and the ends of its interval.
  std::array<double, 3> of(const TokenRate& rate) const {
    const Timing& timing = rate.time.timing;
    const auto tokens = 1e6 * static_cast<double>(rate.phase.batch);
    return is_rate ? std::array{tokens / timing.median_us, tokens / timing.high_us,
                                tokens / timing.low_us}
                   : std::array{timing.median_us / 1e3, timing.low_us / 1e3, timing.high_us / 1e3};
  }

  Chart empty_chart() const {
    Chart chart{.name = name()};
    chart.id = is_rate ? "tokens" : "first-token";
    chart.title = name() + (is_rate ? " in decoding" : "") + ", by the sum of layers";
    chart.axis = is_rate ? "Tokens per second (higher is better)" : "Time in ms (lower is better)";
    return chart;
  }
};

std::string batch_suffix(const ModelPhase& phase) {
  return phase.batch > 1 ? fmt::format(", batch {}", phase.batch) : "";
}

Chart measure_bars(const Run& run, Measure measure) {
  Chart chart = measure.empty_chart();
  std::vector<std::string> labels;
  for (const TokenRate& rate : token_rates(run, sum_networks(run))) {
    if (!measure.is_for(rate)) {
      continue;
    }
    const ModelPhase& phase = rate.phase;
    const std::size_t group =
        add_once(labels, fmt::format("{}, {} {}{}", phase.model, measure.length_name(),
                                     phase.length, batch_suffix(phase)));
    chart.groups.resize(labels.size(), {labels.back()});
    Bar bar{.series = add_once(chart.series, rate.format()),
            .text = describe_rate(rate),
            .disturbed = rate.time.disturbed};
    if (rate.time.complete) {
      const auto [value, low, high] = measure.of(rate);
      std::tie(bar.value, bar.low, bar.high) = std::tuple(value, low, high);
    }
    chart.groups[group].bars.push_back(std::move(bar));
  }
  return chart;
}

Chart measure_lines(const Run& run, Measure measure, bool over_batch) {
  Chart chart = measure.empty_chart();
  chart.kind = Chart::Kind::lines;
  chart.x_axis = over_batch ? "batch" : measure.length_name();
  chart.id += "-over-" + chart.x_axis;
  chart.name += " over " + chart.x_axis;
  for (const TokenRate& rate : token_rates(run, sum_networks(run))) {
    if (!measure.is_for(rate)) {
      continue;
    }
    const ModelPhase& phase = rate.phase;
    const std::string rest = over_batch
                                 ? fmt::format(", {} {}", measure.length_name(), phase.length)
                                 : batch_suffix(phase);
    const std::size_t line = add_once(chart.series, phase.model + ' ' + rate.format() + rest);
    chart.lines.resize(chart.series.size());
    const std::int64_t place = over_batch ? phase.batch : phase.length;
    const auto x = static_cast<double>(place);
    chart.x_ticks[x] = std::to_string(place);
    if (rate.time.complete && !rate.time.disturbed) {
      const auto [value, low, high] = measure.of(rate);
      chart.lines[line].points.push_back({x, value, low, high, describe_rate(rate)});
    } else if (rate.time.complete) {
      chart.marks.push_back({x, rate.format() + " disturbed"});
    }
  }
  for (Line& line : chart.lines) {
    std::ranges::sort(line.points, {}, &Point::x);
  }
  std::ranges::sort(chart.marks, {}, &Mark::x);
  chart.log_x = chart.x_ticks.rbegin()->first > 4 * chart.x_ticks.begin()->first;
  return chart;
}

/// The linears take nearly all of the time, so they are told apart.
std::string part_of(const NetworkLayer& layer) {
  return layer.op == "linear" ? layer.name : layer.op;
}

Chart time_parts_chart(const Run& run) {
  Chart chart{.id = "time-parts",
              .name = "Where the time goes",
              .title = "Where the time goes",
              .axis = "% of the phase's time",
              .log_values = false};
  for (const NetworkSum& sum : sum_networks(run)) {
    const std::optional<TokenRate> rate = token_rate(run, sum);
    if (!rate) {
      continue;
    }
    Bar bar{.text = with_marks(format_time(rate->time.timing.median_us), *rate)};
    for (const NetworkLayer& layer : sum.layers) {
      // Every op has its series from the start, so that the colours stay while results come in.
      const std::size_t series = add_once(chart.series, part_of(layer));
      bar.parts.resize(std::max(bar.parts.size(), series + 1));
      bar.parts[series] += 100 * layer.share;
    }
    bar.value = bar.low = bar.high = 100;
    chart.groups.push_back({sum.title(), {bar}});
  }
  return chart;
}

void offer_measure_charts(const std::vector<TokenRate>& rates, Measure measure,
                          std::vector<ChartOffer>& offers) {
  std::set<std::int64_t> lengths;
  std::set<std::int64_t> batches;
  for (const TokenRate& rate : rates) {
    if (measure.is_for(rate) && rate.phase.name != "encode") {
      lengths.insert(rate.phase.length);
      batches.insert(rate.phase.batch);
    }
  }
  for (const bool over_batch : {false, true}) {
    if (const std::size_t points = (over_batch ? batches : lengths).size(); points > 1) {
      offers.push_back({measure.name() + " over " + (over_batch ? "batch" : measure.length_name()),
                        [=](const Run& now) { return measure_lines(now, measure, over_batch); },
                        points > 2});
    }
  }
  if (!lengths.empty()) {
    offers.push_back(
        {measure.name(), [=](const Run& now) { return measure_bars(now, measure); }, true});
  }
}

}  // namespace

std::string describe_rate(const TokenRate& rate) {
  if (rate.phase.name != "decode") {
    return with_marks(format_time(rate.time.timing.median_us), rate);
  }
  return with_marks(format_number(rate.tokens_per_s.value_or(0)) + " tokens/s", rate) +
         (rate.bound_tokens_per_s
              ? "; memory bandwidth allows " + format_number(*rate.bound_tokens_per_s)
              : "");
}

std::string describe_memory(const TokenRate& rate) {
  const std::string sizes = fmt::format("weights {} and cache {}", size_text(rate.weight_bytes),
                                        size_text(rate.cache_bytes));
  return rate.fits() ? fmt::format("{}: they {} in {}", sizes, *rate.fits() ? "fit" : "do not fit",
                                   format_bytes(rate.phase.device_bytes))
                     : sizes;
}

std::string model_report(const Run& run) {
  Table table{{{"Model"},
               {"Phase"},
               {"Tokens", true},
               {"Batch", true},
               {"Format"},
               {"Time", true},
               {"Interval", true},
               {"Tokens/s", true},
               {"Bound", true},
               {"Memory"}}};
  const auto figure = [](const std::optional<double>& value) {
    return value ? format_number(*value) : "";
  };
  for (const TokenRate& rate : token_rates(run, sum_networks(run))) {
    table.rows.push_back({{rate.phase.model},
                          {rate.phase.name},
                          {std::to_string(rate.phase.length)},
                          {std::to_string(rate.phase.batch)},
                          {rate.format()},
                          {with_marks(format_time(rate.time.timing.median_us), rate)},
                          {rate.time.complete ? format_interval(rate.time.timing) : ""},
                          {figure(rate.tokens_per_s)},
                          {figure(rate.bound_tokens_per_s)},
                          {describe_memory(rate)}});
  }
  return table.rows.empty()
             ? ""
             : "\nTokens per second\n\n" + to_text(table) +
                   "\nA prefill's time is that to the first token. Bound is the tokens/s that "
                   "main memory allows.\n";
}

void offer_model_charts(const std::vector<TokenRate>& rates, std::vector<ChartOffer>& offers) {
  offer_measure_charts(rates, Measure{true}, offers);
  offer_measure_charts(rates, Measure{false}, offers);
  if (!rates.empty()) {
    offers.push_back({"Where the time goes", time_parts_chart, true});
  }
}

}  // namespace opscope
