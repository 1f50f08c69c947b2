#pragma once

// What workers and servers have in common. A message is one line of JSON. A request names a `call`,
// and is answered by any number of events and then by a `result` or an `error`.

#include <functional>
#include <tuple>

#include "engine/base/errors.h"
#include "engine/codec/json.h"
#include "engine/protocol/channel.h"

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

/// In a struct whose members are a call's arguments: gives it a name, and the type of its reply.
#define OPSCOPE_CALL(Call, Answer, ...)           \
  static constexpr std::string_view call = #Call; \
  using Reply = Answer;                           \
  auto arguments() {                              \
    return std::tie(__VA_ARGS__);                 \
  }
using Nothing = std::nullptr_t;

template <class Call>
Message request_for(Call call) {
  const auto listed = [](const auto&... each) {
    return Message(Message::array_t{Message(each)...});
  };
  return {{"call", Call::call}, {"arguments", std::apply(listed, call.arguments())}};
}

template <class... Calls>
struct CallList {
  /// Decodes a request for one of these, and returns what `answer(call)` replies.
  template <class Answer>
  static Message dispatch(const Message& request, const Answer& answer) {
    const std::string name = request.at("call");
    Message reply;
    const auto answers = [&]<class Call>() {
      if (name == Call::call) {
        reply = reply_to<Call>(request.at("arguments"), answer);
      }
      return name == Call::call;
    };
    if (!(answers.template operator()<Calls>() || ...)) {
      throw InputError("there is no call " + name);
    }
    return reply;
  }

 private:
  template <class Call, class Answer>
  static Message reply_to(const Message& arguments, const Answer& answer) {
    Call call{};
    std::size_t next = 0;
    std::apply([&]<class... T>(T&... each) { ((each = arguments.at(next++).get<T>()), ...); },
               call.arguments());
    if constexpr (std::is_same_v<typename Call::Reply, Nothing>) {
      answer(call);
      return {};
    } else {
      return typename Call::Reply(answer(call));
    }
  }
};

}  // namespace opscope
