#include "engine/app/signal_watcher.h"

#include <pthread.h>

#include <csignal>
#include <optional>

#include "engine/base/stopwatch.h"

namespace opscope {
namespace {

/// Ignored by default and used by nothing else here, so it can wake the watcher to end it.
constexpr int wake_signal = SIGURG;

/// `timeout` and terminals can deliver one request twice, to the process and to its group.
constexpr double repeat_delay_s = 0.2;

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, wake_signal);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    sigaction(number, nullptr, &current);
    if (number != SIGHUP || current.sa_handler != SIG_IGN) {  // As under nohup.
      sigaddset(&signals, number);
    }
  }
  return signals;
}

void end_process_by(int number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
}

}  // namespace

SignalWatcher::SignalWatcher(std::function<void()> on_signal) {
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::jthread([signals, on_signal = std::move(on_signal)](const std::stop_token& stop) {
    std::optional<Stopwatch> since_first;
    for (int number = 0; sigwait(&signals, &number) == 0 && !stop.stop_requested();) {
      if (number != wake_signal && !since_first) {
        since_first.emplace();
        on_signal();
      } else if (number != wake_signal && since_first->seconds() > repeat_delay_s) {
        end_process_by(number);
      }
    }
  });
}

SignalWatcher::~SignalWatcher() {
  thread_.request_stop();
  pthread_kill(thread_.native_handle(), wake_signal);
}

}  // namespace opscope
