#include "engine/report/listings/listings.h"

#include <fmt/format.h>

#include <map>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/render/terminal.h"
#include "engine/report/cells.h"
#include "engine/report/listings/device_notes.h"
#include "engine/report/results/error_report.h"
#include "engine/wording/labels.h"

namespace opscope {

using namespace cells;

std::string devices_report(std::span<const DeviceInfo> devices) {
  Table table{{{"device", "Device"},
               {"name", "Name"},
               {"dtypes", "Dtypes"},
               {"implementations", "Implementations"},
               {"details", "Details"}}};
  for (const DeviceInfo& device : devices) {
    const auto fact = [](const auto& entry) { return entry.first + ' ' + entry.second; };
    const std::string facts = join(names_of(device.record, fact));
    table.rows.push_back({words(device.id), words(device.name),
                          words(join(names_of(device.dtypes, [](Dtype d) { return name_of(d); }))),
                          words(join(names_of(device.implementations, &ImplementationInfo::name))),
                          words(device.usable() ? facts
                                                : "unavailable: " + device.unavailable +
                                                      (facts.empty() ? "" : "; found " + facts))});
  }
  const std::string note = lacks_note(devices);
  return to_text(table) + (note.empty() ? "" : "\nFor the GPU:\n" + note + '\n');
}

Table presets_table(std::span<const Preset> presets) {
  Table table{{{"preset", "Preset"},
               {"group", "Group"},
               {"layers", "Layers", true},
               {"ops", "Ops"},
               {"description", "Description"}}};
  for (const Preset& preset : presets) {
    table.rows.push_back({words(preset.name), words(preset.group), count(std::ssize(preset.layers)),
                          words(join(preset.default_ops())), words(preset.description)});
  }
  return table;
}

Table layers_table(const Preset& preset) {
  Table table{{{"layer", "Layer"},
               {"op", "Op"},
               {"count", "Count", true},
               {"output", "Output"},
               {"gflop", "GFLOP", true},
               {"sizes", "Sizes"}}};
  for (const Layer& layer : preset.layers) {
    const Operator& op = preset.usual_op(layer);
    std::vector<Cell>& row =
        table.rows.emplace_back(std::vector{words(layer.name), words(op.name), count(layer.count)});
    try {
      const Dtype usual = layer.fields.contains("dtype") ? parse_dtype(layer.fields.at("dtype"))
                                                         : op.dtypes.front();
      const Problem problem =
          make_problem(op, shape_fields(layer.fields),
                       contains(preset.defaults.dtypes, "s16") ? Dtype::s16 : usual);
      row[0] = words(layer.name.empty() ? problem.label() : layer.name);
      row.insert(row.end(), {words(output_sizes(problem)), figure(problem.flops() / 1e9),
                             words(problem.full_shape().key())});
    } catch (const InputError& error) {
      row.insert(row.end(), {{}, {}, words(error.what())});
    }
  }
  return table;
}

Table cases_table(std::span<const Case> cases) {
  Table table{{{"layer", "Layer"},
               {"count", "Count", true},
               {"gflop", "GFLOP", true},
               {"tensors", "Tensors", true},
               {"key", "Key"}}};
  for (const Case& one : cases) {
    table.rows.push_back({words(one.name), count(one.count), figure(one.problem.flops() / 1e9),
                          words(format_bytes(one.problem.bytes())), words(one.key())});
  }
  return table;
}

Table runs_table(std::span<const RunInfo> runs) {
  Table table{{{"run", "Run", true},
               {"started", "Started"},
               {"label", "Label"},
               {"what", "What"},
               {"device", "Device"},
               {"results", "Results", true, "How many of its cases have a result"},
               {"failed", "Failed", true, "Results that are wrong, or ended in an error"},
               {"state", "State"},
               {"notes", "Notes"}}};
  for (const RunInfo& run : runs) {
    table.rows.push_back({count(run.id),
                          words(local_time(run.started_at)),
                          words(run.label),
                          words(what_was_run(run)),
                          words(device_label(run)),
                          {fmt::format("{} of {}", run.results, run.cases), run.results},
                          {std::to_string(run.failures), run.failures, "", run.failures > 0},
                          words(state_label(run) + (run.is_baseline ? ", baseline" : "")),
                          words(run.notes.substr(0, run.notes.find('\n')))});
  }
  return table;
}

std::string verifications_report(std::span<const Verification> rows) {
  Table table{{{"case", "Case"},
               {"implementation", "Implementation"},
               {"status", "Status"},
               {"reason", "Reason"}}};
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

}  // namespace opscope
