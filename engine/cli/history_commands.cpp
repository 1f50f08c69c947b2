#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "engine/app/trends.h"
#include "engine/base/names.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"
#include "engine/history/history.h"
#include "engine/history/run_filter.h"
#include "engine/ops/table.h"
#include "engine/report/listings/listings.h"
#include "engine/report/run_report.h"
#include "engine/report/trend/trend_report.h"
#include "engine/supervisor/machines.h"

namespace opscope {
namespace {

struct HistoryCommands {
  const Arguments& arguments;
  RunFilter filter;
  std::string run;
  std::string text;
  std::vector<std::string> names;  ///< Of runs or files.
  std::string dtype;
  std::string stack;
  bool confirmed = false;
  bool deploys = false;

  History reader() const { return {arguments.history_path(), History::Access::read}; }
  History writer() const { return {arguments.history_path(), History::Access::write}; }

  Run load(const std::string& name) const {
    History history = reader();
    Run stored = history.load(history.find(name));
    if (const std::string& baseline = arguments.settings.baseline_impl; !baseline.empty()) {
      std::vector<std::string> impls;
      for (const Case& one : stored.cases) {
        add_once(impls, one.impl);
      }
      stored.info.settings.baseline_impl = find_named(impls, baseline, "implementation");
    }
    return stored;
  }

  int list() const {
    const std::vector<RunInfo> all = reader().list();
    print(arguments, filter_runs(all, filter), runs_table, encode_run_list);
    if (all.empty()) {
      say(fmt::format("There are no runs in {} yet.", arguments.history_path().string()));
    }
    return exit_ok;
  }

  int show() const {
    print_run(arguments, load(run));
    return exit_ok;
  }

  int export_runs() const {
    std::vector<Run> runs(names.size());
    std::ranges::transform(names, runs.begin(),
                           [&](const std::string& name) { return load(name); });
    const Arguments chosen = with_format_of_output(arguments, "csv");
    if (chosen.format == "html" && runs.size() > 1) {
      throw InputError("a report is of one run; for several, use compare");
    }
    if (chosen.format == "html") {
      print_run(chosen, runs.front());
    } else if (chosen.format == "gbench") {
      write_output(chosen, encode_gbench(runs));
    } else {
      print(
          chosen, runs, [](const auto& all) { return join(names_of(all, run_report), "\n"); },
          encode_export);
    }
    return exit_ok;
  }

  int import() const {
    chosen_encoding(arguments);
    ImportSummary total;
    std::vector<std::string> faults;
    for (const std::string& file : names) {
      try {
        for (const auto& [arrival, count] : import_history(file, arguments.history_path())) {
          total[arrival] += count;
        }
      } catch (const InputError& error) {
        faults.emplace_back(error.what());  // One bad shard does not keep the others out.
      }
    }
    if (faults.size() < names.size()) {
      print(
          arguments, total, [](const ImportSummary& all) { return describe_import(all) + '\n'; },
          encode_import);
    }
    return faults.empty() ? exit_ok : throw InputError(join(faults, "; "));
  }

  int trend() const {
    History history = reader();
    const bool is_of_a_case =
        text.find('=') != std::string::npos && history.runs_of_network(text).empty();
    if (is_of_a_case && !(dtype + stack).empty()) {
      throw InputError("--dtype and --stack are for a network's total; a case's key has its own");
    }
    std::vector<TrendPoint> points;
    if (is_of_a_case) {
      points = trend_of_case(history, text);  // Its op may be one that we lack.
    } else {
      const StackSum newest =
          newest_total(history, text, canonical_dtype_name(dtype), to_lower(stack));
      say(fmt::format("The {} total of {} on {}.", sum_names[newest.whole()], newest.title(),
                      stack_title(newest.stack)));
      points = trend_of_total(history, newest);
    }
    if (points.empty()) {
      points = trend_of_case(history,
                             in_context("a trend needs a whole key, as `opscope cases` prints it",
                                        [&] { return parse_key(text).key(); }));
    }
    if (points.empty()) {
      throw InputError("no run has a result for " + in_quotes(text));
    }
    print(arguments, points, trend_table, encode_trend);
    say(describe_steps(points));
    return exit_ok;
  }

  int remove() const {
    std::vector<std::int64_t> ids;
    for (const std::string& name : names) {
      add_once(ids, reader().find(name));
    }
    const std::string which =
        fmt::format("run{} {}", ids.size() == 1 ? "" : "s", fmt::join(ids, ", "));
    if (!confirmed && is_attended()) {
      std::cerr << "Delete " << which << " for good? [y/N] ";
      if (std::string answer;
          !std::getline(std::cin, answer) || !to_lower(trim(answer)).starts_with('y')) {
        say("Nothing was deleted.");
        return exit_ok;
      }
    }
    writer().remove(ids);
    say("Deleted " + which + '.');
    return exit_ok;
  }

  /// Finds the run first, so that a mistake creates no history.
  template <auto Change>
  int change() const {
    const std::int64_t id = reader().find(run);
    (writer().*Change)(id, text);
    return exit_ok;
  }

  int pin() const {
    const std::int64_t id = run.empty() ? 0 : reader().find(run);
    writer().pin_baseline(id);
    return exit_ok;
  }

  template <auto MakeRequest>
  int measure() const {
    const TerminalRun terminal;
    Run stored = load(run);
    ask_about_kernels(stored.info, confirmed, terminal.stop_token());
    const auto make = [&] {
      return MakeRequest(stored, arguments.history_path(), terminal.stop_token());
    };
    RunRequest request;
    try {
      request = make();
    } catch (const NotDeployed&) {
      // This offers the copy, as `run` does.
      RunOptions{.host = stored.info.host, .deploys = deploys}.survey_devices(
          true, terminal.stop_token());
      request = make();
    }
    request.label = text.empty() ? request.label : text;
    return terminal.record_and_print(arguments, request);
  }
};

}  // namespace

void add_history_commands(CLI::App& app, Commands& commands) {
  using Own = HistoryCommands;
  const auto own = std::make_shared<Own>(Own{commands.arguments});
  CLI::App& history = *app.add_subcommand("history", "Stored runs")->require_subcommand(1);
  const auto add = [&](const char* name, const char* help,
                       int (Own::*action)() const) -> CLI::App& {
    return commands.add(history, name, help, [own, action] { return (*own.*action)(); });
  };
  const auto add_for_run = [&](const char* name, const char* help, auto action) -> CLI::App& {
    CLI::App& command = add(name, help, action);
    command.add_option("RUN", own->run, run_help)->required();
    return command;
  };

  CLI::App& list = add("list", "List the runs, newest first", &Own::list);
  list.add_option("--search", own->filter.words,
                  "Words in the label, notes, presets, device or host");
  list.add_option("--preset", own->filter.preset, "Only runs of this preset");
  list.add_option("--device", own->filter.device, "A device's id, or a part of its name");
  list.add_option("--since", own->filter.since, "The first day")->type_name("YYYY-MM-DD");
  list.add_option("--until", own->filter.until, "The last day")->type_name("YYYY-MM-DD");
  add_baseline_option(add_for_run("show", "Show one run", &Own::show), commands.arguments.settings);
  CLI::App& trend =
      add("trend", "Show a case or a network's total over all runs, and its steps", &Own::trend);
  trend.add_option("KEY", own->text, "A case's key, or a network's name")->required();
  trend.add_option("--dtype", own->dtype, "Of the total (default: that of the newest)")
      ->type_name("NAME");
  trend
      .add_option("--stack", own->stack,
                  "Of the total, such as onednn, torch or best (default: the headline)")
      ->type_name("NAME");
  CLI::App& exporting =
      add("export", "Write runs as CSV, as JSON with every sample, or one as an HTML report",
          &Own::export_runs);
  add_baseline_option(exporting, commands.arguments.settings);
  exporting.add_option("RUN", own->names, run_help)->required();
  exporting.add_option("-o,--output", commands.arguments.output, "Write to a file")
      ->type_name("FILE");
  add("import", "Merge other histories into this one", &Own::import)
      .add_option("FILE", own->names, "Histories")
      ->required();

  CLI::App& repeat = add_for_run("repeat", "Measure a run's cases again, with its settings",
                                 &Own::measure<request_to_repeat>);
  repeat.add_option("--label", own->text, "In place of the run's own");
  CLI::App& resume = add_for_run("resume", "Measure the rest of a stopped or interrupted run",
                                 &Own::measure<request_to_resume>);
  CLI::App& retake = add_for_run("retake", "Measure a run's disturbed cases again, in that run",
                                 &Own::measure<request_to_retake>);
  for (CLI::App* measuring : {&repeat, &resume, &retake}) {
    measuring->add_flag("--deploy", own->deploys,
                        "Copy opscope to the run's server if that lacks this version");
    add_consent_option(*measuring, own->confirmed);
  }
  add_for_run("rename", "Set a run's label", &Own::change<&History::rename>)
      .add_option("LABEL", own->text)
      ->required();
  add_for_run("note", "Set a run's notes", &Own::change<&History::set_notes>)
      .add_option("TEXT", own->text)
      ->required();
  add_for_run("pin", "Make a run the baseline", &Own::pin);
  add("unpin", "Have no baseline", &Own::pin);

  CLI::App& removing = add("delete", "Delete runs", &Own::remove);
  removing.add_option("RUN", own->names, run_help)->required();
  removing.add_flag("-y,--yes", own->confirmed, "Do not ask, even on a terminal");
}

}  // namespace opscope
