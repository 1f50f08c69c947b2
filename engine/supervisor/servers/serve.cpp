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

std::vector<Case> read_cases(const Message& described) {
  std::vector<Case> cases;
  for (const Message& one : described) {
    cases.emplace_back(parse_key(one.at("key").get<std::string>())).fill = one.at("fill");
  }
  return cases;
}

/// Without its cases.
Side read_side(const Message& described) {
  const RunSettings settings = described.at("settings");
  const DeviceInfo device =
      find_device("", described.at("device").get<std::string>(), settings.device);
  if (device.name != described.at("name").get<std::string>()) {
    throw InputError(device.id + " is now " + device.name + ", so list the devices again");
  }
  return {device, settings};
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
      const Side side = read_side(request);
      session_ = open_session(side.device, side.settings, {});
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
      const auto on_result = [&](std::size_t position, const Result& result) {
        send_result(0, position, result);
      };
      return session_->measure(read_cases(request.at("cases")),
                               {on_result, std::bind_front(&Service::send_progress, this)});
    }
    if (call == "measure_paired") {
      return measure_paired(request);
    }
    throw InputError("there is no call " + call);
  }

 private:
  bool measure_paired(const Message& request) {
    PairedPlan plan{.question = request.at("question")};
    for (std::size_t side = 0; side < plan.sides.size(); ++side) {
      const Message& described = request.at("sides").at(side);
      plan.sides[side] = read_side(described);
      plan.sides[side].cases = read_cases(described.at("cases"));
    }
    return session_->measure_paired(plan, {std::bind_front(&Service::send_result, this),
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
