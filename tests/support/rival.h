#pragma once

#include <thread>
#include <vector>

#include "engine/base/units.h"

namespace opscope::test {

/// As long as they live, these threads each take a core, and stream through more memory than the
/// caches hold.
inline std::vector<std::jthread> start_rivals(unsigned count) {
  std::vector<std::jthread> rivals;
  while (rivals.size() < count) {
    rivals.emplace_back([](const std::stop_token& stop) {
      std::vector<double> data(16 * mebibyte);
      while (!stop.stop_requested()) {
        for (volatile double& value : data) {
          value = value * 0.5 + 1;
        }
      }
    });
  }
  return rivals;
}

}  // namespace opscope::test
