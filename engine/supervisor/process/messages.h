#pragma once

// What workers and servers have in common. A message is one line of JSON. A request names a `call`,
// and is answered by any number of events and then by a `result` or an `error`.

#include <functional>

#include "engine/model/json.h"
#include "engine/supervisor/process/channel.h"

namespace opscope {

using Message = nlohmann::json;

void send_message(Channel& channel, const Message& message, double patience_s = forever);

/// Throws BadMessage unless the line is a JSON object.
Message parse_message(const std::string& line);

/// The reply to a request: what `answer` returns, or the exception that it throws.
Message reply_from(const std::function<Message()>& answer);

/// Whether the message ends a request. If that failed, it throws an exception of the kind that the
/// other process met.
bool is_result(const Message& message);

}  // namespace opscope
