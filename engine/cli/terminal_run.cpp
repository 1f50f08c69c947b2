#include "engine/cli/terminal_run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/cli/output.h"
#include "engine/measure/budget.h"
#include "engine/report/listings/device_notes.h"

namespace opscope {
namespace {

/// A progress bar on standard error. It shows nothing unless that is a terminal, and removes
/// itself.
class ProgressLine {
 public:
  /// `step` is the word for what `Progress::round` counts.
  explicit ProgressLine(const char* step) : step_(step) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void show(const Progress& progress, const std::string& case_name) const {
    constexpr int width = 20;
    if (on_terminal_) {
      const std::string done(static_cast<std::size_t>(progress.fraction * width), '#');
      std::cerr << fmt::format("{}{}[{:-<{}}] {:3.0f}%  {} left  {} {}: {}{}", clear_line, wrap_off,
                               done, width, 100 * progress.fraction,
                               format_duration(progress.seconds_left), step_, progress.round,
                               printable(case_name), wrap_on);
    }
  }

  void warn_above(std::string_view warning) const {
    clear();
    say(fmt::format("Warning: {}", warning));
  }

 private:
  static constexpr std::string_view clear_line = "\r\x1b[K";
  /// A line that wrapped could not be redrawn.
  static constexpr std::string_view wrap_off = "\x1b[?7l";
  static constexpr std::string_view wrap_on = "\x1b[?7h";

  void clear() const {
    if (on_terminal_) {
      std::cerr << clear_line;
    }
  }

  const char* step_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

/// "my-server's cpu (AMD EPYC)".
std::string place_of(const DeviceInfo& device) {
  return fmt::format("{}{} ({})", device.host.empty() ? "" : device.host + "'s ", device.id,
                     device.name);
}

}  // namespace

TerminalRun::TerminalRun()
    : signals_([this] {
        stop_.request_stop();
        std::cerr << "\nStopping.\n";
      }) {}

RecordedRun TerminalRun::record(const RunRequest& request) const {
  const ProgressLine line("round");
  std::vector<Case> cases;
  RecordingObserver observer;
  observer.on_start = [&](const Run& run) {
    cases = run.cases;
    std::ranges::for_each(found_steps(request.device), say);
    const std::vector<Case> left = run.cases_at(request.positions_in(run));
    say(fmt::format(
        "Run {} on {}: {}; memory budget {}", run.info.id, place_of(request.device),
        describe(estimate_run(left, request.device, request.settings, request.whole_models),
                 left.size()),
        format_bytes(
            memory_budget(request.settings, 0, request.device.host_memory_bytes).shared.host)));
  };
  observer.on_progress = [&](const Progress& now) { line.show(now, cases[now.position].name); };
  observer.on_warning = [&](std::string_view warning) { line.warn_above(warning); };
  return record_run(request, observer, stop_.get_token());
}

Sides<RecordedRun> TerminalRun::record(const PairedRequest& request) const {
  const ProgressLine line("pair");
  const Side& first = request.plan.sides[0];
  PairedRecordingObserver observer;
  observer.on_start = [&](const Sides<Run>& runs) {
    say(fmt::format("Runs {} and {} take turns on {}: {}, up to {} s a side for each",
                    runs[0].info.id, runs[1].info.id, place_of(first.device),
                    counted(first.cases.size(), "case"), first.settings.max_time_s));
  };
  observer.on_progress = [&](const Progress& now) {
    line.show(now, first.cases[now.position].name);
  };
  observer.on_warning = [&](std::string_view warning) { line.warn_above(warning); };
  return record_paired(request, observer, stop_.get_token());
}

int TerminalRun::record_and_print(const Arguments& arguments, const RunRequest& request) const {
  const RecordedRun recorded = record(request);
  print_run(arguments, recorded.run);
  return exit_status_of(recorded);
}

void ask_about_kernels(RunInfo& run, bool agreed, const std::stop_token& stop) {
  const std::string question = question_before_kernels(run);
  run.kernels_allowed = agreed || (!question.empty() && user_agrees(question, stop));
  ask_for_variables(run, [&](const std::string& wanted) -> std::optional<std::string> {
    const char* const value = is_attended() ? getpass((printable(wanted) + ' ').c_str()) : nullptr;
    return value && *value != '\0' && !stop.stop_requested() ? std::optional(value) : std::nullopt;
  });
}

void add_consent_option(CLI::App& app, bool& agreed) {
  app.add_flag("--run-kernels", agreed, "Run an imported run's kernels without asking");
}

int exit_status_of(const RecordedRun& recorded) {
  if (!recorded.save_error.empty()) {
    throw InputError(recorded.save_error +
                     ". The output above is complete, but the history is not");
  }
  if (!recorded.interruption.empty()) {
    throw std::runtime_error(recorded.interruption);
  }
  if (recorded.run.info.failures > 0) {
    return exit_failed;
  }
  return recorded.run.unfinished().empty() ? exit_ok : exit_stopped;
}

}  // namespace opscope
