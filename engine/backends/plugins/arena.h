#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/clocks.h"
#include "engine/model/warning.h"

namespace opscope {

/// Memory for one tensor, between two bands that a kernel must leave alone.
struct FencedMemory {
  std::shared_ptr<void> owner;
  std::byte* data = nullptr;
  std::int64_t bytes = 0;
  std::int64_t band_before = 0;
  std::int64_t band_after = 0;
};

/// Where a plug-in's tensors live and its launches are timed: the host, or a GPU.
class Arena {
 public:
  /// On the host, one end of a tensor lies next to a page that cannot be touched.
  enum class TightEnd : std::uint8_t { back, front };
  /// How much cannot be touched there, beyond each band.
  static constexpr std::int64_t guard_bytes = 1 << 20;

  /// Times one plug-in's launches.
  class Timer {
   public:
    virtual ~Timer() = default;
    /// The µs of one launch. `prelude` comes first, and is not timed.
    virtual double time_us(const std::function<void()>& prelude,
                           const std::function<void()>& launch) = 0;
    virtual std::vector<Warning> warnings() const { return {}; }
  };

  virtual ~Arena() = default;

  /// Its number, if it is a GPU.
  virtual std::optional<int> gpu() const { return std::nullopt; }
  virtual void* stream() const { return nullptr; }
  virtual std::int64_t free_memory() const { return 0; }
  virtual std::optional<Clocks> clocks() { return std::nullopt; }
  // These five are as in Device.
  virtual void expect_profiler() {}
  virtual void mark(const std::string& /*name*/, const std::function<void()>& work) { work(); }
  virtual std::optional<double> others_share() { return std::nullopt; }
  virtual std::string fault() { return ""; }
  virtual double evict_caches() = 0;

  /// Throws OutOfMemory or std::bad_alloc.
  virtual FencedMemory allocate(std::int64_t bytes, TightEnd tight) = 0;
  // These two are over when they return.
  virtual void write(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void read(void* target, const void* source, std::int64_t bytes) = 0;
  // These two may be a part of a prelude.
  virtual void fill(void* target, std::uint8_t value, std::int64_t bytes) = 0;
  /// The two must not overlap, nor be longer than `reserve_swap` was told.
  virtual void swap(std::byte* one, std::byte* other, std::int64_t bytes) = 0;
  virtual void reserve_swap(std::int64_t /*bytes*/) {}

  virtual std::unique_ptr<Timer> make_timer() = 0;
  /// How long work that a launch has started went on after the stream had none left.
  virtual double stray_work_us(const std::function<void()>& /*launch*/) { return 0; }
};

std::unique_ptr<Arena> make_host_arena();

}  // namespace opscope
