#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

namespace opscope {

struct ProgramOutput {
  int status = 0;                  ///< As `waitpid` gives it.
  std::vector<std::string> lines;  ///< Of its standard output.
  std::string complaints;          ///< The last of its standard error.
};

/// Runs a local program to its end. Throws an InputError if it cannot be started, and Stopped.
ProgramOutput output_of(const std::vector<std::string>& command, const std::stop_token& stop,
                        const std::map<std::string, std::string>& environment = {});

/// All that it prints. Also throws an InputError if it fails.
std::vector<std::string> lines_from(const std::vector<std::string>& command,
                                    const std::stop_token& stop);

}  // namespace opscope
