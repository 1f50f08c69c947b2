#pragma once

#include <ctime>
#include <functional>
#include <vector>

namespace opscope {

/// The system's monotonic clock, from the kernel itself, past whatever a library has patched.
double system_clock_us();

inline constexpr const char* patched_clock_reason =
    "it changed the clock: the time in its process disagrees with the system's";

/// The CPU time of this process, of those that it has started, and of theirs.
class FamilyClock {
 public:
  struct Reading {
    double all_us = 0;
    double known_threads_us = 0;  ///< The part of the threads of this process that it has found.
  };

  /// Looks for the threads and processes that there are now.
  FamilyClock();

  Reading read() const;

 private:
  std::vector<clockid_t> threads_;
  std::vector<clockid_t> children_;
};

/// Judges batches of a plug-in's launches by the CPUs that they kept busy. Other programs can only
/// lower that number, so a batch above its limit is proof, however busy the machine is.
class ThreadCheck {
 public:
  explicit ThreadCheck(int threads) : threads_(threads) {}

  /// Whether the batch kept to its threads. A few may fail, since a library's idle threads spin for
  /// a while after it starts. Beyond that, it throws std::runtime_error.
  bool admits(double wall_us, double cpu_us);

  /// For a part of a batch in which the kernel was ready to run, and had no CPU.
  void note_wait(double us) { waited_us_ += us; }
  /// How many CPUs the batches so far have kept busy or waited for. 1 until they have taken long
  /// enough to tell.
  double busy_cpus() const;

 private:
  struct Spent {
    double wall_us = 0;
    double cpu_us = 0;
  };

  int threads_;
  Spent all_;
  Spent refused_;
  double waited_us_ = 0;
};

/// Returns the µs that the batch took. Throws std::runtime_error if the clock has been changed.
double run_by_honest_clock(const std::function<void()>& batch);

}  // namespace opscope
