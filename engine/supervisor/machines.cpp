#include "engine/supervisor/machines.h"

#include "engine/base/text.h"
#include "engine/supervisor/servers/server.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

std::vector<DeviceInfo> survey(const std::string& host, const DeviceOptions& options, bool only_cpu,
                               const std::stop_token& stop) {
  return host.empty() ? list_local_devices(options, only_cpu, stop)
                      : list_server_devices(host, options, only_cpu, stop);
}

}  // namespace

std::vector<DeviceInfo> list_devices(const std::string& host, const DeviceOptions& options,
                                     const std::stop_token& stop) {
  return survey(host, options, false, stop);
}

DeviceInfo find_device(const std::string& host, std::string_view id, const DeviceOptions& options,
                       const std::stop_token& stop) {
  DeviceInfo device = pick_device(survey(host, options, to_lower(id) == "cpu", stop), id);
  require_plug_ins(device, options.plug_ins);
  return device;
}

std::unique_ptr<Session> open_session(const DeviceInfo& device, const RunSettings& settings,
                                      const std::stop_token& stop) {
  return device.host.empty()
             ? session_on(open_in_workers(device, settings.device, stop), settings, stop)
             : open_server_session(device, settings, stop);
}

}  // namespace opscope
