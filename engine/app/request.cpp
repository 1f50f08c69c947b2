#include "engine/app/request.h"

#include <fmt/format.h>

#include "engine/base/errors.h"
#include "engine/model/differences.h"
#include "engine/supervisor/machines.h"

namespace opscope {

RunRequest request_to_repeat(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop) {
  const RunInfo& info = run.info;
  const DeviceOptions& options = info.settings.device;
  if (info.is_imported &&
      !(info.host.empty() && options.onednn.empty() && options.environment.empty())) {
    throw InputError(fmt::format(
        "run {} was imported, and its --host, --onednn or --env would run code that you have not "
        "named. Look at them with `opscope history show {} --format json`, and give them to "
        "`opscope run` yourself",
        info.id, info.id));
  }
  return {find_device(info.host, info.device, options, stop), run.cases, info.settings, info.label,
          history};
}

RunRequest request_to_measure_again(const Run& run, std::vector<Case> cases,
                                    const std::filesystem::path& history,
                                    const std::stop_token& stop) {
  RunRequest request = request_to_repeat(run, history, stop);
  if (request.device.name != run.info.device_name) {
    throw InputError(fmt::format("run {} was measured on {}, and {} is {} here", run.info.id,
                                 run.info.device_name, run.info.device, request.device.name));
  }
  request.cases = std::move(cases);
  request.settings.max_time_s = std::min(2 * request.settings.max_time_s, max_max_time_s);
  request.label = fmt::format("unclear cases of run {}", run.info.id);
  return request;
}

RunRequest request_to_resume(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop) {
  const RunInfo& info = run.info;
  if (run.unfinished().empty()) {
    throw InputError(fmt::format("run {} has measured all of its cases", info.id));
  }
  RunRequest request = request_to_repeat(run, history, stop);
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
