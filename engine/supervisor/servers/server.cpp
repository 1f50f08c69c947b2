#include "engine/supervisor/servers/server.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <thread>

#include "engine/base/stopwatch.h"
#include "engine/model/run.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/process/messages.h"
#include "engine/supervisor/servers/deployment.h"
#include "engine/supervisor/servers/serve.h"
#include "engine/supervisor/servers/ssh.h"

namespace opscope {
namespace {

/// The script's exit status when it finds no opscope, and that of an opscope without `serve`.
constexpr int none_found = 97;
constexpr int unknown_command = 2;

/// This very build if it was copied there, else whichever is installed.
std::string script_to_serve() {
  return fmt::format(R"({}; if [ -x "$d/opscope" ]; then exec "$d/opscope" serve; fi; )"
                     R"(if command -v opscope >/dev/null; then exec opscope serve; fi; exit {})",
                     script_naming_the_folder(), none_found);
}

/// A running `opscope serve` on a server. When this ends, so does that.
class Connection {
 public:
  Connection(std::string host, const std::stop_token& stop)
      : host_(std::move(host)),
        ssh_(start_over_ssh(host_, script_to_serve())),
        channel_(ssh_.socket(), ssh_.socket(), stop),
        stop_(stop) {
    try {
      require_our_version(await_greeting());
      ssh_.skip_complaints();  // They were a part of logging in.
    } catch (const ChannelClosed&) {
      const std::string cause = why_it_ended();
      const int status = WIFEXITED(ssh_.end()) ? WEXITSTATUS(ssh_.end()) : 0;
      if (status == none_found || status == unknown_command) {
        throw NotDeployed(host_,
                          status == none_found ? "no opscope" : "an opscope that cannot serve");
      }
      throw InputError("cannot connect to " + cause);
    } catch (const BadMessage& error) {
      throw InputError(fmt::format("cannot connect to {}: {}", host_, error.what()));
    }
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    constexpr double time_to_hang_up_s = 0.2;
    ssh_.close_input();
    ssh_.end(time_to_hang_up_s);
  }

  /// `read` gets the request's result, and `on_event` whatever comes before it. Throws
  /// ConnectionLost if either finds a message malformed.
  template <class Read>
  auto call(const Message& request, const Read& read,
            const std::function<void(const Message&)>& on_event = {}) {
    try {
      send(request);
      for (;;) {
        const Message message = receive();
        if (is_result(message)) {
          return read(message.at("result"));
        }
        if (!on_event) {
          throw BadMessage("a message is garbled: it is no reply");
        }
        on_event(message);
      }
    } catch (const ChannelClosed&) {
      throw ConnectionLost("lost the connection to " + why_it_ended());
    } catch (const BadMessage& error) {
      throw ConnectionLost(fmt::format("gave up on {}: {}", host_, error.what()));
    } catch (const Message::exception& error) {
      throw ConnectionLost(
          fmt::format("gave up on {}: a message is garbled: {}", host_, error.what()));
    } catch (const InputError& error) {
      throw InputError(fmt::format("on {}, {}", host_, error.what()));
    } catch (const std::runtime_error& error) {
      throw ConnectionLost(fmt::format("on {}, {}", host_, error.what()));
    }
  }

 private:
  /// Ctrl+C is no failure. It reaches ssh too, which may end before we have noticed it.
  std::string why_it_ended() {
    constexpr std::chrono::milliseconds time_to_notice(100);
    std::string cause = explain_end(host_, ssh_);
    std::this_thread::sleep_for(time_to_notice);
    if (stop_.stop_requested()) {
      throw Stopped();
    }
    return cause;
  }

  /// Anything before it is a banner, or comes from a login script.
  Message await_greeting() {
    constexpr double time_to_log_in_s = 120;
    constexpr std::size_t longest_banner = 1 << 20;
    for (std::size_t skipped = 0; skipped < longest_banner;) {
      const std::optional<std::string> line = channel_.read_line(time_to_log_in_s);
      if (!line) {
        throw BadMessage("it did not answer within two minutes");
      }
      if (line->starts_with(R"({"opscope":)")) {
        return parse_message(*line);
      }
      skipped += line->size() + 1;
    }
    throw BadMessage("it prints on and on, and not as opscope does");
  }

  void require_our_version(Message greeting) const {
    if (greeting["opscope"] != opscope_version() || greeting["protocol"] != protocol_version) {
      throw NotDeployed(host_,
                        fmt::format("another version of opscope: {} with protocol {}, where this "
                                    "is \"{}\" with protocol {}",
                                    json_text(greeting["opscope"]), json_text(greeting["protocol"]),
                                    opscope_version(), protocol_version));
    }
  }

  /// Pings are counted and not timed, since this process may have been suspended.
  Message receive() {
    for (int unanswered = 0; unanswered <= most_unanswered_pings;) {
      if (since_ping_.seconds() >= client_ping_interval_s) {
        send(Message::object());
        since_ping_ = {};
      }
      const std::optional<std::string> line = channel_.read_line(client_ping_interval_s);
      unanswered = line ? 0 : unanswered + 1;
      ssh_.pass_on_complaints();  // What the server's workers print.
      if (Message message = line ? parse_message(*line) : Message(); !message.empty()) {
        return message;
      }
    }
    throw BadMessage("it has gone silent, or the network has");
  }

  void send(const Message& message) {
    send_message(channel_, message, most_unanswered_pings * client_ping_interval_s);
  }

  std::string host_;
  Child ssh_;
  Channel channel_;
  std::stop_token stop_;
  Stopwatch since_ping_;
};

template <class T>
T result_as(const Message& result) {
  try {
    return result.get<T>();
  } catch (const std::runtime_error& error) {
    throw BadMessage(fmt::format("a message is garbled: {}", error.what()));
  }
}

Message describe_cases(std::span<const Case> cases) {
  Message described = Message::array();
  for (const Case& one : cases) {
    described.push_back({{"key", one.key()}, {"fill", one.fill}});
  }
  return described;
}

/// The device and the settings, added to `request`.
Message with_set_up(Message request, const DeviceInfo& device, RunSettings settings) {
  settings.device.plug_ins = settings.device.plug_ins.for_a_server();
  request.update({{"device", device.id}, {"name", device.name}, {"settings", settings}});
  return request;
}

class ServerSession final : public Session {
 public:
  ServerSession(const DeviceInfo& device, const RunSettings& settings, const std::stop_token& stop)
      : connection_(device.host, stop),
        threads_(
            connection_.call(with_set_up({{"call", "open"}}, device, settings), result_as<int>)) {}

  int threads() const override { return threads_; }
  bool is_shared() const override { return is_shared_; }

  std::vector<std::string> algorithms(const Case& one) override {
    return connection_.call({{"call", "algorithms"}, {"key", one.key()}},
                            result_as<std::vector<std::string>>);
  }

  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes) override {
    try {
      return connection_.call({{"call", "ceilings"}, {"dtypes", dtypes}}, result_as<Ceilings>);
    } catch (const Stopped&) {
      return {};
    }
  }

  bool measure(std::span<const Case> cases, const RunObserver& observer) override {
    const auto on_result = [&](std::size_t /*side*/, std::size_t position, const Result& result) {
      observer.on_result(position, result);
    };
    return follow({{"call", "measure"}, {"cases", describe_cases(cases)}}, cases.size(),
                  {on_result, observer.on_progress});
  }

  bool measure_paired(const PairedPlan& plan, const PairedObserver& observer) override {
    Message sides = Message::array();
    for (const auto& [device, settings, cases] : plan.sides) {
      sides.push_back(with_set_up({{"cases", describe_cases(cases)}}, device, settings));
    }
    return follow({{"call", "measure_paired"}, {"sides", sides}, {"question", plan.question}},
                  plan.sides[0].cases.size(), observer);
  }

 private:
  /// Passes on the events of a request to measure so many cases.
  bool follow(const Message& request, std::size_t cases, const PairedObserver& observer) {
    const auto on_event = [&](const Message& event) {
      const std::size_t position = event.at("position");
      const std::size_t side = event.value("side", 0U);
      if (position >= cases || side > 1) {
        throw BadMessage("a message is garbled: it is about a case that the run does not have");
      }
      if (event.contains("measured")) {
        is_shared_ = event.at("shared");
        observer.on_result(side, position, result_as<Result>(event.at("measured")));
      } else {
        observer.on_progress({number_from(event.at("fraction")),
                              number_from(event.at("seconds_left")), position, event.at("round")});
      }
    };
    try {
      return connection_.call(request, result_as<bool>, on_event);
    } catch (const Stopped&) {
      return false;
    } catch (const InputError& error) {
      throw ConnectionLost(error.what());  // The run has begun, and keeps what it has.
    }
  }

  Connection connection_;
  int threads_;
  bool is_shared_ = false;
};

}  // namespace

std::vector<DeviceInfo> list_server_devices(const std::string& host, const DeviceOptions& options,
                                            bool only_cpu, const std::stop_token& stop) {
  const auto read = [&](const Message& result) {
    auto devices = result_as<std::vector<DeviceInfo>>(result);
    if (devices.empty()) {
      throw BadMessage("a message is garbled: it lists no device");
    }
    for (DeviceInfo& device : devices) {
      device.host = host;
    }
    return devices;
  };
  DeviceOptions packed = options;
  packed.plug_ins = options.plug_ins.for_a_server();
  try {
    return Connection(host, stop)
        .call({{"call", "devices"}, {"options", packed}, {"only_cpu", only_cpu}}, read);
  } catch (const ConnectionLost& error) {
    throw InputError(error.what());
  }
}

std::unique_ptr<Session> open_server_session(const DeviceInfo& device, const RunSettings& settings,
                                             const std::stop_token& stop) {
  try {
    return std::make_unique<ServerSession>(device, settings, stop);
  } catch (const ConnectionLost& error) {
    throw InputError(error.what());
  }
}

}  // namespace opscope
