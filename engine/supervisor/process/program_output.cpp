#include "engine/supervisor/process/program_output.h"

#include <fmt/format.h>

#include "engine/base/errors.h"
#include "engine/protocol/channel.h"
#include "engine/supervisor/process/child.h"

namespace opscope {

ProgramOutput output_of(const std::vector<std::string>& command, const std::stop_token& stop,
                        const std::map<std::string, std::string>& environment) {
  Child child(Child::Kind::filter, command, environment);
  child.close_input();
  Channel channel(child.socket(), child.socket(), stop);
  ProgramOutput output;
  try {
    for (;;) {
      output.lines.push_back(*channel.read_line());
    }
  } catch (const ChannelClosed&) {
    output.status = child.end(forever);
  }
  output.complaints = child.complaints();
  return output;
}

std::vector<std::string> lines_from(const std::vector<std::string>& command,
                                    const std::stop_token& stop) {
  ProgramOutput output = output_of(command, stop);
  if (output.status != 0) {
    throw InputError(fmt::format("{} failed: {}", command[0], output.complaints));
  }
  return std::move(output.lines);
}

}  // namespace opscope
