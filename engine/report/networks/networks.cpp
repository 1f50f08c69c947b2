#include <fmt/format.h>

#include <ranges>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/document/table.h"
#include "engine/report/networks/sum_words.h"
#include "engine/report/topic.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// "12.3% of its FLOPs". Empty if the sum lacks none that are known.
std::string flops_text(const StackSum& sum) {
  constexpr double nearly_all = 0.999;
  return sum.flops_share < 1
             ? format_percent(std::min(sum.flops_share, nearly_all)) + " of its FLOPs"
             : "";
}

std::string describe_totals(const StackSum& sum) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < sum_names.size(); ++i) {
    if (const std::string text = sum_text(sum.totals[i]); !text.empty()) {
      parts.push_back(fmt::format("{} {}{}", sum_names[i], text,
                                  i == sum.whole() ? quantizing_words(sum, i) : ""));
    }
  }
  if (!parts.empty() && sum.flops_share < 1) {
    parts.push_back("covering " + flops_text(sum));
  }
  return parts.empty() ? "no layer is timed" : join(parts);
}

std::string describe_coverage(const StackSum& sum) {
  const auto counted_op = [](const auto& op) { return fmt::format("{} {}", op.second, op.first); };
  return sum.covers.empty() ? "nothing" : join(names_of(sum.covers, counted_op));
}

Table stacks_table(const std::vector<NetworkSum>& networks) {
  Table table{{{"network", "Network"},
               {"dtype", "Dtype"},
               {"stack", "Stack"},
               {"forward", "Forward", true},
               {"backward", "Backward", true},
               {"training_step", "Training step", true},
               {"interval", "Interval", true},
               {"quantizing", "Quantizing", true},
               {"borrowed", "Not its own"},
               {"covers", "Covers"}}};
  for (const NetworkSum& network : networks) {
    for (const StackSum* sum : shown_sums(network)) {
      const LayerSum& whole = *sum->totals[sum->whole()];
      table.rows.push_back({{sum->network},
                            {sum->dtype},
                            {stack_title(sum->stack)},
                            {sum_text(sum->totals[0])},
                            {sum_text(sum->totals[1])},
                            {sum_text(sum->totals[2])},
                            {whole.timing.median_us > 0 ? format_interval(whole.timing) : ""},
                            {sum->quantizing ? sum_text(sum->quantizing) +
                                                   (sum->counts_quantizing ? " of it" : " more")
                                             : ""},
                            {borrowed_text(whole)},
                            {flops_text(*sum)}});
    }
  }
  for (const char* id : {"quantizing", "borrowed", "covers"}) {
    if (std::ranges::all_of(table.rows,
                            [column = table.column_of(id).value()](const std::vector<Cell>& row) {
                              return row[column].text.empty();
                            })) {
      table.remove_column(id);
    }
  }
  return table;
}

Table shares_table(const StackSum& sum) {
  Table table{{{"layer", "Layer"},
               {"count", "Count", true},
               {"forward", "Forward", true},
               {"backward", sum.totals[1] ? "Backward" : "", true},
               {"share", "Share", true},
               {"best", "Runs on"}}};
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

void add_networks(const RunAnalysis& analysis, std::vector<Sentence>& out);

Chart totals_chart(const RunAnalysis& analysis) {
  Chart chart{.id = "network",
              .name = "Sum of layers",
              .title = "Sum of layers, each weighted by its count",
              .subtitle = "The run's details say what it leaves out",
              .finding = first_sentence(add_networks, analysis),
              .axis = "Time in ms (lower is better)"};
  for (const NetworkSum& network : analysis.networks) {
    for (std::size_t i = 0; i < sum_names.size() && network.totals[i]; ++i) {
      for (const StackSum* sum : shown_sums(network)) {
        const LayerSum total = sum->totals[i].value_or(LayerSum());
        const Timing& timing = total.timing;
        add_to_group(
            chart, fmt::format("{} {}, {}", sum->network, sum_names[i], stack_title(sum->stack)),
            {std::nullopt, add_once(chart.series, sum->dtype),
             timing.median_us > 0 ? std::optional(timing.median_us / 1e3) : std::nullopt,
             timing.low_us / 1e3, timing.high_us / 1e3,
             sum_text(total) + (i == 1 || timing.median_us == 0 ? "" : quantizing_words(*sum, i)),
             false, total.disturbed});
      }
    }
    if (const WholeModel* const model = whole_model_of(analysis.run.info, network);
        model != nullptr && !model->rounds.empty()) {
      const Timing timing = summarise(model->rounds);
      add_to_group(chart, fmt::format("{} end to end, {}", network.network, model->runtime),
                   {std::nullopt, add_once(chart.series, network.dtype), timing.median_us / 1e3,
                    timing.low_us / 1e3, timing.high_us / 1e3,
                    marked(format_time(timing.median_us), false, model->disturbed), false,
                    model->disturbed});
    }
  }
  chart.superlative = "takes longest";
  return chart;
}

void add_share_bars(const StackSum& sum, bool names_network,
                    std::map<std::string, BarGroup>& groups, Chart& chart) {
  const std::size_t series = add_once(chart.series, sum.dtype);
  for (const NetworkLayer& layer : sum.layers) {
    const std::string label =
        (names_network && !layer.name.starts_with(sum.network + ' ') ? sum.network + ": " : "") +
        with_count(layer.name, layer.count);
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
  const std::vector<StackSum>& sums = analysis.sums;
  const bool has_several = sums.front().network != sums.back().network;
  Chart chart{.id = "shares",
              .name = "Share by layer",
              .title = has_several ? "Each layer's share of its network"
                                   : "Where the time of " + sums[0].network + " goes" +
                                         on_stack(sums[0].stack),
              .names_its_subject = true,
              .subtitle = sums.size() == 1 ? "Sum of layers: " + describe_totals(sums[0]) : "",
              .superlative = "takes the largest share",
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
  if (const std::vector<StackSum>& sums = analysis.sums; !sums.empty()) {
    // The summary has the totals of one network.
    offers.push_back({"Sum of layers", totals_chart,
                      ChartOffer::strong_if(sums.front().network != sums.back().network ||
                                            !analysis.run.info.whole_models.empty())});
    offers.push_back({"Share by layer", shares_chart, ChartOffer::Claim::strong});
  }
}

void add_network_tables(const RunAnalysis& analysis, std::vector<Section>& out) {
  const std::vector<StackSum>& sums = analysis.sums;
  for (const StackSum& sum : sums) {
    out.push_back({Section::Scope::networks,
                   fmt::format("Layers of {}, each times its count\n",
                               printable(sum.title() + on_stack(sum.stack))),
                   shares_table(sum),
                   fmt::format("\nCovers: {}.\nLeft out: {}.\n", printable(describe_coverage(sum)),
                               printable(join(sum.left_out, "; ")))});
  }
  if (!sums.empty()) {
    out.push_back({Section::Scope::networks, "Sum of layers\n", stacks_table(analysis.networks),
                   sums.front().totals[2] || sums.front().phase
                       ? ""
                       : "\nAdd --training for the backward pass and a training step.\n"});
  }
}

void add_network_details(const RunAnalysis& analysis, std::vector<Detail>& details) {
  std::string last_scope;
  for (const NetworkSum& network : analysis.networks) {
    const StackSum& sum = network.headline();
    const auto describe = [&](const StackSum* own) {
      const std::string figures =
          own->phase ? describe_rate(token_rate(analysis.run, *own)) : describe_totals(*own);
      const std::string borrowed = borrowed_text(*own->totals[own->whole()]);
      return fmt::format("{}{}: {}", stack_title(own->stack),
                         borrowed.empty() ? "" : " (" + borrowed + ')', figures);
    };
    details.push_back(
        {"Sum of layers, " + sum.title(),
         join(names_of(shown_sums(network), describe), "\n") +
             (sum.phase ? '\n' + describe_memory(token_rate(analysis.run, sum)) : "")});
    const std::string scope = describe_coverage(sum) + join(sum.left_out);
    // A model has many sums, and most are alike in this.
    if (std::exchange(last_scope, scope) != scope || !sum.phase) {
      details.push_back({"It covers", describe_coverage(sum)});
      details.push_back({"It leaves out", join(sum.left_out, "; ")});
    }
  }
}

/// " at batch 8", unless that is 1, or a model's.
std::string batch_words(const Run& run, const StackSum& sum) {
  const std::int64_t batch = batch_of(run, sum);
  return batch > 1 && !sum.phase ? fmt::format(" at batch {}", batch) : "";
}

/// "11.2 tokens/s" for a decode, and otherwise its time.
std::string figure_of(const Run& run, const StackSum& sum) {
  return sum.phase && sum.phase->name == "decode"
             ? format_number(token_rate(run, sum).tokens_per_s.value_or(0)) + " tokens/s"
             : format_time(sum.totals[sum.whole()]->timing.median_us) +
                   quantizing_words(sum, sum.whole());
}

void add_networks(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  std::vector<std::string> heads;
  std::vector<bool> are_bounds;
  std::vector<std::vector<std::string>> figures;
  for (const StackSum& sum : analysis.sums) {
    const LayerSum& total = *sum.totals[sum.whole()];
    if (total.timing.median_us > 0 && !(sum.phase && total.complete)) {
      const std::size_t number = add_once(
          heads, fmt::format("{} of {}{}{}", sum.totals[2] ? "A training step" : "A forward pass",
                             sum.network, batch_words(analysis.run, sum), on_stack(sum.stack)));
      are_bounds.resize(heads.size(), sum.stack == "opscope");
      are_bounds[number] = are_bounds[number] && total.complete;
      figures.resize(heads.size());
      figures[number].push_back(
          sum_with_marks(format_time(total.timing.median_us) + " in " + sum.dtype +
                             quantizing_words(sum, sum.whole()),
                         total) +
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
        {fmt::format("{} takes {}{}.{}", heads[i], listed(figures[i], 4), i == 0 ? method : "",
                     are_bounds[i] ? " That is what the hardware could do." : "")});
  }
}

/// What the other stacks and the best of all make of the first networks.
void add_other_stacks(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  constexpr double least_difference = 0.03;
  std::size_t said = 0;
  for (const NetworkSum& network : analysis.networks) {
    const double headline_us =
        network.headline().totals[network.whole()].value_or(LayerSum()).timing.median_us;
    std::vector<std::string> figures;
    std::string best;
    for (const StackSum* sum : shown_sums(network)) {
      const LayerSum& total = *sum->totals[sum->whole()];
      if (sum != &network.headline() && is_deployable(sum->stack) && total.complete) {
        figures.push_back(sum_with_marks(figure_of(analysis.run, *sum), total) +
                          on_stack(sum->stack));
      }
    }
    if (const LayerSum& total = *network.totals[network.whole()];
        total.complete && total.timing.median_us < (1 - least_difference) * headline_us) {
      best = fmt::format(
          "With the best of all implementations, {} could reach {}, which is what the hardware "
          "could do.",
          network.title(), sum_with_marks(figure_of(analysis.run, network), total));
    }
    if (said < most_sentences && (!figures.empty() || !best.empty())) {
      ++said;
      const std::string others =
          figures.empty() ? ""
                          : fmt::format("For {}, it is {}. ", network.title(), listed(figures));
      out.push_back({std::string(trim(others + best))});
    }
  }
}

KeyFigure total_figure(const Run& run, const StackSum& sum, const std::string& label) {
  const LayerSum& total = *sum.totals[sum.whole()];
  const std::string time = format_time(total.timing.median_us);
  if (!total.complete) {
    return {"over " + time, sum_with_marks(label, total), true};
  }
  return {sum.phase && sum.phase->name == "decode" ? figure_of(run, sum) : time,
          sum_with_marks(label, total)};
}

/// Decodes come first.
void add_total_figures(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  const std::vector<StackSum>& sums = analysis.sums;
  const auto name_of_model = [](const StackSum& sum) {
    return sum.phase ? sum.phase->model : sum.network;
  };
  for (const bool of_decodes : {true, false}) {
    for (const StackSum& sum : sums) {
      const LayerSum& total = *sum.totals[sum.whole()];
      if (of_decodes != (sum.phase && sum.phase->name == "decode") || total.timing.median_us <= 0 ||
          analysis.is_study() || out.size() == most_figures) {
        continue;
      }
      const TokenRate* const rate = analysis.rate_of(sum);
      const std::string pass(sum.phase ? fmt::format("{} {}", sum.phase->name, sum.phase->length)
                                       : sum_names[sum.whole()]);
      const std::string label = fmt::format(
          "{}{}, {}{}{}",
          name_of_model(sums.front()) == name_of_model(sums.back()) ? "" : name_of_model(sum) + ' ',
          pass, rate ? rate->format() : sum.dtype, on_stack(sum.stack),
          quantizing_words(sum, sum.whole()));
      out.push_back(total_figure(analysis.run, sum, label));
    }
  }
}

void advise_on_missing_gradients(const RunAnalysis& analysis, std::vector<std::string>& out) {
  const Run& run = analysis.run;
  const auto lacks_a_layer = [](const StackSum& sum) {
    return sum.phase && sum.phase->trains() && sum.element_type != Dtype::f32 &&
           !sum.totals[sum.whole()]->complete;
  };
  if (run.info.device == "cpu" && run.info.state == RunState::finished &&
      std::ranges::any_of(analysis.sums, lacks_a_layer)) {
    out.emplace_back(
        "oneDNN may lack the linears' gradients in this dtype. For a whole step, choose the dtype "
        "f32 or the implementation torch.");
  }
}

void add_sentences(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  add_networks(analysis, out);
  add_other_stacks(analysis, out);
}

}  // namespace

Topic networks_topic() {
  return {.sentences = add_sentences,
          .advice = advise_on_missing_gradients,
          .sections = add_network_tables,
          .charts = offer_network_charts,
          .details = add_network_details,
          .figures = add_total_figures};
}

}  // namespace opscope
