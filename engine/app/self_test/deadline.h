#pragma once

#include <functional>
#include <stop_token>
#include <thread>

#include "engine/base/sleep.h"

namespace opscope {

/// Asks for a stop after some seconds, or as soon as `outer` does.
class Deadline {
 public:
  Deadline(double seconds, const std::stop_token& outer)
      : forward_(outer, [this] { source_.request_stop(); }),
        timer_([this, seconds](const std::stop_token& ended) {
          sleep_unless_stopped(seconds, ended);
          source_.request_stop();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> forward_;
  std::jthread timer_;
};

}  // namespace opscope
