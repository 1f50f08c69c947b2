#pragma once

#include <functional>

namespace opscope {

/// The system's monotonic clock, from the kernel itself, past whatever a library has patched.
double system_clock_us();

inline constexpr const char* patched_clock_reason =
    "it changed the clock: the time in its process disagrees with the system's";

/// Watches the clock and the use of the CPUs around batches of a plug-in's launches.
class TimeGuard {
 public:
  /// With 0 threads, the CPUs are not watched.
  explicit TimeGuard(int threads) : threads_(threads) {}

  /// Returns the µs that the batch took. Throws std::runtime_error if the clock has been changed,
  /// or if the batches so far have kept more threads busy than are allowed.
  double run(const std::function<void()>& batch);
  /// How many CPUs the batches so far have kept busy. 1 until they have taken long enough to tell.
  double busy_cpus() const;

 private:
  int threads_;
  double wall_us_ = 0;
  double cpu_us_ = 0;
};

}  // namespace opscope
