#pragma once

#include <condition_variable>
#include <functional>
#include <stop_token>
#include <thread>

namespace opscope {

/// Asks for a stop after some seconds, or as soon as `outer` does.
class Deadline {
 public:
  Deadline(double seconds, const std::stop_token& outer)
      : forward_(outer, [this] { source_.request_stop(); }),
        timer_([this, seconds](const std::stop_token& ended) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(
              lock, ended, std::chrono::duration<double>(seconds), [] { return false; });
          source_.request_stop();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> forward_;
  std::jthread timer_;
};

}  // namespace opscope
