#include "engine/backends/plugins/time_guard.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "engine/base/text.h"

namespace opscope {
namespace {

/// So long, idle threads may spin.
constexpr double grace_us = 20e3;

/// 0 for that of a thread or a process that has ended.
double kernel_clock_us(clockid_t clock) {
  timespec now{};
  syscall(SYS_clock_gettime, clock, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

/// As Linux numbers them.
clockid_t cpu_clock_of(int task, bool is_thread) {
  return -8 * (task + 1) + (is_thread ? 6 : 2);
}

}  // namespace

double system_clock_us() {
  return kernel_clock_us(CLOCK_MONOTONIC);
}

FamilyClock::FamilyClock() {
  for (std::vector<int> waiting{getpid()}; !waiting.empty();) {
    const int process = waiting.back();
    waiting.pop_back();
    std::error_code gone;
    for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", process), gone);
         task != std::filesystem::directory_iterator(); task.increment(gone)) {
      if (process == getpid()) {
        threads_.push_back(cpu_clock_of(std::stoi(task->path().filename()), true));
      }
      std::ifstream started(task->path() / "children");
      for (int child = 0; started >> child;) {
        children_.push_back(cpu_clock_of(child, false));
        waiting.push_back(child);
      }
    }
  }
}

FamilyClock::Reading FamilyClock::read() const {
  // These come first: the system books a running thread's time only at its ticks, or when asked.
  double known_threads_us = 0;
  for (const clockid_t thread : threads_) {
    known_threads_us += kernel_clock_us(thread);
  }
  rusage ended{};
  getrusage(RUSAGE_CHILDREN, &ended);
  double us = kernel_clock_us(CLOCK_PROCESS_CPUTIME_ID);
  for (const timeval& part : {ended.ru_utime, ended.ru_stime}) {
    us += static_cast<double>(part.tv_sec) * 1e6 + static_cast<double>(part.tv_usec);
  }
  for (const clockid_t child : children_) {
    us += kernel_clock_us(child);
  }
  return {us, known_threads_us};
}

double ThreadCheck::busy_cpus() const {
  return all_.wall_us > grace_us ? (all_.cpu_us + waited_us_) / all_.wall_us : 1;
}

bool ThreadCheck::admits(double wall_us, double cpu_us) {
  const double most_cpus = 1.1 * threads_ + 0.25;
  all_ = {all_.wall_us + wall_us, all_.cpu_us + cpu_us};
  if (threads_ == 0 || cpu_us <= most_cpus * wall_us) {
    return true;
  }
  refused_ = {refused_.wall_us + wall_us, refused_.cpu_us + cpu_us};
  constexpr double telling_share = 0.2;
  if (refused_.cpu_us > most_cpus * refused_.wall_us + threads_ * grace_us &&
      refused_.wall_us > telling_share * all_.wall_us) {
    throw std::runtime_error(
        fmt::format("it took more threads than it was given: {:.1f} CPUs were busy, and it has {}. "
                    "Keep it to that number, or raise --threads. Idle threads that spin count too",
                    refused_.cpu_us / refused_.wall_us, counted(threads_, "thread")));
  }
  return false;
}

double run_by_honest_clock(const std::function<void()>& batch) {
  const double start_us = system_clock_us();
  batch();
  const double end_us = system_clock_us();
  constexpr double rounding_us = 1;
  const double library_us =
      std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch())
          .count();
  if (library_us < end_us - rounding_us || library_us > system_clock_us() + rounding_us) {
    throw std::runtime_error(patched_clock_reason);
  }
  return end_us - start_us;
}

}  // namespace opscope
