#pragma once

#include <string>
#include <vector>

#include "engine/cli/options.h"

namespace opscope {

struct Arguments : RunOptions {
  std::string format;                 ///< "table", "csv", "json", or empty for the default.
  std::string output;                 ///< A file in place of standard output.
  std::vector<std::string> operands;  ///< Files or runs.
};

// Each returns the exit status, or throws an InputError.
int devices_command(const Arguments& arguments);
int presets_command(const Arguments& arguments);
int cases_command(const Arguments& arguments);
int run_command(const Arguments& arguments);
int verify_command(const Arguments& arguments);
int history_list_command(const Arguments& arguments);
int history_show_command(const Arguments& arguments);
int history_export_command(const Arguments& arguments);

}  // namespace opscope
