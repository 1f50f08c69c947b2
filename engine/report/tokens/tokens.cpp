#include <fmt/format.h>

#include <set>
#include <tuple>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/document/table.h"
#include "engine/report/networks/sum_words.h"
#include "engine/report/plotting.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// One of the two measures: the tokens per second of a step, or the time of any other phase.
struct Measure {
  bool is_rate;
  bool trains = false;  ///< A run that does has no other phases.

  bool is_for(const TokenRate& rate) const { return is_rate == rate.phase.has_rate(); }
  std::string name() const { return is_rate ? "Tokens per second" : "Time to first token"; }
  std::string length_name() const { return is_rate && !trains ? "context" : "prompt"; }

  /// The value, and the ends of its interval.
  std::tuple<double, double, double> of(const TokenRate& rate) const {
    const Timing& timing = rate.time.timing;
    const auto tokens = 1e6 * tokens_of(rate.phase);
    return is_rate ? std::tuple{tokens / timing.median_us, tokens / timing.high_us,
                                tokens / timing.low_us}
                   : std::tuple{timing.median_us / 1e3, timing.low_us / 1e3, timing.high_us / 1e3};
  }

  Chart empty_chart() const {
    Chart chart{.name = name()};
    chart.id = is_rate ? "tokens" : "first-token";
    const char* const work = trains ? " in training" : " in decoding";
    chart.title = name() + (is_rate ? work : "") + ", by the sum of layers";
    chart.axis = is_rate ? "Tokens per second (higher is better)" : "Time in ms (lower is better)";
    return chart;
  }
};

std::string batch_suffix(const ModelPhase& phase) {
  return phase.batch > 1 ? fmt::format(", batch {}", phase.batch) : "";
}

std::vector<TokenRate> rates_of_all_stacks(const RunAnalysis& analysis) {
  std::vector<TokenRate> rates;
  for (const NetworkSum& network : analysis.networks) {
    for (const StackSum* sum :
         network.phase ? shown_sums(network) : std::vector<const StackSum*>()) {
      rates.push_back(token_rate(analysis.run, *sum));
    }
  }
  return rates;
}

bool add_token_rates(const std::vector<TokenRate>& rates, bool of_decodes,
                     std::vector<Sentence>& out);

std::string finding_of(const RunAnalysis& analysis, Measure measure) {
  std::vector<Sentence> sentences;
  add_token_rates(analysis.rates, measure.is_rate && !measure.trains, sentences);
  return sentences.empty() ? "" : sentences.front().text;
}

Chart measure_bars(const RunAnalysis& analysis, Measure measure) {
  Chart chart = measure.empty_chart();
  chart.finding = finding_of(analysis, measure);
  const auto label_of = [&](const ModelPhase& phase, const std::string& what) {
    return fmt::format("{}, {} {}{}, {}", phase.model, measure.length_name(), phase.length,
                       batch_suffix(phase), what);
  };
  for (TokenRate& rate : rates_of_all_stacks(analysis)) {
    if (measure.is_for(rate)) {
      rate.bound_tokens_per_s.reset();
      Bar bar{.series = add_once(chart.series, rate.format()),
              .text = describe_rate(rate),
              .disturbed = rate.time.disturbed};
      if (rate.time.complete) {
        std::tie(bar.value, bar.low, bar.high) = measure.of(rate);
      }
      add_to_group(chart, label_of(rate.phase, stack_title(rate.stack)), std::move(bar));
    }
  }
  for (const TokenRate& rate : analysis.rates) {
    if (const std::optional<double> bound = rate.bound_tokens_per_s;
        bound && measure.is_rate && measure.is_for(rate)) {
      add_to_group(chart, label_of(rate.phase, "the limit of memory"),
                   {std::nullopt, add_once(chart.series, rate.format()), bound, *bound, *bound,
                    format_number(*bound) + " tokens/s at most"});
    }
  }
  return chart;
}

Chart measure_lines(const RunAnalysis& analysis, Measure measure, bool over_batch) {
  Chart chart = measure.empty_chart();
  chart.kind = Chart::Kind::lines;
  chart.finding = finding_of(analysis, measure);
  chart.x_axis = over_batch ? "batch" : measure.length_name();
  chart.id += "-over-" + chart.x_axis;
  chart.name += " over " + chart.x_axis;
  for (const TokenRate& rate : analysis.rates) {
    if (!measure.is_for(rate)) {
      continue;
    }
    const ModelPhase& phase = rate.phase;
    const std::string rest = over_batch
                                 ? fmt::format(", {} {}", measure.length_name(), phase.length)
                                 : batch_suffix(phase);
    std::vector<Point>& points =
        points_of(chart, phase.model + ' ' + rate.format() + rest + on_stack(rate.stack));
    const std::int64_t place = over_batch ? phase.batch : phase.length;
    const auto x = static_cast<double>(place);
    chart.x_ticks[x] = std::to_string(place);
    if (rate.time.complete) {
      const auto [value, low, high] = measure.of(rate);
      points.push_back({x, value, low, high, describe_rate(rate)});
      points.back().disturbed = rate.time.disturbed;
    }
  }
  sort_points(chart);
  chart.log_x = chart.x_ticks.rbegin()->first > 4 * chart.x_ticks.begin()->first;
  return chart;
}

/// The same in every phase. The linears take nearly all of the time, so they are told apart.
std::string part_of(const NetworkLayer& layer, const ModelPhase& phase) {
  if (layer.op != "linear" && layer.op != "grouped_linear") {
    return layer.op == "attention" ? layer.op : "the rest";
  }
  const std::size_t after_phase =
      layer.name.starts_with(phase.name + ' ') ? phase.name.size() + 1 : 0;
  return layer.name.substr(after_phase);
}

Chart time_parts_chart(const RunAnalysis& analysis) {
  Chart chart{.id = "time-parts",
              .name = "Where the time goes",
              .title = "Where the time goes",
              .axis = "% of the phase's time",
              .log_values = false};
  for (const StackSum& sum : analysis.sums) {
    const TokenRate* const rate = analysis.rate_of(sum);
    if (!rate) {
      continue;
    }
    Bar bar{.text = with_marks(format_time(rate->time.timing.median_us), *rate)};
    for (const NetworkLayer& layer : sum.layers) {
      // Every op has its series from the start, so that the colours stay while results come in.
      const std::size_t series = add_once(chart.series, part_of(layer, rate->phase));
      bar.parts.resize(std::max(bar.parts.size(), series + 1));
      bar.parts[series] += 100 * layer.share;
    }
    bar.value = bar.low = bar.high = 100;
    if (const auto largest = std::ranges::max_element(bar.parts); rate->time.complete) {
      chart.finding = fmt::format("In {}, the largest part is {}, with {:.0f}% of the time.",
                                  sum.title(), chart.series[largest - bar.parts.begin()], *largest);
    }
    chart.groups.push_back({sum.title() + on_stack(sum.stack), {bar}});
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
      offers.push_back(
          {measure.name() + " over " + (over_batch ? "batch" : measure.length_name()),
           [=](const RunAnalysis& now) { return measure_lines(now, measure, over_batch); },
           ChartOffer::strong_if(points > 2)});
    }
  }
  if (!lengths.empty()) {
    offers.push_back({measure.name(),
                      [=](const RunAnalysis& now) { return measure_bars(now, measure); },
                      ChartOffer::Claim::strong});
  }
}

void add_token_table(const RunAnalysis& analysis, std::vector<Section>& out) {
  Table table{{{"model", "Model"},
               {"phase", "Phase"},
               {"tokens", "Tokens", true},
               {"batch", "Batch", true},
               {"format", "Format"},
               {"stack", "Stack"},
               {"time", "Time", true},
               {"interval", "Interval", true},
               {"tokens_s", "Tokens/s", true},
               {"bound", "Bound", true},
               {"memory", "Memory"}}};
  const auto figure = [](const std::optional<double>& value) {
    return value ? format_number(*value) : "";
  };
  for (const TokenRate& rate : rates_of_all_stacks(analysis)) {
    table.rows.push_back({{rate.phase.model},
                          {rate.phase.name},
                          {std::to_string(rate.phase.length)},
                          {std::to_string(rate.phase.batch)},
                          {rate.format()},
                          {stack_title(rate.stack)},
                          {with_marks(format_time(rate.time.timing.median_us), rate)},
                          {rate.time.complete ? format_interval(rate.time.timing) : ""},
                          {figure(rate.tokens_per_s)},
                          {figure(rate.bound_tokens_per_s)},
                          {describe_memory(rate)}});
  }
  if (!table.rows.empty()) {
    out.push_back(
        {Section::Scope::models, "Tokens per second\n", table,
         analysis.rates.front().phase.trains()
             ? ""
             : "\nA prefill's time is that to the first token. Bound is the tokens/s that main "
               "memory allows.\n"});
  }
}

void offer_model_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  const bool trains = !analysis.rates.empty() && analysis.rates.front().phase.trains();
  offer_measure_charts(analysis.rates, Measure{true, trains}, offers);
  offer_measure_charts(analysis.rates, Measure{false}, offers);
  if (!analysis.rates.empty()) {
    offers.push_back({"Where the time goes", time_parts_chart, ChartOffer::Claim::strong});
  }
}

/// For each model's first and last batch and length, one sentence with all its weight formats.
/// Returns whether one is of our own kernels.
bool add_token_rates(const std::vector<TokenRate>& rates, bool of_decodes,
                     std::vector<Sentence>& out) {
  std::vector<std::string> heads;
  std::vector<std::string> models;
  std::vector<std::vector<std::string>> figures;
  bool has_ours = false;
  const bool has_one_dtype = std::ranges::all_of(
      rates, [&](const TokenRate& rate) { return rate.dtype == rates[0].dtype; });
  for (const TokenRate& rate : rates) {
    const ModelPhase& phase = rate.phase;
    if ((phase.name == "decode") != of_decodes || !rate.tokens_per_s) {
      continue;
    }
    const std::string batch = phase.batch > 1 ? fmt::format(" at batch {}", phase.batch) : "";
    const bool trains = phase.trains();
    const std::string subject = trains ? "a training step of " + phase.model : phase.model;
    const std::string verb = phase.name == "prefill" ? "gives its first token after" : "takes";
    const std::size_t number = add_once(
        heads,
        of_decodes
            ? fmt::format("With {} tokens of context{}, {} makes", phase.length, batch, phase.model)
            : fmt::format("On {} tokens{}, {} {}", phase.length, batch, subject, verb));
    figures.resize(heads.size());
    models.resize(heads.size(), phase.model);
    const std::string speed = format_number(*rate.tokens_per_s) + " tokens/s";
    const std::string figure = of_decodes ? speed
                                          : format_time(rate.time.timing.median_us) +
                                                (trains ? ", or " + speed + ',' : "");
    const std::vector<std::string> format = rate.formats();
    figures[number].push_back(
        sum_with_marks(figure + " in " + (has_one_dtype ? format[0] : join(format, " with ")) +
                           on_stack(rate.stack),
                       rate.time));
    has_ours = has_ours || rate.stack == "opscope";
  }
  for (std::size_t i = 0; i < heads.size(); ++i) {
    if (i == 0 || i + 1 == heads.size() || models[i - 1] != models[i + 1]) {
      out.push_back({fmt::format("{} {}.", heads[i], listed(figures[i], 4))});
    }
  }
  return has_ours;
}

void add_models(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const std::vector<TokenRate>& rates = analysis.rates;
  const bool decodes_on_ours = add_token_rates(rates, true, out);
  if (add_token_rates(rates, false, out) || decodes_on_ours) {
    out.push_back(
        {"No runtime has opscope's own kernels, so their figures show what the hardware could "
         "do."});
  }
  if (const auto big = std::ranges::find(rates, std::optional(false), &TokenRate::fits);
      big != rates.end()) {
    out.push_back({fmt::format("In {}, {} does not fit in the device's memory.", big->format(),
                               big->phase.model)});
  }
  const auto fits_shared = [](const TokenRate& rate) {
    return rate.phase.gpus > 1 && rate.fits() == true;
  };
  if (const auto shared = std::ranges::find_if(rates, fits_shared); shared != rates.end()) {
    const auto lacks_room = [&](const TokenRate& rate) {
      return rate.phase.model == shared->phase.model && rate.format() == shared->format() &&
             !fits_shared(rate);
    };
    if (std::ranges::none_of(rates, lacks_room)) {
      out.push_back({fmt::format("In {}, each of the {} shares of {} fits in the device's memory.",
                                 shared->format(), shared->phase.gpus, shared->phase.model)});
    }
  }
  if (std::ranges::any_of(rates, [](const TokenRate& rate) { return rate.phase.gpus > 1; })) {
    out.push_back(
        {"With tensor parallelism, the figures are of one GPU's share, and leave out "
         "communication."});
  }
}

}  // namespace

Topic tokens_topic() {
  return {.sentences = add_models, .sections = add_token_table, .charts = offer_model_charts};
}

}  // namespace opscope
