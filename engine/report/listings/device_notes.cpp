#include "engine/report/listings/device_notes.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.h"
#include "engine/base/text.h"

namespace opscope {

std::vector<std::string> commands_for(std::span<const DeviceInfo> devices) {
  std::vector<std::string> commands;
  for (const DeviceInfo& device : devices) {
    for (const Lack& lack : device.lacks) {
      if (!lack.command.empty()) {
        add_once(commands, lack.command);
      }
    }
  }
  return commands;
}

std::string lacks_note(std::span<const DeviceInfo> devices) {
  std::vector<std::string> lines;
  for (const DeviceInfo& device : devices) {
    for (const Lack& lack : device.lacks) {
      add_once(lines, "- " + printable(lack.what));
    }
  }
  if (const std::vector<std::string> commands = commands_for(devices); !commands.empty()) {
    const std::string& host = devices.front().host;
    lines.push_back("To get what is missing, run" + (host.empty() ? "" : " this on " + host) + ':');
    lines.push_back("  " + join(commands, "\n  "));
  }
  return join(lines, "\n");
}

bool expects_gpu(std::span<const DeviceInfo> devices) {
  return std::ranges::any_of(
      devices, [](const DeviceInfo& device) { return device.has_driver || device.has_card; });
}

std::string fallback_note(const std::vector<DeviceInfo>& devices) {
  if (!expects_gpu(devices) ||
      std::any_of(devices.begin() + 1, devices.end(), std::mem_fn(&DeviceInfo::usable))) {
    return "";
  }
  return "No GPU is usable, so the default device is the CPU:\n" + lacks_note(devices);
}

std::vector<std::string> found_steps(const DeviceInfo& device) {
  std::vector<std::string> sentences;
  for (const ImplementationInfo& impl : device.implementations) {
    if (impl.is_users) {
      sentences.push_back(fmt::format("Steps found in {}: {}.", impl.name, join(impl.steps)));
    }
  }
  return sentences;
}

}  // namespace opscope
