#include "engine/backends/cpu/thread_team.h"

#include <fmt/format.h>
#include <omp.h>

#include <latch>
#include <thread>
#include <vector>

namespace opscope {
namespace {

/// Just the `number`th of the CPUs in `allowed`.
cpu_set_t one_of(const cpu_set_t& allowed, int number) {
  cpu_set_t chosen{};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) && number-- == 0) {
      CPU_SET(cpu, &chosen);
    }
  }
  return chosen;
}

/// OpenMP ends the process if it cannot start a thread, so a team larger than usual is tried first.
void require_room_for(int threads) {
  std::latch all_started(1);
  std::vector<std::jthread> trial;
  trial.reserve(threads);
  try {
    while (std::ssize(trial) < threads - 1) {
      trial.emplace_back([&] { all_started.wait(); });
    }
  } catch (const std::system_error& error) {
    all_started.count_down();
    throw std::runtime_error(
        fmt::format("only {} of {} threads could start ({}); choose fewer, or raise the limits "
                    "that ulimit shows",
                    trial.size() + 1, threads, error.what()));
  }
  all_started.count_down();
}

}  // namespace

ThreadTeam::ThreadTeam(int threads) : threads_before_(omp_get_max_threads()) {
  if (threads > omp_get_num_procs()) {
    require_room_for(threads);
  }
  pinned_ = sched_getaffinity(0, sizeof(allowed_), &allowed_) == 0 &&
            CPU_COUNT(&allowed_) == threads && omp_get_proc_bind() == omp_proc_bind_false;
  omp_set_num_threads(threads);
#pragma omp parallel
  {
    if (pinned_) {
      const cpu_set_t own = one_of(allowed_, omp_get_thread_num());
      sched_setaffinity(0, sizeof(own), &own);
    }
#pragma omp critical
    waits_.add("/proc/thread-self");
  }
}

ThreadTeam::~ThreadTeam() {
  if (pinned_) {
#pragma omp parallel
    sched_setaffinity(0, sizeof(allowed_), &allowed_);
  }
  omp_set_num_threads(threads_before_);
}

}  // namespace opscope
