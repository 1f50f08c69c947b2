#pragma once

#include <stop_token>

#include "engine/app/recorder.h"
#include "engine/app/signal_watcher.h"
#include "engine/cli/commands.h"

namespace opscope {

/// A run with its progress on the terminal, which a signal stops. Make it before any thread.
class TerminalRun {
 public:
  TerminalRun();

  std::stop_token stop_token() const { return stop_.get_token(); }
  RecordedRun record(const RunRequest& request) const;
  Sides<RecordedRun> record(const PairedRequest& request) const;
  /// Also prints the run. Returns the exit status.
  int record_and_print(const Arguments& arguments, const RunRequest& request) const;

 private:
  std::stop_source stop_;
  SignalWatcher signals_;
};

/// Throws what kept the run from being saved or finished, if anything did.
int exit_status_of(const RecordedRun& recorded);

/// Sets `kernels_allowed` if `agreed`, or if there is something to ask and the user agrees.
void ask_about_kernels(RunInfo& run, bool agreed, const std::stop_token& stop);
void add_consent_option(CLI::App& app, bool& agreed);

}  // namespace opscope
