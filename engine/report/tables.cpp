#include "engine/report/tables.h"

#include <fmt/format.h>

#include <map>

#include <utility>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"
#include "engine/report/device_notes.h"
#include "engine/report/error_report.h"
#include "engine/report/metric_labels.h"
#include "engine/report/model_report.h"
#include "engine/report/network_report.h"
#include "engine/report/ranking.h"
#include "engine/report/roofline_report.h"

namespace opscope {
namespace {

Cell words(std::string_view text) {
  return {std::string(text)};
}

Cell figure(double value) {
  return {format_number(value), value};
}

Cell count(std::int64_t value) {
  return {std::to_string(value), static_cast<double>(value)};
}

Cell status_cell(const Result& result) {
  const Verdict& verdict = result.verdict;
  return {.text = std::string(name_of(verdict.status)) + (result.disturbed ? ", disturbed" : ""),
          .help = verdict.reason,
          .alarms = is_failure(verdict.status)};
}

Cell time_cell(const std::optional<Result>& result) {
  if (!result || !result->timing) {
    return {};
  }
  return {format_time(result->timing->median_us), result->timing->median_us};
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

/// A warning's first words, before any colon, name its kind.
std::string short_notes(const Result& result, const std::vector<std::string>& warnings) {
  std::vector<std::string> notes;
  if (result.provisional) {
    notes.push_back(fmt::format("round {} of {}", result.rounds.size(), rounds_per_case));
  }
  if (const std::optional<ErrorMap>& errors = result.verdict.errors) {
    notes.push_back("within " + errors->region);
  }
  for (const std::string& warning : warnings) {
    notes.push_back(warning.substr(0, warning.find(':')));
  }
  return join(notes);
}

}  // namespace

Table devices_table(std::span<const DeviceInfo> devices) {
  Table table{{{"Device"}, {"Name"}, {"Dtypes"}, {"Details"}}};
  for (const DeviceInfo& device : devices) {
    const auto fact = [](const auto& entry) { return entry.first + ' ' + entry.second; };
    const std::string facts = join(names_of(device.record, fact));
    table.rows.push_back({words(device.id), words(device.name),
                          words(join(names_of(device.dtypes, [](Dtype d) { return name_of(d); }))),
                          words(device.usable() ? facts
                                                : "unavailable: " + device.unavailable +
                                                      (facts.empty() ? "" : "; found " + facts))});
  }
  return table;
}

std::string devices_report(std::span<const DeviceInfo> devices) {
  const std::string note = lacks_note(devices);
  return to_text(devices_table(devices)) + (note.empty() ? "" : "\nFor the GPU:\n" + note + '\n');
}

Table presets_table(std::span<const Preset> presets) {
  Table table{{{"Preset"}, {"Layers", true}, {"Ops"}, {"Description"}}};
  for (const Preset& preset : presets) {
    table.rows.push_back({words(preset.name), count(std::ssize(preset.layers)),
                          words(join(preset.default_ops())), words(preset.description)});
  }
  return table;
}

Table layers_table(const Preset& preset) {
  Table table{{{"Layer"}, {"Op"}, {"Count", true}, {"Output"}, {"GFLOP", true}, {"Sizes"}}};
  for (const Layer& layer : preset.layers) {
    const Operator& op = preset.usual_op(layer);
    std::vector<Cell>& row = table.rows.emplace_back(
        std::vector{words(layer.name), words(op.name()), count(layer.count)});
    try {
      Problem problem{&op,
                      {},
                      layer.fields.contains("dtype") ? parse_dtype(layer.fields.at("dtype"))
                                                     : op.dtypes().front()};
      problem.dtype = contains(preset.defaults.dtypes, "s16") ? Dtype::s16 : problem.dtype;
      problem.shape = op.make_shape(shape_fields(layer.fields), problem.dtype);
      row[0] = words(layer.name.empty() ? op.describe(problem.shape) : layer.name);
      row.insert(row.end(), {words(fmt::to_string(fmt::join(problem.output().dims, "×"))),
                             figure(problem.flops() / 1e9), words(problem.shape.key())});
    } catch (const InputError& error) {
      row.insert(row.end(), {{}, {}, words(error.what())});
    }
  }
  return table;
}

Table cases_table(std::span<const Case> cases) {
  Table table{{{"Layer"}, {"Count", true}, {"GFLOP", true}, {"Tensors", true}, {"Key"}}};
  for (const Case& one : cases) {
    table.rows.push_back({words(one.name), count(one.count), figure(one.problem.flops() / 1e9),
                          words(format_bytes(one.problem.bytes())), words(one.key())});
  }
  return table;
}

Table runs_table(std::span<const RunInfo> runs) {
  Table table{{{"Run", true},
               {"Started"},
               {"Label"},
               {"Presets"},
               {"Device"},
               {"Results", true, "How many of its cases have a result"},
               {"Failed", true, "Results that are wrong, or ended in an error"},
               {"State"},
               {"Notes"}}};
  for (const RunInfo& run : runs) {
    table.rows.push_back({count(run.id),
                          words(local_time(run.started_at)),
                          words(run.label),
                          words(run.presets.empty() ? "own shapes" : join(run.presets)),
                          words(device_label(run)),
                          {fmt::format("{} of {}", run.results, run.cases), run.results},
                          {std::to_string(run.failures), run.failures, "", run.failures > 0},
                          words(state_label(run) + (run.is_baseline ? ", baseline" : "")),
                          words(run.notes.substr(0, run.notes.find('\n')))});
  }
  return table;
}

std::string verifications_report(std::span<const Verification> rows) {
  Table table{{{"Case"}, {"Implementation"}, {"Status"}, {"Reason"}}};
  for (const Verification& row : rows) {
    table.rows.push_back({words(row.name), words(row.impl), words(name_of(row.verdict.status)),
                          words(row.verdict.reason)});
  }
  // A plug-in's last failure is the one that has been shrunk.
  std::map<std::string, std::string> pictures;
  for (const Verification& row : rows) {
    if (row.verdict.errors) {
      pictures[row.impl] = fmt::format("\nWhere {} is wrong on {}\n{}", row.impl,
                                       printable(row.name), errors_text(*row.verdict.errors));
    }
  }
  return to_text(table) + join(names_of(pictures, [](const auto& one) { return one.second; }), "");
}

Table results_table(const Run& run) {
  Table table{{{"#", true},
               {"Layer"},
               {"Variant", false, "The op, dtype, layout and implementation, where they differ"},
               {"Status", false, "Whether the output passed its check"},
               {"Time", true, "The median time of one launch"},
               {"Noise", true, "Half the spread of the round medians, relative to the time"},
               {"GFLOP/s", true, "A multiply-add counts as two operations"},
               {"GB/s", true, "Each tensor counted once"},
               {"Of limit", true, "The least time that the measured ceilings allow, over its time"},
               {"Bound", false, "Compute, or the level of memory that holds its tensors"},
               {"Algorithm", false, "The library's own name for it"},
               {"Notes"}}};
  const std::vector<std::string> metrics = metric_names(run);
  const std::size_t first_metric = table.columns.size() - 2;
  for (const std::string& name : metrics) {
    table.columns.insert(table.columns.end() - 2, {metric_title(name), true});
  }
  const VariantLabels variants = variant_labels(run.cases);
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const Case& one = run.cases[i];
    std::vector<Cell> row{count(static_cast<std::int64_t>(i) + 1), words(one.name),
                          words(variants.full(i))};
    if (const std::optional<Result>& result = run.results[i]) {
      row.insert(row.end(), {status_cell(*result), time_cell(result)});
      if (const std::optional<Timing>& timing = result->timing) {
        const Cell spread{fmt::format("±{:.1f}%", 100 * noise(*timing)), noise(*timing)};
        row.insert(row.end(), {timing->samples > 1 && !result->disturbed ? spread : words("?"),
                               figure(gflops(one.problem, timing->median_us)),
                               figure(gbytes_per_second(one.problem, timing->median_us))});
      }
      if (const std::optional<RoofPosition> roof = roof_position(run.info, one.problem, *result)) {
        row.insert(row.end(), {{format_share(*roof), roof->share}, words(roof->bound)});
      }
      row.resize(first_metric);
      for (const std::string& name : metrics) {
        row.push_back(metric_cell(*result, name));
      }
      row.insert(row.end(),
                 {words(result->algorithm), words(short_notes(*result, warnings_of(run, i)))});
    } else {
      row.push_back(words(run.info.state == RunState::running ? "" : "not measured"));
    }
    row.resize(table.columns.size());
    table.rows.push_back(std::move(row));
  }
  if (std::ranges::all_of(variants.each, &std::string::empty)) {
    table.remove_column("Variant");  // The heading and the chart have it once.
  }
  return table;
}

Table speedup_table(const Run& run, const Speedup& speedup) {
  Table table{{{"Layer"},
               {"Variant"},
               {speedup.baseline_name, true},
               {"Time", true},
               {speedup.as_cost ? "Ratio" : "Speed-up", true},
               {"Interval", true},
               {"Notes"}}};
  for (const SpeedupRow& row : speedup.rows) {
    Cell time = time_cell(run.results[row.contender]);
    time.text += row.extra && row.ratio ? " + " + time_cell(run.results[*row.extra]).text : "";
    std::vector<Cell> cells{words(run.cases[row.contender].name),
                            words(speedup.variants[row.variant].name),
                            time_cell(run.results[row.baseline]),
                            time,
                            {},
                            {},
                            words(missing_reason(run, speedup, row))};
    if (row.ratio) {
      const Ratio ratio = speedup.shown(*row.ratio);
      cells[4] = {format_ratio(ratio.value), ratio.value};
      cells[5] =
          words(ratio.low < 0.1 ? format_number(ratio.low) + " – " + format_number(ratio.high)
                                : fmt::format("{:.2f} – {:.2f}", ratio.low, ratio.high));
      cells[6] = words(ratio.inexact ? "inexact" : "");
    }
    table.rows.push_back(std::move(cells));
  }
  return table;
}

Table passes_table(const Passes& passes) {
  Table table{{{"Layer"}, {"Series"}}};
  for (const std::string_view name : pass_names) {
    table.columns.push_back({std::string(name), true});
  }
  for (std::size_t i = 0; i < passes.rows.size(); ++i) {
    for (const PassSeries& series : passes.series) {
      std::vector<Cell>& row =
          table.rows.emplace_back(std::vector{words(passes.rows[i]), words(series.name)});
      for (const PassTime& time : series.rows[i]) {
        row.push_back(words(
            time.timing ? marked(format_time(time.timing->median_us), time.inexact, time.disturbed)
                        : ""));
      }
    }
  }
  return table;
}

std::string reasons_and_warnings(const Run& run) {
  std::vector<std::string> texts;
  std::map<std::size_t, std::vector<std::size_t>> rows;
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const std::optional<Result>& result = run.results[i];
    std::vector<std::string> own = warnings_of(run, i);
    // The table has said all that there is to say of noise.
    std::erase_if(own, [](const std::string& warning) { return warning.starts_with("noisy"); });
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

std::string run_report(const Run& run) {
  std::string report = printable(run_title(run.info) + ", " + run_summary(run)) +
                       (run.info.notes.empty() ? "" : "\nNotes: " + printable(run.info.notes)) +
                       "\n\n" + to_text(results_table(run));
  if (const std::string ceilings = describe_ceilings(run.info.ceilings); !ceilings.empty()) {
    report += "\nCeilings: " + printable(ceilings) + '\n';
  }
  if (const std::string notes = reasons_and_warnings(run); !notes.empty()) {
    report += '\n' + notes + wrong_outputs_text(run);
  }
  if (const std::optional<Passes> passes = find_passes(run)) {
    report += "\nPasses\n\n" + to_text(passes_table(*passes));
  }
  const std::string rankings = ranking_report(run);  // It says all that the speed-ups would.
  for (bool first = true;
       const Speedup& speedup : rankings.empty() ? find_speedups(run) : std::vector<Speedup>()) {
    report += '\n' + speedup.title + '\n';
    for (const SpeedupVariant& variant : speedup.variants) {
      report += fmt::format("  {}: {}\n", variant.name, speedup.describe(variant));
    }
    // Beside a more telling comparison, that of layouts gets only its geomeans.
    if (std::exchange(first, false) || speedup.id != "layout") {
      report += '\n' + to_text(speedup_table(run, speedup));
    }
  }
  return report + rankings + network_report(run) + model_report(run);
}

}  // namespace opscope
