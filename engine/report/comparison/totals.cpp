#include "engine/report/comparison/totals.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/document/prose.h"
#include "engine/report/networks/sum_words.h"

namespace opscope {
namespace {

std::string total_verdict(const TotalChange& total) {
  if (!total.judgement) {
    return "not compared, since " + total.obstacle;
  }
  const std::string marks = marks_of(total);
  return (total.change() == Change::unclear ? "unclear: " : "") + total.judgement->finding() +
         (marks.empty() ? "" : " (" + marks + ')');
}

}  // namespace

std::string format_change(double us) {
  return (us < 0 ? "−" : "+") + format_time(std::abs(us));
}

std::string times_text(const TotalChange& total) {
  const auto both = [](const Sides<double>& us) {
    return format_time(us[0]) + " → " + format_time(us[1]);
  };
  if (!total.judgement) {
    return total.complete ? both(total.times_us) : "";
  }
  if (!total.other_times_us) {
    return both(total.times_us) + (contains(total.dtypes, "s8") ? " without quantizing" : "");
  }
  return fmt::format("{} {} quantizing, and {} {}", both(total.times_us),
                     total.counts_quantizing ? "with" : "without", both(*total.other_times_us),
                     total.counts_quantizing ? "without" : "with it");
}

std::string marks_of(const TotalChange& total) {
  std::vector<std::string> marks =
      split(marked(total.complete ? "" : "incomplete", total.inexact), ' ');
  if (const std::string borrowed = share_text(total.borrowed_share); !borrowed.empty()) {
    marks.push_back(borrowed + " borrowed");
  }
  return join(marks);
}

std::string describe_total(const TotalChange& total) {
  return fmt::format("{}: {}, {}{}", total.title(), times_text(total),
                     total.judgement ? total.judgement->ratio_text() + ": " : "",
                     total_verdict(total));
}

Table totals_table(const RunComparisons& compared) {
  Table table{{{"run", "Run", true},
               {"total", "Total"},
               {"times", "Times"},
               {"speed_up", "Speed-up", true},
               {"range", "Range", true},
               {"verdict", "Verdict"}}};
  for (std::size_t i = 0; i < compared.comparisons.size(); ++i) {
    for (const TotalChange& total : compared.comparisons[i].totals) {
      const std::optional<Judgement>& judged = total.judgement;
      table.rows.push_back(
          {{std::to_string(compared.runs[i + 1].info.id)},
           {total.title() + (total.is_step ? ", training step" : "")},
           {times_text(total)},
           {judged ? format_speedup(1 / judged->ratio) : ""},
           {judged ? judged->range_text() : ""},
           {.text = total_verdict(total), .alarms = total.change() == Change::slower}});
    }
  }
  if (compared.comparisons.size() == 1) {
    table.remove_column("run");
  }
  return table;
}

Chart waterfall_chart(const TotalChange& total,
                      const std::function<std::optional<std::size_t>(std::size_t)>& row_of) {
  constexpr std::size_t most_layers = 12;
  double largest = 0;
  double level = 0;
  for (const LayerChange& layer : total.layers) {
    largest = std::max(largest, std::abs(level += layer.change_us));
  }
  const TimeUnit unit = time_unit_for(largest);
  Chart chart{.kind = Chart::Kind::waterfall,
              .id = "waterfall",
              .name = "Waterfall",
              .title = total.title(),
              .names_its_subject = true,
              .subtitle = times_text(total),
              .finding = describe_total(total),
              .axis = fmt::format("Change of the total in {} (left is faster)", unit.name)};
  const auto add = [&](const std::string& label, double us, Change change,
                       std::optional<std::size_t> position) {
    chart.groups.push_back({label,
                            {{.position = position,
                              .series = add_once(chart.series, std::string(name_of(change))),
                              .value = us / unit.us,
                              .text = format_change(us)}}});
  };
  const std::size_t named =
      total.layers.size() > most_layers + 1 ? most_layers : total.layers.size();
  for (const LayerChange& layer : std::span(total.layers).first(named)) {
    add(layer.label, layer.change_us, layer.change, layer.b ? row_of(*layer.b) : std::nullopt);
    level -= layer.change_us;
  }
  if (named < total.layers.size()) {
    add(fmt::format("the other {}", total.layers.size() - named), level, Change::unclear,
        std::nullopt);
  }
  add("Total", total.times_us[1] - total.times_us[0], total.change(), std::nullopt);
  return chart;
}

records::Json total_record(const TotalChange& total) {
  const Judgement judged = total.judgement.value_or(Judgement{NAN, NAN, NAN});  // Written as null.
  const Sides<double> other = total.other_times_us.value_or(Sides<double>{NAN, NAN});
  return {{"network", total.network},
          {"dtype", total.dtype()},
          {"stack", total.stack()},
          {"a_us", total.times_us[0]},
          {"b_us", total.times_us[1]},
          {"ratio", judged.ratio},
          {"ratio_low", judged.low},
          {"ratio_high", judged.high},
          {"verdict", name_of(total.change())},
          {"finding", total.judgement ? judged.finding() : total.obstacle},
          {"sum", total.is_step ? "step" : "forward"},
          {"complete", total.complete},
          {"inexact", total.inexact},
          {"borrowed_share", total.borrowed_share},
          {"quantizing_us_a", std::abs(other[0] - total.times_us[0])},
          {"quantizing_us_b", std::abs(other[1] - total.times_us[1])}};
}

}  // namespace opscope
