#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "engine/backends/cuda/cudnn_planner.h"

namespace opscope {

using GpuMemory = std::unique_ptr<void, void (*)(void*)>;

/// Everything that needs a real GPU, so that all else can be tested without one.
/// Calls take effect in order.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual cudnn::Target target() const = 0;
  virtual std::int64_t free_memory() const = 0;

  /// Throws OutOfMemory.
  virtual GpuMemory allocate(std::int64_t bytes) = 0;
  // The copies are over when they return.
  virtual void upload(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void download(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void set_bytes(void* target, std::uint8_t value, std::int64_t bytes) = 0;

  virtual void execute(const cudnn::Launch& launch) = 0;
  /// Waits for the work that `enqueue` starts, and returns its µs on the GPU's clock.
  virtual double time_us(const std::function<void()>& enqueue) = 0;
};

}  // namespace opscope
