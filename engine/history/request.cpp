#include "engine/history/request.h"

#include <fmt/format.h>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/devices.h"
#include "engine/base/errors.h"
#include "engine/measure/differences.h"

namespace opscope {

RunRequest request_to_repeat(const Run& run, const std::filesystem::path& history) {
  const RunInfo& info = run.info;
  const DeviceInfo device = find_device(info.device);
  const std::string& isa = info.settings.device.isa;
  if (!isa.empty() && device.id == "cpu" && device.record.at("simd") != isa) {
    throw InputError(fmt::format("run {} was held to {}; start with --isa {}", info.id, isa, isa));
  }
  return {device, run.cases, info.settings, info.label, history};
}

RunRequest request_to_measure_again(const Run& run, std::vector<Case> cases,
                                    const std::filesystem::path& history) {
  RunRequest request = request_to_repeat(run, history);
  if (request.device.name != run.info.device_name) {
    throw InputError(fmt::format("run {} was measured on {}, and {} is {} here", run.info.id,
                                 run.info.device_name, run.info.device, request.device.name));
  }
  request.cases = std::move(cases);
  request.settings.max_time_s = std::min(2 * request.settings.max_time_s, max_max_time_s);
  request.label = fmt::format("unclear cases of run {}", run.info.id);
  return request;
}

void hold_to_isa_of(const RunInfo& info) {
  if (!info.settings.device.isa.empty()) {
    limit_cpu_isa(info.settings.device.isa);
  }
}

RunRequest request_to_resume(const Run& run, const std::filesystem::path& history) {
  const RunInfo& info = run.info;
  if (run.unfinished().empty()) {
    throw InputError(fmt::format("run {} has measured all of its cases", info.id));
  }
  RunRequest request = request_to_repeat(run, history);
  for (const Difference& changed : differences_between(info.machine, request.device.record)) {
    if (!changed.b.empty()) {
      throw InputError(fmt::format("run {} was measured on another set-up ({}); repeat it instead",
                                   info.id, changed.describe()));
    }
  }
  request.resumes = info.id;
  return request;
}

}  // namespace opscope
