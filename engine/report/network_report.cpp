#include "engine/report/network_report.h"

#include <fmt/format.h>

#include <ranges>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/labels.h"
#include "engine/report/table.h"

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

Table totals_table(const std::vector<NetworkSum>& sums) {
  Table table{{{"Network"},
               {"Dtype"},
               {"Forward", true},
               {"Backward", true},
               {"Training step", true},
               {"Interval", true},
               {"Covers"}}};
  for (const NetworkSum& sum : sums) {
    const Timing& whole = (sum.totals[2] ? sum.totals[2] : sum.totals[0])->timing;
    table.rows.push_back({{sum.network},
                          {sum.dtype},
                          {sum_text(sum.totals[0])},
                          {sum_text(sum.totals[1])},
                          {sum_text(sum.totals[2])},
                          {whole.median_us > 0 ? format_interval(whole) : ""},
                          {flops_text(sum)}});
  }
  if (std::ranges::all_of(sums, &std::string::empty, flops_text)) {
    table.remove_column("Covers");
  }
  return table;
}

Table shares_table(const NetworkSum& sum) {
  Table table{{{"Layer"},
               {"Count", true},
               {"Forward", true},
               {sum.totals[1] ? "Backward" : "", true},
               {"Share", true},
               {"Best"}}};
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

Chart totals_chart(const Run& run) {
  Chart chart{.id = "network",
              .name = "Sum of layers",
              .title = "Sum of layers, each weighted by its count",
              .subtitle = "The run's details say what it leaves out",
              .axis = "Time in ms (lower is better)"};
  std::vector<std::string> labels;
  for (const NetworkSum& sum : sum_networks(run)) {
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
  const std::size_t whole = sum.totals[2] ? 2 : 0;
  for (const NetworkLayer& layer : sum.layers) {
    const std::string label =
        (names_network ? sum.network + ": " : "") + with_count(layer.name, layer.count);
    Bar bar{.position = layer.best[0], .series = series};
    if (const std::optional<LayerSum>& own = layer.sums[whole]; layer.share > 0) {
      const double percent_per_us = 100 * layer.share / own->timing.median_us;
      bar = {layer.best[0],
             series,
             100 * layer.share,
             percent_per_us * own->timing.low_us,
             percent_per_us * own->timing.high_us,
             format_percent(layer.share) + ", " + sum_text(own),
             false,
             own->disturbed,
             own->inexact};
    }
    std::vector<Bar>& bars = groups.try_emplace(label, BarGroup{label}).first->second.bars;
    bars.push_back(std::move(bar));
  }
}

/// The largest first, with a layer's dtypes side by side.
Chart shares_chart(const Run& run) {
  const std::vector<NetworkSum> sums = sum_networks(run);
  const bool has_several = sums.front().network != sums.back().network;
  Chart chart{.id = "shares",
              .name = "Share by layer",
              .title = has_several ? "Each layer's share of its network"
                                   : "Where the time of " + sums[0].network + " goes",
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

}  // namespace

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

std::string network_report(const Run& run) {
  const std::vector<NetworkSum> sums = sum_networks(run);
  if (sums.empty()) {
    return "";
  }
  std::string report;
  for (const NetworkSum& sum : sums) {
    report +=
        fmt::format("\nLayers of {}, each times its count\n\n{}\nCovers: {}.\nLeft out: {}.\n",
                    printable(sum.title()), to_text(shares_table(sum)), describe_coverage(sum),
                    printable(join(sum.left_out, "; ")));
  }
  report += "\nSum of layers\n\n" + to_text(totals_table(sums));
  return sums.front().totals[2] || sums.front().phase
             ? report
             : report + "\nAdd --training for the backward pass and a training step.\n";
}

void offer_network_charts(std::span<const NetworkSum> sums, std::vector<ChartOffer>& offers) {
  if (!sums.empty()) {
    // The summary has the totals of one network.
    offers.push_back({"Sum of layers", totals_chart, sums.front().network != sums.back().network});
    offers.push_back({"Share by layer", shares_chart, true});
  }
}

}  // namespace opscope
