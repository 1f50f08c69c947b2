#pragma once

#include <sched.h>

#include "engine/backends/cpu/wait_watch.h"

namespace opscope {

/// Sets the calling thread's OpenMP team for as long as it lives, and watches how the system's
/// scheduler treats it.
///
/// A team that takes every CPU gets a thread pinned to each. Otherwise any other process would
/// crowd two of them onto one CPU, where each spins through its time slice waiting for the other.
class ThreadTeam {
 public:
  explicit ThreadTeam(int threads);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  double take_wait_us() { return waits_.take_wait_us(); }

 private:
  int threads_before_;
  cpu_set_t allowed_{};
  bool pinned_ = false;
  WaitWatch waits_;
};

}  // namespace opscope
