#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backends/kernel.h"
#include "engine/model/ceilings.h"
#include "engine/model/clocks.h"
#include "engine/model/problem.h"
#include "kernels/distribution.h"

namespace opscope {

/// A tensor of random values with its step, drawn by the CPU.
Tensor draw_on_host(const Distribution& distribution, std::uint64_t seed, const TensorSpec& spec);

/// Clocks need about this long to rise under load.
inline constexpr double device_warm_up_s = 0.15;

/// An open device. Use it, and its kernels, only on the thread that opened it.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  /// The CPU threads that compute; 0 on a GPU.
  virtual int threads() const = 0;
  /// Until the next call; 0 for the number that it was opened with. Only a CPU has threads.
  virtual void use_threads(int /*count*/) {}
  /// Its own memory that is free now; 0 if it uses the host's.
  virtual std::int64_t free_memory() const = 0;
  /// The time of the pace probe in µs, if the device has one.
  virtual std::optional<double> pace_probe_us() = 0;
  /// How long other processes kept one of its threads from a CPU, since the last call.
  virtual std::optional<double> take_wait_us() { return std::nullopt; }
  /// Whether programs on other CPUs may be slowing a kernel that streams through so many bytes.
  virtual bool is_crowded(std::int64_t /*streamed_bytes*/) { return false; }
  virtual std::optional<Clocks> clocks() { return std::nullopt; }
  /// Of a GPU: the share of its time that other programs have lately taken.
  virtual std::optional<double> others_share() { return std::nullopt; }
  /// Its counter of energy, if it has one for itself alone.
  virtual std::optional<EnergyReading> energy() { return std::nullopt; }
  /// Pushes a kernel's data out of the caches. Returns the µs that this took.
  virtual double evict_caches() = 0;
  /// The error after which this process can no longer use it. Empty while it works. A worker that
  /// has one ends.
  virtual std::string fault() { return ""; }
  /// A tensor of random values with its step, in the memory that this device computes on.
  virtual Tensor draw(const Distribution& distribution, std::uint64_t seed, const TensorSpec& spec);
  /// Keeps it busy for this long, so that its clocks rise. By default it runs the pace probe.
  virtual void warm_up(double seconds);
  /// From now on it does nothing for the timing's sake that would stall a profiler or a sanitizer.
  virtual void expect_profiler() {}
  /// Does `work` inside a range that a profiler shows, if the device has such.
  virtual void mark(const std::string& /*name*/, const std::function<void()>& work) { work(); }

  /// Chooses how to compute a case, without allocating its tensors. Throws Unsupported.
  virtual std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) = 0;
  /// The names of all of a library's algorithms for a problem, its own first choice first. Empty
  /// where there is no choice.
  virtual std::vector<std::string> algorithms(const Problem& /*problem*/,
                                              std::string_view /*impl*/) {
    return {};
  }
  /// As `plan`, with one of those.
  virtual std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                                 const std::string& algorithm);
  /// Takes a fraction of a second. Compute is measured for these dtypes only, and a level of memory
  /// only if that fits in `room`.
  virtual Ceilings measure_ceilings(const std::vector<Dtype>& /*dtypes*/,
                                    const Footprint& /*room*/) {
    return {};
  }
};

}  // namespace opscope
