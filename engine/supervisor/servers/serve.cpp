#include "engine/supervisor/servers/serve.h"

#include <condition_variable>
#include <csignal>
#include <deque>
#include <iostream>
#include <mutex>
#include <thread>

#include "engine/base/host_limits.h"
#include "engine/model/run.h"
#include "engine/ops/table.h"
#include "engine/protocol/messages.h"
#include "engine/protocol/server_calls.h"
#include "engine/supervisor/definitions/definition_worker.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

std::vector<Case> cases_from(const server_calls::CaseKeys& keys, const Operators& defined) {
  std::vector<Case> cases;
  for (const auto& [key, fill] : keys) {
    cases.emplace_back(parse_key_among(defined, key)).fill = fill;
  }
  return cases;
}

/// Without its cases.
Side side_from(const server_calls::SetUp& set_up) {
  const DeviceInfo device = find_device("", set_up.device, set_up.settings.device);
  if (device.name != set_up.device_name) {
    throw InputError(device.id + " is now " + device.name + ", so list the devices again");
  }
  return {device, set_up.settings};
}

/// Reads on a thread of its own, so that the client's end is noticed in the middle of any request.
class Requests {
 public:
  explicit Requests(Channel& channel) : reader_([this, &channel] { read_all(channel); }) {}

  Message next() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !waiting_.empty(); });
    Message request = std::move(waiting_.front());
    waiting_.pop_front();
    return request;
  }

 private:
  [[noreturn]] void read_all(Channel& channel) {
    constexpr double longest_silence_s = 60;
    try {
      while (const std::optional<std::string> line = channel.read_line(longest_silence_s)) {
        if (Message request = parse_message(*line); !request.empty()) {
          const std::scoped_lock lock(mutex_);
          waiting_.push_back(std::move(request));
          arrived_.notify_one();
        } else {
          send_message(channel, request);
        }
      }
      std::cerr << "opscope serve: the client has been silent for a minute\n";
    } catch (const ChannelClosed&) {
      std::_Exit(0);
    } catch (const std::exception& error) {
      std::cerr << "opscope serve: " << error.what() << '\n';
    }
    std::_Exit(1);
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> waiting_;
  std::jthread reader_;
};

class Service {
 public:
  explicit Service(Channel& channel) : channel_(channel) {}

  Message answer(const Message& request) {
    return server_calls::All::dispatch(request, [&](const auto& call) { return this->on(call); });
  }

 private:
  Session& session() { return session_ ? *session_ : throw InputError("no device is open"); }

  static std::vector<DeviceInfo> on(const server_calls::ListDevices& call) {
    std::vector<DeviceInfo> devices = list_local_devices(call.options, call.only_cpu, {});
    for (DeviceInfo& device : devices) {
      device.host_memory_bytes = available_host_memory();
    }
    return devices;
  }
  Message on(const server_calls::AskDefinitions& call) {
    definitions_ = definitions_ ? definitions_ : link_to_definitions(call.options);
    return definitions_(call.request, {});
  }
  int on(const server_calls::Open& call) {
    const Side side = side_from(call.set_up);
    defined_ = side.device.defined;
    session_ = open_session(side.device, side.settings, {});
    return session_->threads();
  }
  std::vector<std::string> on(const server_calls::ListAlgorithms& call) {
    return session().algorithms(parse_key_among(defined_, call.key));
  }
  Ceilings on(const server_calls::MeasureCeilings& call) {
    return session().measure_ceilings(call.dtypes);
  }
  bool on(const server_calls::Measure& call) {
    return session().measure(cases_from(call.cases, defined_),
                             {std::bind_front(&Service::send_result, this, 0),
                              std::bind_front(&Service::send_progress, this)});
  }
  bool on(const server_calls::MeasurePaired& call) {
    PairedPlan plan{.question = call.question};
    for (std::size_t side = 0; side < plan.sides.size(); ++side) {
      plan.sides[side] = side_from(call.set_ups[side]);
      plan.sides[side].cases = cases_from(call.cases[side], plan.sides[side].device.defined);
    }
    return session().measure_paired(plan, {std::bind_front(&Service::send_result, this),
                                           std::bind_front(&Service::send_progress, this)});
  }

  void send_result(std::size_t side, std::size_t position, const Result& result) {
    send_message(channel_, {{"measured", result},
                            {"side", side},
                            {"position", position},
                            {"shared", session_->is_shared()}});
  }

  void send_progress(const Progress& now) {
    send_message(channel_, {{"fraction", now.fraction},
                            {"seconds_left", now.seconds_left},
                            {"position", now.position},
                            {"round", now.round}});
  }

  Channel& channel_;
  std::unique_ptr<Session> session_;
  Operators defined_;  ///< Of the session.
  DefinitionLink definitions_;
};

}  // namespace

void serve() {
  std::signal(SIGPIPE, SIG_IGN);
  Channel channel(STDIN_FILENO, STDOUT_FILENO);
  Service service(channel);
  // A login script may have printed something without ending its line.
  std::cout << '\n'
            << json_text(
                   {{"opscope", opscope_version()}, {"protocol", server_calls::protocol_version}})
            << '\n'
            << std::flush;
  Requests requests(channel);
  try {
    for (;;) {
      const Message request = requests.next();
      send_message(channel, reply_from([&] { return service.answer(request); }));
    }
  } catch (const ChannelClosed&) {
    std::_Exit(0);
  }
}

}  // namespace opscope
