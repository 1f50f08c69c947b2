#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backends/ceilings.h"
#include "engine/backends/clocks.h"
#include "engine/backends/kernel.h"
#include "engine/problem/problem.h"
#include "kernels/distribution.h"

namespace opscope {

/// Facts about hardware and software, stored with each run.
using MachineRecord = std::map<std::string, std::string>;

/// Op names, each with the dtypes that are taken; with none, all of the op's.
using Coverage = std::map<std::string, std::vector<Dtype>, std::less<>>;

/// The same dtypes for each op.
Coverage covering(const std::vector<std::string>& ops, const std::vector<Dtype>& dtypes);

struct ImplementationInfo {
  std::string name;
  Coverage coverage;
  bool requantizes = false;  ///< Whether it also writes an output type other than the usual one.

  bool knows(const Problem& problem) const;
  bool covers(const Problem& problem) const;
  /// Throws Unsupported unless it covers the problem.
  void require(const Problem& problem) const;
};

/// Something that a device needs and the machine does not have.
struct Lack {
  std::string what;     ///< "no cuDNN 9 was found".
  std::string command;  ///< A shell command that gets it. Empty if there is none.
};

/// What can be said of a device without opening it.
struct DeviceInfo {
  std::string id;  ///< "cpu", "cuda:0".
  std::string name;
  std::string unavailable;  ///< Why it cannot be used. Empty if it can.
  std::vector<ImplementationInfo> implementations;
  std::vector<Dtype> dtypes;  ///< Those that it can run.
  MachineRecord record;
  std::int64_t memory_bytes = 0;  ///< Its own memory; 0 if it uses the host's.
  double nominal_flops = 0;       ///< A rough rate per second, only for estimating a run's length.
  std::string bus_id;             ///< Of a GPU.
  std::vector<Lack> lacks;        ///< A usable device can have some too.
  bool has_driver = false;        ///< Of a GPU: whether NVIDIA's driver is installed.
  bool has_card = false;          ///< Of a GPU: whether the machine has a card of NVIDIA's.

  bool usable() const { return unavailable.empty(); }
  /// Throws an InputError unless it has one of this name.
  const ImplementationInfo& implementation(std::string_view wanted) const;
};

/// A tensor of random values with its step, drawn by the CPU.
Tensor draw_on_host(const Distribution& distribution, std::uint64_t seed, const TensorSpec& spec);

struct DeviceOptions {
  int threads = 0;  ///< 0 for the default.
  std::int64_t workspace_limit = std::int64_t{1} << 30;
  std::string isa;  ///< What `limit_cpu_isa` was given, for the record.

  std::string algorithm;  ///< For one plan: the only one to take.

  /// Throws Unsupported if `bytes` is past the limit.
  void require_workspace(std::int64_t bytes) const;
};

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
  virtual std::optional<Clocks> clocks() { return std::nullopt; }
  /// Pushes a kernel's data out of the caches. Returns the µs that this took.
  virtual double evict_caches() = 0;
  /// The error after which this process can no longer use it. Empty while it works.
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
