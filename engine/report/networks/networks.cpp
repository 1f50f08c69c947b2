#include <fmt/format.h>

#include <ranges>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/document/table.h"
#include "engine/report/networks/sum_words.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::string sum_text(const std::optional<LayerSum>& sum) {
  if (!sum || sum->timing.median_us == 0) {
    return "";
  }
  return marked(format_time(sum->timing.median_us), sum->inexact, sum->disturbed) +
         (sum->complete ? "" : " incomplete");
}

/// "12.3% of its FLOPs". Empty if the sum lacks none that are known.
std::string flops_text(const NetworkSum& sum) {
  constexpr double nearly_all = 0.999;
  return sum.flops_share < 1
             ? format_percent(std::min(sum.flops_share, nearly_all)) + " of its FLOPs"
             : "";
}

std::string describe_totals(const NetworkSum& sum) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < sum_names.size(); ++i) {
    if (const std::string text = sum_text(sum.totals[i]); !text.empty()) {
      parts.push_back(fmt::format("{} {}", sum_names[i], text));
    }
  }
  if (!parts.empty() && sum.flops_share < 1) {
    parts.push_back("covering " + flops_text(sum));
  }
  return parts.empty() ? "no layer is timed" : join(parts);
}

std::string describe_coverage(const NetworkSum& sum) {
  const auto counted_op = [](const auto& op) { return fmt::format("{} {}", op.second, op.first); };
  return sum.covers.empty() ? "nothing" : join(names_of(sum.covers, counted_op));
}

Table totals_table(const std::vector<NetworkSum>& sums) {
  Table table{{{"network", "Network"},
               {"dtype", "Dtype"},
               {"forward", "Forward", true},
               {"backward", "Backward", true},
               {"training_step", "Training step", true},
               {"interval", "Interval", true},
               {"covers", "Covers"}}};
  for (const NetworkSum& sum : sums) {
    const Timing& whole = sum.totals[sum.whole()]->timing;
    table.rows.push_back({{sum.network},
                          {sum.dtype},
                          {sum_text(sum.totals[0])},
                          {sum_text(sum.totals[1])},
                          {sum_text(sum.totals[2])},
                          {whole.median_us > 0 ? format_interval(whole) : ""},
                          {flops_text(sum)}});
  }
  if (std::ranges::all_of(sums, &std::string::empty, flops_text)) {
    table.remove_column("covers");
  }
  return table;
}

Table shares_table(const NetworkSum& sum) {
  Table table{{{"layer", "Layer"},
               {"count", "Count", true},
               {"forward", "Forward", true},
               {"backward", sum.totals[1] ? "Backward" : "", true},
               {"share", "Share", true},
               {"best", "Best"}}};
  for (const NetworkLayer& layer : sum.layers) {
    table.rows.push_back({{layer.name},
                          {std::to_string(layer.count)},
                          {sum_text(layer.sums[0])},
                          {sum_text(layer.sums[1])},
                          {format_percent(layer.share)},
                          {plain_words(layer.best_label)}});
  }
  return table;
}

Chart totals_chart(const RunAnalysis& analysis) {
  Chart chart{.id = "network",
              .name = "Sum of layers",
              .title = "Sum of layers, each weighted by its count",
              .subtitle = "The run's details say what it leaves out",
              .axis = "Time in ms (lower is better)"};
  std::vector<std::string> labels;
  for (const NetworkSum& sum : analysis.sums) {
    for (std::size_t i = 0; i < sum_names.size() && sum.totals[i]; ++i) {
      const std::size_t group = add_once(labels, fmt::format("{} {}", sum.network, sum_names[i]));
      chart.groups.resize(labels.size(), {labels.back()});
      const Timing& timing = sum.totals[i]->timing;
      chart.groups[group].bars.push_back(
          {std::nullopt, add_once(chart.series, sum.dtype),
           timing.median_us > 0 ? std::optional(timing.median_us / 1e3) : std::nullopt,
           timing.low_us / 1e3, timing.high_us / 1e3, sum_text(sum.totals[i]), false,
           sum.totals[i]->disturbed});
    }
  }
  return chart;
}

void add_share_bars(const NetworkSum& sum, bool names_network,
                    std::map<std::string, BarGroup>& groups, Chart& chart) {
  const std::size_t series = add_once(chart.series, sum.dtype);
  for (const NetworkLayer& layer : sum.layers) {
    const std::string label =
        (names_network ? sum.network + ": " : "") + with_count(layer.name, layer.count);
    Bar bar{.position = layer.best[0], .series = series};
    if (const std::optional<LayerSum>& own = layer.sums[sum.whole()]; layer.share > 0) {
      const double percent_per_us = 100 * layer.share / own->timing.median_us;
      bar.value = 100 * layer.share;
      bar.low = percent_per_us * own->timing.low_us;
      bar.high = percent_per_us * own->timing.high_us;
      bar.text = format_percent(layer.share) + ", " + sum_text(own);
      bar.disturbed = own->disturbed;
      bar.inexact = own->inexact;
    }
    groups.try_emplace(label, BarGroup{label}).first->second.bars.push_back(std::move(bar));
  }
}

/// The largest first, with a layer's dtypes side by side.
Chart shares_chart(const RunAnalysis& analysis) {
  const std::vector<NetworkSum>& sums = analysis.sums;
  const bool has_several = sums.front().network != sums.back().network;
  Chart chart{.id = "shares",
              .name = "Share by layer",
              .title = has_several ? "Each layer's share of its network"
                                   : "Where the time of " + sums[0].network + " goes",
              .names_its_subject = true,
              .subtitle = sums.size() == 1 ? "Sum of layers: " + describe_totals(sums[0]) : "",
              .axis = sums.front().totals[2] ? "% of a training step" : "% of the forward pass",
              .combine = has_several ? Combine::none : Combine::sum,
              .write = [](double percent) { return format_percent(percent / 100); },
              .log_values = false};
  for (auto first = sums.begin(); first != sums.end();) {
    std::map<std::string, BarGroup> groups;
    const std::string network = first->network;
    for (; first != sums.end() && first->network == network; ++first) {
      add_share_bars(*first, has_several, groups, chart);
    }
    const std::ptrdiff_t before = std::ssize(chart.groups);
    std::ranges::move(std::views::values(groups), std::back_inserter(chart.groups));
    std::ranges::stable_sort(chart.groups.begin() + before, chart.groups.end(), std::greater(),
                             [](const BarGroup& group) { return group.bars.front().value; });
  }
  return chart;
}

void offer_network_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  if (const std::vector<NetworkSum>& sums = analysis.sums; !sums.empty()) {
    // The summary has the totals of one network.
    offers.push_back({"Sum of layers", totals_chart,
                      ChartOffer::strong_if(sums.front().network != sums.back().network)});
    offers.push_back({"Share by layer", shares_chart, ChartOffer::Claim::strong});
  }
}

void add_network_tables(const RunAnalysis& analysis, std::vector<Section>& out) {
  const std::vector<NetworkSum>& sums = analysis.sums;
  for (const NetworkSum& sum : sums) {
    out.push_back({Section::Scope::networks,
                   fmt::format("Layers of {}, each times its count\n", printable(sum.title())),
                   shares_table(sum),
                   fmt::format("\nCovers: {}.\nLeft out: {}.\n", printable(describe_coverage(sum)),
                               printable(join(sum.left_out, "; ")))});
  }
  if (!sums.empty()) {
    out.push_back({Section::Scope::networks, "Sum of layers\n", totals_table(sums),
                   sums.front().totals[2] || sums.front().phase
                       ? ""
                       : "\nAdd --training for the backward pass and a training step.\n"});
  }
}

void add_network_details(const RunAnalysis& analysis, std::vector<Detail>& details) {
  std::string last_scope;
  for (const NetworkSum& sum : analysis.sums) {
    const TokenRate* const rate = analysis.rate_of(sum);
    details.push_back(
        {"Sum of layers, " + sum.title(),
         rate ? describe_rate(*rate) + '\n' + describe_memory(*rate) : describe_totals(sum)});
    const std::string scope = describe_coverage(sum) + join(sum.left_out);
    // A model has many sums, and most are alike in this.
    if (std::exchange(last_scope, scope) != scope || !rate) {
      details.push_back({"It covers", describe_coverage(sum)});
      details.push_back({"It leaves out", join(sum.left_out, "; ")});
    }
  }
}

/// " at batch 8", unless that is 1, or a model's.
std::string batch_words(const Run& run, const NetworkSum& sum) {
  const auto timed = std::ranges::find_if(
      sum.layers, [](const NetworkLayer& layer) { return layer.best[0].has_value(); });
  const std::int64_t batch =
      timed == sum.layers.end() ? 1 : run.cases[*timed->best[0]].batch().value_or(1);
  return batch > 1 && !sum.phase ? fmt::format(" at batch {}", batch) : "";
}

void add_networks(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  std::vector<std::string> heads;
  std::vector<std::vector<std::string>> figures;
  for (const NetworkSum& sum : analysis.sums) {
    const LayerSum& total = *sum.totals[sum.whole()];
    if (total.timing.median_us > 0 && !(sum.phase && total.complete)) {
      const std::size_t number = add_once(
          heads, fmt::format("{} of {}{}", sum.totals[2] ? "A training step" : "A forward pass",
                             sum.network, batch_words(analysis.run, sum)));
      figures.resize(heads.size());
      figures[number].push_back(
          sum_with_marks(format_time(total.timing.median_us) + " in " + sum.dtype, total) +
          (sum.flops_share < 1
               ? fmt::format(" for {:.0f}% of its FLOPs", std::floor(100 * sum.flops_share))
               : ""));
    }
  }
  const bool has_layouts = std::ranges::count(analysis.speedups, "layout", &Speedup::id) > 0;
  const std::string method =
      std::string(", as a sum of its layers") + (has_layouts ? " in their fastest layouts" : "");
  for (std::size_t i = 0; i < std::min(heads.size(), 2 * most_sentences); ++i) {
    out.push_back(
        {fmt::format("{} takes {}{}.", heads[i], listed(figures[i], 4), i == 0 ? method : "")});
  }
}

Json sums_record(const LayerSums& sums) {
  Json record = Json::object();
  for (std::size_t i = 0; const std::string name : {"forward", "backward", "step"}) {
    const std::optional<LayerSum>& sum = sums.at(i++);
    record[name] = sum ? Json{{"median_us", sum->timing.median_us},
                              {"ci_low_us", sum->timing.low_us},
                              {"ci_high_us", sum->timing.high_us},
                              {"complete", sum->complete},
                              {"inexact", sum->inexact},
                              {"disturbed", sum->disturbed}}
                       : Json();
  }
  return record;
}

Json model_record(const TokenRate& rate) {
  const ModelPhase& phase = rate.phase;
  return {{"name", phase.model},
          {"phase", phase.name},
          {"length", phase.length},
          {"batch", phase.batch},
          {"weights", phase.weights},
          {"bound_tokens_per_s", Json(rate.bound_tokens_per_s)},
          {"weight_bytes", rate.weight_bytes},
          {"cache_bytes", rate.cache_bytes},
          {"device_bytes", phase.device_bytes},
          {"fits", Json(rate.fits())}};
}

Json network_record(const RunAnalysis& analysis, const NetworkSum& sum) {
  const Run& run = analysis.run;
  const auto layer_record = [&](const NetworkLayer& layer) {
    Json record{{"name", layer.name},
                {"count", layer.count},
                {"share", layer.share},
                {"best", array_of(layer.best, [&](const auto& best) {
                   return best ? Json(run.cases[*best].key()) : Json();
                 })}};
    record.update(sums_record(layer.sums));
    return record;
  };
  Json record{{"network", sum.network}, {"dtype", sum.dtype}};
  record.update(sums_record(sum.totals));
  const TokenRate* const rate = analysis.rate_of(sum);
  record["tokens_per_s"] = rate ? Json(rate->tokens_per_s) : Json();
  record["model"] = rate ? model_record(*rate) : Json();
  record.update(Json{{"covers", sum.covers},
                     {"flops_share", sum.flops_share},
                     {"left_out", sum.left_out},
                     {"layers", array_of(sum.layers, layer_record)}});
  return record;
}

void add_network_records(const RunAnalysis& analysis, Json& document) {
  document["networks"] =
      array_of(analysis.sums, std::bind_front(network_record, std::cref(analysis)));
}

}  // namespace

Topic networks_topic() {
  return {.sentences = add_networks,
          .sections = add_network_tables,
          .charts = offer_network_charts,
          .details = add_network_details,
          .json = add_network_records};
}

}  // namespace opscope
