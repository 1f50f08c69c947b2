#include "engine/supervisor/servers/server.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <mutex>
#include <thread>

#include "engine/base/stopwatch.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/model/run.h"
#include "engine/model/set_up/workspace.h"
#include "engine/protocol/messages.h"
#include "engine/protocol/server_calls.h"
#include "engine/supervisor/definitions/defined_operator.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/servers/packing.h"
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

template <class T>
T result_as(const Message& result) {
  try {
    return result.get<T>();
  } catch (const std::runtime_error& error) {
    throw BadMessage(fmt::format("a message is garbled: {}", error.what()));
  }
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

  /// `on_event` gets whatever comes before the reply. Throws ConnectionLost for a malformed
  /// message.
  template <class Call>
  typename Call::Reply ask(const Call& call,
                           const std::function<void(const Message&)>& on_event = {}) {
    try {
      send(request_for(call));
      for (;;) {
        const Message message = receive();
        if (is_result(message)) {
          return result_as<typename Call::Reply>(message.at("result"));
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
    if (greeting["opscope"] != opscope_version() ||
        greeting["protocol"] != server_calls::protocol_version) {
      throw NotDeployed(host_,
                        fmt::format("another version of opscope: {} with protocol {}, where this "
                                    "is \"{}\" with protocol {}",
                                    json_text(greeting["opscope"]), json_text(greeting["protocol"]),
                                    opscope_version(), server_calls::protocol_version));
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

/// Asks a server about the user's ops, so that this machine needs no Python.
class DefinitionsOnServer {
 public:
  DefinitionsOnServer(std::string host, DeviceOptions options)
      : host_(std::move(host)), options_(std::move(options)) {
    options_.plug_ins.files.clear();
  }

  Message ask(const Message& request, const std::stop_token& /*stop*/) {
    const std::scoped_lock lock(mutex_);
    // A server hangs up on a client that has been silent for a minute.
    for (bool is_fresh = false;;) {
      if (!connection_) {
        connection_.emplace(host_, std::stop_token());
        is_fresh = true;
      }
      try {
        return connection_->ask(server_calls::AskDefinitions{options_, request});
      } catch (const ConnectionLost& error) {
        connection_.reset();
        if (is_fresh) {
          throw InputError(error.what());
        }
      }
    }
  }

 private:
  std::string host_;
  DeviceOptions options_;
  std::mutex mutex_;
  std::optional<Connection> connection_;
};

server_calls::CaseKeys keys_of(std::span<const Case> cases) {
  server_calls::CaseKeys keys(cases.size());
  std::ranges::transform(cases, keys.begin(),
                         [](const Case& one) { return std::pair(one.key(), one.fill); });
  return keys;
}

server_calls::SetUp set_up_of(const DeviceInfo& device, RunSettings settings) {
  settings.device = with_workspace_limit(settings.device, device);
  settings.device.plug_ins = for_a_server(settings.device.plug_ins);
  return {device.id, device.name, settings};
}

class ServerSession final : public Session {
 public:
  ServerSession(const DeviceInfo& device, const RunSettings& settings, const std::stop_token& stop)
      : connection_(device.host, stop),
        threads_(connection_.ask(server_calls::Open{set_up_of(device, settings)})) {}

  int threads() const override { return threads_; }
  bool is_shared() const override { return is_shared_; }

  std::vector<std::string> algorithms(const Case& one) override {
    return connection_.ask(server_calls::ListAlgorithms{one.key()});
  }

  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes) override {
    try {
      return connection_.ask(server_calls::MeasureCeilings{dtypes});
    } catch (const Stopped&) {
      return {};
    }
  }

  bool measure(std::span<const Case> cases, const RunObserver& observer) override {
    const auto on_result = [&](std::size_t /*side*/, std::size_t position, const Result& result) {
      observer.on_result(position, result);
    };
    return follow(server_calls::Measure{keys_of(cases)}, cases.size(),
                  {on_result, observer.on_progress});
  }

  bool measure_paired(const PairedPlan& plan, const PairedObserver& observer) override {
    const auto& [a, b] = plan.sides;
    return follow(server_calls::MeasurePaired{{set_up_of(a.device, a.settings),
                                               set_up_of(b.device, b.settings)},
                                              {keys_of(a.cases), keys_of(b.cases)},
                                              plan.question},
                  a.cases.size(), observer);
  }

 private:
  /// Passes on the events of a request to measure so many cases.
  template <class Call>
  bool follow(const Call& call, std::size_t cases, const PairedObserver& observer) {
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
      return connection_.ask(call, on_event);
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
  DeviceOptions packed = options;
  packed.plug_ins = for_a_server(options.plug_ins);
  try {
    std::vector<DeviceInfo> devices =
        Connection(host, stop).ask(server_calls::ListDevices{packed, only_cpu});
    if (devices.empty()) {
      throw ConnectionLost(
          fmt::format("gave up on {}: a message is garbled: it lists no device", host));
    }
    const Operators defined = make_defined_operators(
        devices.front().definitions,
        std::bind_front(&DefinitionsOnServer::ask,
                        std::make_shared<DefinitionsOnServer>(host, options)));
    for (DeviceInfo& device : devices) {
      device.host = host;
      device.defined = defined;
    }
    return devices;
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
