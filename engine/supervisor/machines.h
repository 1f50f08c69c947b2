#pragma once

// How the programs reach a device, on this machine or on a server. Nothing here loads a library
// into the calling process. All of it may take a while, and throws Stopped on a stop.

#include "engine/base/errors.h"
#include "engine/supervisor/session.h"

namespace opscope {

/// The server was reached, and has no opscope that this one can talk to. `deploy` mends that.
class NotDeployed : public InputError {
 public:
  /// `has` completes "the server has ...".
  NotDeployed(const std::string& host, const std::string& has)
      : InputError(host + " has " + has + std::string(advice) + host + " --deploy") {}

  /// The message without its advice, which is for the command line.
  std::string finding() const {
    const std::string message = what();
    return message.substr(0, message.rfind(advice));
  }

 private:
  static constexpr std::string_view advice =
      ". To copy this one into your cache there, run: opscope devices --host ";
};

/// The CPU, then each GPU or else an unusable "cuda" that says why. `host` is a server as ssh names
/// it, or empty for this machine. Throws an InputError that names the cause.
std::vector<DeviceInfo> list_devices(const std::string& host, const DeviceOptions& options,
                                     const std::stop_token& stop = {});

/// An empty `id` means the default. Asking for "cpu" wakes no GPU. Also throws an InputError for an
/// unknown or unusable device.
DeviceInfo find_device(const std::string& host, std::string_view id, const DeviceOptions& options,
                       const std::stop_token& stop = {});

/// Copies this opscope into the user's cache on the server, unless it is there already. Throws an
/// InputError.
void deploy(const std::string& host, const std::stop_token& stop = {});

/// Use it on the calling thread only.
std::unique_ptr<Session> open_session(const DeviceInfo& device, const RunSettings& settings,
                                      const std::stop_token& stop);

}  // namespace opscope
