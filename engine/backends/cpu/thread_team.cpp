#include "engine/backends/cpu/thread_team.h"

#include <omp.h>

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

}  // namespace

ThreadTeam::ThreadTeam(int threads) : threads_before_(omp_get_max_threads()) {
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
