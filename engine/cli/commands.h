#pragma once

#include <functional>
#include <string>

#include "engine/app/options.h"

namespace opscope {

/// What every command of `opscope` may be given.
struct Arguments : RunOptions {
  std::string format;  ///< "table", "csv", "json", "gbench", or empty for the default.
  std::string output;  ///< A file in place of standard output.
};

/// The commands, and the one that the parser found.
struct Commands {
  /// Returns the exit status, or throws an InputError.
  using Action = std::function<int()>;

  CLI::App& add(CLI::App& parent, const char* name, const char* help, Action action);

  Arguments arguments;
  Action chosen;
};

/// devices, presets, cases and run.
void add_measuring_commands(CLI::App& app, Commands& commands);
/// verify, kernel and define.
void add_kernel_commands(CLI::App& app, Commands& commands);
void add_history_commands(CLI::App& app, Commands& commands);
void add_compare_command(CLI::App& app, Commands& commands);
void add_ab_command(CLI::App& app, Commands& commands);
void add_self_test_command(CLI::App& app, Commands& commands);

inline constexpr const char* run_help = "An id, a label, latest or baseline";

}  // namespace opscope
