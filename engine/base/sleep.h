#pragma once

#include <chrono>
#include <condition_variable>
#include <stop_token>

namespace opscope {

/// Returns false, and at once, if a stop is asked for.
inline bool sleep_unless_stopped(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace opscope
