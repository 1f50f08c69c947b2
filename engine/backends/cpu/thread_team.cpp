#include "engine/backends/cpu/thread_team.h"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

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

ThreadTeam::ThreadTeam(int threads) : threads_before_(omp_get_max_threads()), members_(threads) {
  pinned_ = sched_getaffinity(0, sizeof(allowed_), &allowed_) == 0 &&
            CPU_COUNT(&allowed_) == threads && omp_get_proc_bind() == omp_proc_bind_false;
  omp_set_num_threads(threads);
#pragma omp parallel
  {
    if (pinned_) {
      const cpu_set_t own = one_of(allowed_, omp_get_thread_num());
      sched_setaffinity(0, sizeof(own), &own);
    }
    members_[omp_get_thread_num()].statistics = {std::fopen("/proc/thread-self/schedstat", "re"),
                                                 std::fclose};
  }
}

ThreadTeam::~ThreadTeam() {
  if (pinned_) {
#pragma omp parallel
    sched_setaffinity(0, sizeof(allowed_), &allowed_);
  }
  omp_set_num_threads(threads_before_);
}

double ThreadTeam::take_wait_us() {
  double longest_ns = 0;
  for (Member& member : members_) {
    // Its time on a CPU, its time waiting for one, and its time slices.
    std::array<char, 80> text{};
    if (member.statistics &&
        pread(fileno(member.statistics.get()), text.data(), text.size() - 1, 0) > 0) {
      char* second = nullptr;
      std::strtoull(text.data(), &second, 10);
      const auto waited_ns = static_cast<double>(std::strtoull(second, nullptr, 10));
      longest_ns = std::max(longest_ns, waited_ns - member.waited_ns);
      member.waited_ns = waited_ns;
    }
  }
  return longest_ns / 1e3;
}

}  // namespace opscope
