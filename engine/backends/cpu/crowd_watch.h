#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>

namespace opscope {

/// What decides whether programs on other CPUs can slow a kernel down.
struct CpuLayout {
  int cpus = 1;
  int cores = 1;
  std::int64_t core_cache_bytes = 0;  ///< Of one core.
};

/// Whether `others` running threads take something from `threads` that stream through so many
/// bytes: a physical core, or a fair part of the shared cache and of the memory's bandwidth.
bool is_crowded(const CpuLayout& layout, int threads, int others, std::int64_t streamed_bytes);

/// Whether `threads` that start now would have to wait for `others`.
bool leaves_too_few_cpus(const CpuLayout& layout, int threads, int others);

/// Watches for programs that run beside ours, and so never make it wait.
class CrowdWatch {
 public:
  CrowdWatch();

  /// The threads that are running or ready to, ours among them. 0 if the system does not say.
  int running() const;
  /// `is_crowded`, by the threads that are running now.
  bool is_crowded_now(int threads, std::int64_t streamed_bytes) const;
  /// `leaves_too_few_cpus`, for a kernel that has only the calling thread between its launches.
  bool would_have_to_wait(int threads) const {
    return leaves_too_few_cpus(layout_, threads, running() - 1);
  }

 private:
  CpuLayout layout_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> load_;
};

}  // namespace opscope
