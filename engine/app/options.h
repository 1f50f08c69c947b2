#pragma once

// The options that `opscope` and `opscope-gui` share.

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "engine/catalog/selection.h"
#include "engine/import/shape_file.h"
#include "engine/model/set_up/device_info.h"
#include "engine/model/set_up/settings.h"
#include "engine/model/set_up/workspace.h"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class App;
}

namespace opscope {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_undecided = 3;
inline constexpr int exit_stopped = 130;

inline constexpr double min_timeout_s = 0.1;
inline constexpr double max_timeout_s = 1e6;

struct RunOptions {
  Selection selection;
  std::string device;  ///< Empty for the default.
  RunSettings settings{.device = {.workspace_limit = unset_workspace_limit}};
  std::string label;
  std::string history;  ///< Empty for the default.

  std::vector<std::string> shape_files;
  DimensionSizes dimensions;
  bool explores = false;
  std::string host;  ///< A server, as ssh names it. Empty for this machine.
  bool deploys = false;
  std::optional<std::string> commit;

  std::filesystem::path history_path() const;
  /// Of the machine that is to measure. A server that lacks this version gets it if `deploys`, or
  /// if the user at a terminal agrees.
  std::vector<DeviceInfo> survey_devices(bool only_cpu = false,
                                         const std::stop_token& stop = {}) const;
  /// The device named, or the default. If that is the CPU for want of a usable GPU on a machine
  /// that should have one, it says so on standard error.
  DeviceInfo choose_device(const std::stop_token& stop = {}) const;
  /// The same, from devices that have been surveyed already.
  DeviceInfo choose_among(const std::vector<DeviceInfo>& devices) const;
  /// Once the options are parsed: adds the shipped plug-ins that they call for, and adds the
  /// kernels and the baseline to a list of implementations that leaves them all out.
  void include_plug_ins();
  /// The selection's. Without presets or shapes, some for the ops that the user's kernels have.
  Selection selection_on(const DeviceInfo& chosen) const;
  std::vector<Case> cases_on(const DeviceInfo& chosen) const;
  /// Moves `shape_files` into the selection, read. Returns a line for each that left something out.
  std::vector<std::string> read_shape_files();
};

void add_selection_options(CLI::App& app, RunOptions& options);
/// The part of those that picks dtypes, layouts and implementations.
void add_variant_options(CLI::App& app, Choices& choices);

/// Sets one variable from "NAME=VALUE". Throws an InputError.
void parse_variable(std::string_view text, std::map<std::string, std::string>& environment);

/// A relative path on this machine is made absolute, so that a run that is repeated from another
/// folder finds the same thing. A link stays one, as a virtual environment's interpreter must.
std::string lasting_path(const std::string& path, const std::string& host);
/// The same, but a bare name is left for the PATH.
std::string lasting_program(const std::string& program, const std::string& host);

/// What decides how the workers are started: --isa, --onednn, --env, --timeout and the kernels.
void add_worker_options(CLI::App& app, RunOptions& options);
/// --host and --deploy.
void add_server_options(CLI::App& app, RunOptions& options);
/// --device, and the workers' options.
void add_device_option(CLI::App& app, RunOptions& options);
void add_settings_options(CLI::App& app, RunOptions& options);
/// What only an ordinary run has: --end-to-end and --commit.
void add_run_options(CLI::App& app, RunOptions& options);
void add_seed_options(CLI::App& app, RunSettings& settings);
void add_baseline_option(CLI::App& app, RunSettings& settings);
void add_history_option(CLI::App& app, RunOptions& options);

/// Whether there is a terminal to ask on.
bool is_attended();
/// Asks on the terminal. False where there is none.
bool user_agrees(const std::string& question, const std::stop_token& stop = {});

/// Returns the exit status if the program should end now: after --help, or a reported mistake.
std::optional<int> parse_arguments(CLI::App& app, int argc, const char* const* argv);

/// Returns `program`'s exit status, or reports its exception and returns the status for that.
int report_errors(std::string_view name, const std::function<int()>& program);

}  // namespace opscope
