#include "engine/app/self_test/programs.h"

#include "engine/backends/nvidia/installation.h"
#include "engine/base/errors.h"
#include "engine/base/files.h"

namespace opscope::self_test {

bool succeeds(const std::vector<std::string>& command, const std::stop_token& stop) {
  try {
    return output_of(command, stop).status == 0;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<std::string> opscope_with(std::vector<std::string> arguments) {
  const std::filesystem::path launcher = installation_root() / "opscope";  // Of a packed copy.
  arguments.insert(arguments.begin(),
                   is_regular_file(launcher) ? launcher : installation_root() / "bin/opscope");
  return arguments;
}

std::optional<ProgramOutput> sanitized(const std::string& tool,
                                       const std::vector<std::string>& arguments,
                                       const std::stop_token& stop) {
  std::vector<std::string> command{nvidia::cuda_tool("compute-sanitizer"),
                                   "--tool",
                                   tool,
                                   "--error-exitcode",
                                   "1",
                                   "--print-limit",
                                   "20",
                                   "--target-processes",
                                   "all"};
  if (tool == "memcheck") {
    command.insert(command.end(), {"--report-api-errors", "no"});
  }
  std::ranges::move(opscope_with(arguments), std::back_inserter(command));
  try {
    return output_of(command, stop);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string interpreter(const std::string& python) {
  return python.empty() ? "python3" : with_home(python);
}

}  // namespace opscope::self_test
