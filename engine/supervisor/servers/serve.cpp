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
#include "engine/supervisor/machines.h"
#include "engine/supervisor/process/messages.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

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
    const std::string call = request.at("call");
    if (call == "devices") {
      std::vector<DeviceInfo> devices =
          list_local_devices(request.at("options"), request.at("only_cpu"), {});
      for (DeviceInfo& device : devices) {
        device.host_memory_bytes = available_host_memory();
      }
      return devices;
    }
    if (call == "open") {
      const RunSettings settings = request.at("settings");
      const DeviceInfo device =
          find_device("", request.at("device").get<std::string>(), settings.device);
      if (device.name != request.at("name").get<std::string>()) {
        throw InputError(device.id + " is now " + device.name + ", so list the devices again");
      }
      session_ = open_session(device, settings, {});
      return session_->threads();
    }
    if (!session_) {
      throw InputError("no device is open");
    }
    if (call == "algorithms") {
      return session_->algorithms(parse_key(request.at("key").get<std::string>()));
    }
    if (call == "ceilings") {
      return session_->measure_ceilings(request.at("dtypes").get<std::vector<Dtype>>());
    }
    if (call == "measure") {
      return measure(request.at("cases"));
    }
    throw InputError("there is no call " + call);
  }

 private:
  bool measure(const Message& described) {
    std::vector<Case> cases;
    for (const Message& one : described) {
      cases.emplace_back(parse_key(one.at("key").get<std::string>())).fill = one.at("fill");
    }
    const auto on_result = [&](std::size_t position, const Result& result) {
      send_message(
          channel_,
          {{"measured", result}, {"position", position}, {"shared", session_->is_shared()}});
    };
    const auto on_progress = [&](const Progress& now) {
      send_message(channel_, {{"fraction", now.fraction},
                              {"seconds_left", now.seconds_left},
                              {"position", now.position},
                              {"round", now.round}});
    };
    return session_->measure(cases, {on_result, on_progress});
  }

  Channel& channel_;
  std::unique_ptr<Session> session_;
};

}  // namespace

void serve() {
  std::signal(SIGPIPE, SIG_IGN);
  Channel channel(STDIN_FILENO, STDOUT_FILENO);
  Service service(channel);
  // A login script may have printed something without ending its line.
  std::cout << '\n'
            << json_text({{"opscope", opscope_version()}, {"protocol", protocol_version}}) << '\n'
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
