#pragma once

#include <functional>
#include <stop_token>

#include "engine/model/set_up/device_info.h"
#include "engine/protocol/messages.h"

namespace opscope {

/// Sends a request to python/opscope_bridge/definitions/service.py, and returns its result. Any
/// thread may call it. Throws an InputError that has the user's file and line, and Stopped.
using DefinitionLink = std::function<Message(const Message& request, const std::stop_token& stop)>;

/// To a Python process on this machine that has the definitions among `options`. It starts at the
/// first request, and again after it has ended. The request "load" returns their DefinitionInfo.
DefinitionLink link_to_definitions(const DeviceOptions& options);

}  // namespace opscope
