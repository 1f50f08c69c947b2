#pragma once

#include <optional>
#include <stop_token>

#include "engine/supervisor/process/program_output.h"

// The other programs that a self-test starts. All of these throw Stopped.
namespace opscope::self_test {

/// Whether the program is there, and exits with 0.
bool succeeds(const std::vector<std::string>& command, const std::stop_token& stop);

/// The command line's program, with these arguments.
std::vector<std::string> opscope_with(std::vector<std::string> arguments);

/// The same under one of the tools of NVIDIA's compute-sanitizer. Empty if there is none.
std::optional<ProgramOutput> sanitized(const std::string& tool,
                                       const std::vector<std::string>& arguments,
                                       const std::stop_token& stop);

/// The interpreter that `python` names, or python3.
std::string interpreter(const std::string& python);

}  // namespace opscope::self_test
