#include "engine/report/comparison/set_ups.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/report/networks/sum_words.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

ModelsBySetUp::Measure measure_of(const NetworkSum& network) {
  using enum ModelsBySetUp::Measure;
  if (network.phase && network.phase->has_rate()) {
    return tokens_per_s;
  }
  return network.phase && network.phase->name == "prefill" ? first_token : forward;
}

}  // namespace

ModelsBySetUp::ModelsBySetUp(std::span<const Run> runs) : runs_(runs) {
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const NetworkSum& network : sum_networks(runs[run])) {
      if (network.totals[0]->timing.median_us > 0) {
        entries_.push_back({run, network.headline(), measure_of(network)});
        Entry& entry = entries_.back();
        const bool trains = network.phase && network.phase->trains();
        entry.total = trains ? token_rate(runs[run], entry.sum).time : *entry.sum.totals[0];
      }
    }
  }
  // Sums of other layers, as at another batch, are another model.
  std::map<std::string, std::vector<std::set<std::string>>> kinds;
  for (Entry& entry : entries_) {
    const std::int64_t batch = batch_of(runs[entry.run], entry.sum);
    entry.model = entry.sum.title() +
                  (batch > 1 && !entry.sum.phase ? fmt::format(" at batch {}", batch) : "");
    if (entry.total.complete) {
      const std::size_t kind = add_once(kinds[entry.model], timed_layers(entry.sum));
      entry.model += kind == 0 ? "" : fmt::format(", other layers ({})", kind);
    }
  }
  if (entries_.empty() || entries_.front().run == entries_.back().run) {
    entries_.clear();
  }
}

std::vector<ModelsBySetUp::Measure> ModelsBySetUp::measures() const {
  std::vector<Measure> all;
  for (const Entry& entry : entries_) {
    add_once(all, entry.measure);
  }
  std::ranges::sort(all);
  return all;
}

std::string ModelsBySetUp::name_of(Measure measure) {
  constexpr std::array names{"Tokens per second", "Time to first token", "Forward time"};
  return names.at(static_cast<std::size_t>(measure));
}

double ModelsBySetUp::Entry::figure_for(double us) const {
  return measure == Measure::tokens_per_s ? 1e6 * tokens_of(*sum.phase) / us : us / 1e3;
}

std::string ModelsBySetUp::Entry::text() const {
  if (!total.complete) {
    return "incomplete";
  }
  const std::string figure = measure == Measure::tokens_per_s
                                 ? format_number(figure_for(total.timing.median_us)) + " tokens/s"
                                 : format_time(total.timing.median_us) + quantizing_words(sum, 0);
  return sum_with_marks(figure + on_stack(sum.stack), total);
}

std::string ModelsBySetUp::set_up_of(std::size_t run) const {
  const RunInfo& info = runs_[run].info;
  const int threads = info.settings.device.threads;
  return fmt::format("{}: {}{}", run_title(info), info.device_name,
                     threads > 0 ? ", " + counted(threads, "thread") : "");
}

// A set-up's name is long, so each gets a row, and each model a column.
Table ModelsBySetUp::table() const {
  Table table{{{"set_up", "Set-up"}}};
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    table.rows.push_back({{set_up_of(run)}});
  }
  std::vector<std::string> models;
  for (const Entry& entry : entries_) {
    const std::size_t column = 1 + add_once(models, entry.model);
    table.columns.resize(1 + models.size(), {models.back(), models.back()});
    for (std::vector<Cell>& row : table.rows) {
      row.resize(table.columns.size());
    }
    table.rows[entry.run][column] = {entry.text()};
  }
  return table;
}

std::string ModelsBySetUp::lines() const {
  const Table all = table();
  std::string text;
  for (std::size_t column = 1; column < all.columns.size(); ++column) {
    text += printable(all.columns[column].title) + '\n';
    for (const std::vector<Cell>& row : all.rows) {
      text += row[column].text.empty()
                  ? ""
                  : fmt::format("  {}: {}\n", printable(row[0].text), printable(row[column].text));
    }
  }
  return text;
}

Chart ModelsBySetUp::chart(Measure measure) const {
  const bool is_rate = measure == Measure::tokens_per_s;
  Chart chart{
      .id = "set-ups",
      .name = name_of(measure),
      .title = name_of(measure) + " by set-up, as a sum of layers",
      .names_its_subject = true,
      .axis = is_rate ? "Tokens per second (higher is better)" : "Time in ms (lower is better)"};
  for (const Entry& entry : entries_) {
    const LayerSum& total = entry.total;
    if (entry.measure != measure) {
      continue;
    }
    Bar bar{.series = add_once(chart.series, set_up_of(entry.run)),
            .text = entry.text(),
            .disturbed = total.disturbed,
            .inexact = total.inexact};
    if (total.complete) {
      bar.value = entry.figure_for(total.timing.median_us);
      bar.low = entry.figure_for(is_rate ? total.timing.high_us : total.timing.low_us);
      bar.high = entry.figure_for(is_rate ? total.timing.low_us : total.timing.high_us);
    }
    add_to_group(chart, entry.model, std::move(bar));
  }
  const BarGroup& first = chart.groups.at(0);
  const Bar best = std::ranges::max(first.bars, {}, [&](const Bar& bar) {
    return bar.value ? std::pow(*bar.value, is_rate ? 1 : -1) : 0;
  });
  if (best.value) {
    chart.finding = fmt::format("For {}, {} is ahead with {}.", first.label,
                                chart.series[best.series], best.text);
  }
  return chart;
}

records::Json ModelsBySetUp::record() const {
  return records::array_of(entries_, [&](const Entry& entry) {
    const LayerSum& total = entry.total;
    const bool has_rate = entry.measure == Measure::tokens_per_s && total.complete;
    return records::Json{
        {"network", entry.sum.network},
        {"dtype", entry.sum.dtype},
        {"batch", batch_of(runs_[entry.run], entry.sum)},
        {"run", runs_[entry.run].info.id},
        {"device_name", runs_[entry.run].info.device_name},
        {"stack", entry.sum.stack},
        {"forward_us", entry.sum.totals[0]->timing.median_us},
        {"tokens_per_s", has_rate ? entry.figure_for(total.timing.median_us) : NAN},
        {"quantizing_us", entry.sum.quantizing ? entry.sum.quantizing->timing.median_us : NAN},
        {"complete", total.complete},
        {"disturbed", total.disturbed}};
  });
}

}  // namespace opscope
