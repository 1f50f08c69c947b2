#pragma once

#include <sched.h>

#include <cstdio>
#include <memory>
#include <vector>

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

  /// The longest that one thread was ready to run and had no CPU, since the last call.
  double take_wait_us();

 private:
  struct Member {
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> statistics{nullptr, nullptr};
    double waited_ns = 0;
  };

  int threads_before_;
  cpu_set_t allowed_{};
  bool pinned_ = false;
  std::vector<Member> members_;
};

}  // namespace opscope
