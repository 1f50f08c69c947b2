#pragma once

#include <functional>
#include <thread>

namespace opscope {

/// Turns the first SIGINT, SIGTERM or SIGHUP into a call on a thread of its own, so that a run can
/// stop and keep its results. A second one ends the process as usual.
///
/// Make it before any other thread exists: threads inherit its signal mask.
class SignalWatcher {
 public:
  explicit SignalWatcher(std::function<void()> on_signal);
  SignalWatcher(const SignalWatcher&) = delete;
  SignalWatcher& operator=(const SignalWatcher&) = delete;
  ~SignalWatcher();

 private:
  std::jthread thread_;
};

}  // namespace opscope
