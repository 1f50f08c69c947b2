#include "engine/backends/plugins/time_guard.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <ctime>

#include "engine/base/text.h"

namespace opscope {
namespace {

/// The system books other threads' time only at its ticks.
constexpr double ticks_us = 20e3;

double kernel_clock_us(clockid_t clock) {
  timespec now{};
  syscall(SYS_clock_gettime, clock, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

}  // namespace

double system_clock_us() {
  return kernel_clock_us(CLOCK_MONOTONIC);
}

double TimeGuard::busy_cpus() const {
  return wall_us_ > ticks_us ? cpu_us_ / wall_us_ : 1;
}

double TimeGuard::run(const std::function<void()>& batch) {
  const double start_us = system_clock_us();
  const double cpu_start_us = kernel_clock_us(CLOCK_PROCESS_CPUTIME_ID);
  batch();
  cpu_us_ += kernel_clock_us(CLOCK_PROCESS_CPUTIME_ID) - cpu_start_us;
  const double end_us = system_clock_us();
  wall_us_ += end_us - start_us;

  constexpr double rounding_us = 1;
  const double own_us =
      std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch())
          .count();
  if (own_us < end_us - rounding_us || own_us > system_clock_us() + rounding_us) {
    throw std::runtime_error(patched_clock_reason);
  }
  if (threads_ > 0 && cpu_us_ > (1.1 * threads_ + 0.25) * wall_us_ + threads_ * ticks_us) {
    throw std::runtime_error(
        fmt::format("it took more threads than it was given: {:.1f} CPUs were busy, and it has {}. "
                    "Keep it to that number, or raise --threads. Idle threads that spin count too",
                    cpu_us_ / wall_us_, counted(threads_, "thread")));
  }
  return end_us - start_us;
}

}  // namespace opscope
