#pragma once

#include "engine/protocol/messages.h"
#include "engine/supervisor/process/child.h"

namespace opscope {

/// What stands for a plug-in where a back end is named.
inline std::string plug_in_backend(const std::string& name) {
  return "plug-in " + name;
}

/// The supervisor's end of one worker process. Use it on the thread that made it, since the worker
/// ends with that thread.
class Worker {
 public:
  /// For what has no size to go by: starting, loading a library, measuring the ceilings.
  static constexpr double usual_patience_s = 120;
  /// A plug-in may compile and tune itself when it is loaded, or in its first launch.
  static constexpr double plug_in_patience_s = 300;

  /// A profiled one is never paused, and gets the time to write its report at the end.
  Worker(const DeviceOptions& options, const std::string& backend, const std::stop_token& stop,
         bool profiled = false);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  bool is_alive() const { return alive_; }
  /// Where a plug-in's worker had its segmentation fault.
  std::optional<std::int64_t> bad_address() const { return bad_address_; }

  /// The request's result. Throws what the worker met. If the worker ends, is silent for
  /// `patience_s` or breaks its device, throws WorkerDied. On a stop it is killed, and throws
  /// Stopped.
  Message call(const Message& request, double patience_s);
  /// The same for one of the `worker_calls`. `about` is added to its request.
  template <class Call>
  typename Call::Reply ask(Call asked, double patience_s = usual_patience_s,
                           Message about = Message::object()) {
    about.update(request_for(std::move(asked)));
    return call(about, patience_s).template get<typename Call::Reply>();
  }

 private:
  Message exchange(const Message& request, double patience_s);
  [[noreturn]] void die(const std::string& cause);

  std::unique_ptr<Child> child_;
  Channel channel_;
  bool profiled_;
  bool alive_ = true;
  std::optional<std::int64_t> bad_address_;
};

/// Runs one of our scripts, with its arguments, in the user's interpreter. Throws an InputError.
std::unique_ptr<Child> start_python(Child::Kind kind, const DeviceOptions& options,
                                    std::vector<std::string> script);

}  // namespace opscope
