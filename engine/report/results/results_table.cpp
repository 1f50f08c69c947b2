#include "engine/report/results/results_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "engine/base/names.h"
#include "engine/report/cells.h"
#include "engine/report/roofline/roof_words.h"
#include "engine/report/speedups/speedup_words.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

using namespace cells;

Cell status_cell(const Result& result) {
  const Verdict& verdict = result.verdict;
  return {.text = std::string(name_of(verdict.status)) + (result.disturbed ? ", disturbed" : ""),
          .help = verdict.reason,
          .alarms = is_failure(verdict.status)};
}

std::vector<std::string> metric_names(const Run& run) {
  std::vector<std::string> names;
  for (const std::optional<Result>& result : run.results) {
    for (const auto& [name, value] : result ? result->metrics : Metrics()) {
      add_once(names, name);
    }
  }
  return names;
}

Cell metric_cell(const Result& result, const std::string& name) {
  const auto found = result.metrics.find(name);
  return found == result.metrics.end() ? Cell{}
                                       : Cell{format_metric(name, found->second), found->second};
}

std::string short_notes(const Result& result, const std::vector<Warning>& warnings) {
  std::vector<std::string> notes;
  if (result.provisional) {
    notes.push_back(fmt::format("round {} of {}", result.rounds.size(),
                                std::max<std::size_t>(rounds_per_case, result.rounds.size())));
  }
  if (const std::optional<ErrorMap>& errors = result.verdict.errors) {
    notes.push_back("within " + errors->region);
  }
  for (const Warning& warning : warnings) {
    notes.push_back(warning.title);
  }
  return join(notes);
}

std::vector<Column> result_columns(const RunAnalysis& analysis,
                                   const std::vector<std::string>& metrics) {
  const auto whole = [](double value) { return fmt::format("{:.0f}", value); };
  const auto share_of_limit = [](double share) { return format_share({share}); };
  const std::string baseline =
      analysis.speedups.empty() ? "" : baseline_words(analysis.speedups.front());
  std::vector<Column> columns{
      {"number", "#", true},
      {"layer", "Layer"},
      {"variant", "Variant", false, "The op, dtype, layout and implementation, where they differ",
       Combine::split},
      {"status", "Status", false, "Whether the output passed its check", Combine::tally},
      {"time", "Time", true,
       "The median time of one launch. For a group, the sum of its layers with their counts",
       Combine::counted_sum, format_time},
      {"noise", "Noise", true, "Half the spread of the round medians, relative to the time"},
      {"speed_up", "Speed-up", true, "Against " + baseline, Combine::geomean, format_speedup},
      {"count", "Count", true, "How often the layer occurs in its network", Combine::sum, whole},
      {"share", "Share", true, "Its part of the time of its network or preset, with its count",
       Combine::sum, format_percent, true},
      {"gflop_s", "GFLOP/s", true, "A multiply-add counts as two operations", Combine::geomean,
       format_number},
      {"gb_s", "GB/s", true, "Each tensor counted once", Combine::geomean, format_number},
      {"of_limit", "Of limit", true,
       "The least time that the measured ceilings allow, over its time", Combine::geomean,
       share_of_limit},
      {"headroom", "Headroom", true, "What it would give back at that limit, with its count",
       Combine::sum, format_time},
      {"bound", "Bound", false, "Compute, or the level of memory that holds its tensors"}};
  for (const std::string& name : metrics) {
    columns.push_back({name, metric_title(name), true, "", Combine::geomean,
                       [name](double value) { return format_metric(name, value); }});
  }
  columns.insert(columns.end(),
                 {{"algorithm", "Algorithm", false,
                   "The library's own name for it, or a tuned kernel's best combination"},
                  {"notes", "Notes"}});
  return columns;
}

Cell noise_cell(const Result* timed) {
  if (timed == nullptr) {
    return {};
  }
  const double own = noise(*timed->timing);
  return timed->timing->samples > 1 && !timed->disturbed ? Cell{"±" + format_percent(own), own}
                                                         : words("?");
}

/// From the rates on.
void add_result_cells(const Run& run, std::size_t position, const std::vector<std::string>& metrics,
                      std::vector<Cell>& row) {
  const Problem& problem = run.cases[position].problem;
  const Result& result = *run.results[position];
  const Timing* const timing = problem.has_cost() && result.timing ? &*result.timing : nullptr;
  const std::optional<RoofPosition> roof = roof_position(run.info, problem, result);
  const std::optional<double> headroom = headroom_us(run, position);
  row.insert(row.end(), {timing ? figure(gflops(problem, timing->median_us)) : Cell{},
                         timing ? figure(gbytes_per_second(problem, timing->median_us)) : Cell{},
                         roof ? Cell{format_share(*roof), roof->share} : Cell{},
                         headroom ? Cell{format_time(*headroom), headroom} : Cell{},
                         roof ? words(roof->bound) : Cell{}});
  for (const std::string& name : metrics) {
    row.push_back(metric_cell(result, name));
  }
  row.insert(row.end(),
             {words(result.algorithm), words(short_notes(result, warnings_of(run, position)))});
}

void fill_speedup_column(const Speedup& speedup, Table& table) {
  const std::size_t column = table.column_of("speed_up").value();
  for (const SpeedupRow& row : speedup.rows) {
    if (row.ratio) {
      table.rows[row.contender][column] = {format_speedup(row.ratio->value), row.ratio->value};
    } else if (row.rough) {
      table.rows[row.contender][column] = {
          .text = '~' + format_speedup(*row.rough), .number = row.rough, .disturbed = true};
    }
  }
}

/// The best combination is what a tuned run was for, so it comes before the counts and the rates.
void bring_algorithm_forward(Table& table) {
  const auto from = static_cast<std::ptrdiff_t>(table.column_of("algorithm").value());
  const auto to = static_cast<std::ptrdiff_t>(table.column_of("speed_up").value());
  const auto shift = [&](auto& list) {
    std::rotate(list.begin() + to, list.begin() + from, list.begin() + from + 1);
  };
  shift(table.columns);
  std::ranges::for_each(table.rows, shift);
}

}  // namespace

Table results_table(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  const std::vector<std::string> metrics = metric_names(run);
  Table table{result_columns(analysis, metrics), {}, "layer", "share"};
  const std::vector<std::string> variants = short_variants(run.cases);
  const Cell waiting = words(run.info.state == RunState::running ? "" : "not measured");
  table.rows.resize(run.cases.size());
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const std::optional<double>& share = analysis.shares[i];
    std::vector<Cell>& row = table.rows[i];
    row.reserve(table.columns.size());
    row.insert(row.end(), {count(static_cast<std::int64_t>(i) + 1),
                           words(run.cases[i].name),
                           words(variants[i]),
                           run.results[i] ? status_cell(*run.results[i]) : waiting,
                           time_of(run.timed(i)),
                           noise_cell(run.timed(i)),
                           {},
                           count(run.cases[i].count),
                           share ? Cell{format_percent(*share), share} : Cell{}});
    if (run.results[i]) {
      add_result_cells(run, i, metrics, row);
    }
    row.resize(table.columns.size());
    for (Cell& cell : row) {
      cell.disturbed = run.results[i] && run.results[i]->disturbed;
    }
  }
  if (!run.info.settings.device.plug_ins.tuning.empty()) {
    bring_algorithm_forward(table);
  }
  if (analysis.speedups.empty()) {
    table.remove_column("speed_up");
  } else {
    fill_speedup_column(analysis.speedups.front(), table);
  }
  if (std::ranges::all_of(variants, &std::string::empty)) {
    table.remove_column("variant");  // The heading and the chart have it once.
  }
  if (std::ranges::none_of(analysis.shares, &std::optional<double>::has_value)) {
    table.remove_column("share");
    table.ranked_by = "time";
  }
  return table;
}

std::string reasons_and_warnings(const Run& run) {
  std::vector<std::string> texts;
  std::map<std::size_t, std::vector<std::size_t>> rows;
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const std::optional<Result>& result = run.results[i];
    std::vector<Warning> warnings = warnings_of(run, i);
    // The table has said all that there is to say of noise.
    std::erase_if(warnings, [](const Warning& one) { return one.kind == Warning::Kind::noise; });
    std::vector<std::string> own = names_of(warnings, &Warning::text);
    if (result && result->verdict.status != Status::ok) {
      own.push_back(fmt::format("{}: {}", name_of(result->verdict.status), result->verdict.reason));
    }
    for (const std::string& text : own) {
      rows[add_once(texts, text)].push_back(i + 1);
    }
  }
  std::string report;
  for (const auto& [index, numbers] : rows) {
    report += fmt::format("#{}  {}\n", fmt::join(numbers, ", "), printable(texts[index]));
  }
  return report;
}

}  // namespace opscope
