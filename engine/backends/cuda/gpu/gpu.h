#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/model/clocks.h"
#include "engine/model/tensor.h"
#include "kernels/cuda/common/queue.h"

namespace opscope {

using GpuMemory = std::unique_ptr<void, void (*)(void*)>;

struct GpuTime {
  double us = 0;
  bool hold_expired = false;  ///< The stream went ahead before all the work was queued.
};

/// Everything that needs a real GPU, so that all else can be tested without one.
/// Calls take effect in order.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual cuda::Queue queue() const = 0;
  virtual std::int64_t free_memory() const = 0;
  virtual std::int64_t cache_bytes() const = 0;
  /// Throws OutOfMemory.
  virtual GpuMemory allocate(std::int64_t bytes) = 0;
  // These two are over when they return.
  virtual void upload(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void download(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void copy(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void set_bytes(void* target, std::uint8_t value, std::int64_t bytes) = 0;
  /// Waits for the work that `enqueue` starts, and times it on the GPU's clock. With `held`, the
  /// stream waits until `enqueue` has returned, so that no time passes between launches.
  virtual GpuTime time(const std::function<void()>& enqueue, bool held) = 0;
  /// The same, after untimed work that is held too. So work that has not waited for the stream
  /// comes before `prelude`'s.
  virtual GpuTime time_after(const std::function<void()>& prelude,
                             const std::function<void()>& enqueue, bool held) {
    prelude();
    return time(enqueue, held);
  }
  /// Waits for all streams.
  virtual void wait_for_device() {}
  /// Queues work that pushes everything else out of the L2 cache, and leaves it clean.
  virtual void evict_cache() = 0;
  virtual std::optional<Clocks> clocks() = 0;
  // These three are as in Device.
  virtual void mark(const std::string& /*name*/, const std::function<void()>& work) { work(); }
  virtual std::optional<double> others_share() { return std::nullopt; }
  virtual std::optional<EnergyReading> energy() { return std::nullopt; }
  /// The error that has broken the context for good. Empty while it works.
  virtual std::string fault() = 0;

  /// Waits for the work that `enqueue` starts.
  void run(const std::function<void()>& enqueue) { time(enqueue, false); }

  /// A profiler runs one kernel at a time, so it would wait out every hold.
  void forbid_holds() { allows_holds_ = false; }
  bool allows_holds() const { return allows_holds_; }

 private:
  bool allows_holds_ = true;
};

}  // namespace opscope
