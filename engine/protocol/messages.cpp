#include "engine/protocol/messages.h"

#include "engine/base/json_survey.h"
#include "engine/base/text.h"

namespace opscope {

void send_message(Channel& channel, const Message& message, double patience_s) {
  channel.write(json_text(message) + '\n', patience_s);
}

Message parse_message(const std::string& line) {
  constexpr int max_depth = 32;
  if (const char* const fault = json_past_limits(line, max_depth)) {
    throw BadMessage(std::string("a message is garbled: ") + fault);
  }
  Message message = Message::parse(line, nullptr, false);
  if (!message.is_object()) {
    throw BadMessage("a message is garbled: " + in_quotes(line));
  }
  return message;
}

Message reply_from(const std::function<Message()>& answer) {
  const auto failure = [](const char* kind, const char* text) {
    return Message{{"error", text}, {"kind", kind}};
  };
  try {
    return {{"result", answer()}};
  } catch (const InputError& error) {
    return failure("input", error.what());
  } catch (const Unsupported& error) {
    return failure("unsupported", error.what());
  } catch (const OutOfMemory& error) {
    return failure("memory", error.what());
  } catch (const std::bad_alloc&) {
    return failure("memory", "memory ran out while it was being prepared");
  } catch (const std::exception& error) {
    return failure("other", error.what());
  }
}

bool is_result(const Message& message) {
  if (!message.contains("error")) {
    return message.contains("result");
  }
  const std::string text = message.at("error");
  const std::string kind = message.at("kind");
  if (kind == "input") {
    throw InputError(text);
  }
  if (kind == "unsupported") {
    throw Unsupported(text);
  }
  if (kind == "memory") {
    throw OutOfMemory(text);
  }
  throw std::runtime_error(text);
}

}  // namespace opscope
