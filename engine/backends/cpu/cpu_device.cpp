#include "engine/backends/cpu/cpu_device.h"

#include <cpuinfo.h>
#include <omp.h>

#include <algorithm>
#include <cmath>

#include "engine/backends/cpu/cpu_ceilings.h"
#include "engine/backends/cpu/crowd_watch.h"
#include "engine/backends/cpu/thread_team.h"
#include "engine/base/host_limits.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "kernels/cpu/eviction.h"
#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/pace_probe.h"

namespace opscope {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice(CpuLibrary library, const DeviceOptions& options)
      : library_(std::move(library)),
        options_(options),
        usual_threads_(options.threads > 0 ? options.threads : default_threads()),
        team_(usual_threads_) {}

  const DeviceInfo& info() const override { return info_; }
  int threads() const override { return omp_get_max_threads(); }
  void use_threads(int count) override {
    count = count > 0 ? count : usual_threads_;
    if (count != threads()) {
      team_.emplace(count);
    }
  }
  std::int64_t free_memory() const override { return 0; }
  std::optional<double> pace_probe_us() override { return cpu::pace_probe_us(); }

  std::optional<double> take_wait_us() override {
    // More threads than CPUs wait for each other, which is a part of what is measured.
    return threads() > cpus_ ? std::nullopt : std::optional(team_->take_wait_us());
  }

  bool is_crowded(std::int64_t streamed_bytes) override {
    return crowd_.is_crowded_now(threads(), streamed_bytes);
  }

  double evict_caches() override {
    if (!evictor_) {
      evictor_.emplace(cache_bytes_of_a_core());
    }
    const Stopwatch watch;
    evictor_->evict();
    return watch.microseconds();
  }

  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes, const Footprint& room) override {
    // More threads than CPUs would take turns, and each count a CPU's whole rate.
    use_threads(std::min(usual_threads_, cpus_));
    constexpr double busy_share = 0.15;
    const Stopwatch watch;
    team_->take_wait_us();
    Ceilings ceilings = measure_cpu_ceilings(*this, allowed_dot_step(options_), dtypes, room.host);
    ceilings.disturbed = team_->take_wait_us() > busy_share * watch.microseconds();
    use_threads(0);
    return ceilings;
  }

  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return plan_algorithm(problem, impl, "");
  }

  std::vector<std::string> algorithms(const Problem& problem, std::string_view impl) override {
    const CpuImplementation& chosen = implementation(impl);
    return chosen.algorithms && chosen.info.covers(problem) ? chosen.algorithms(problem, options_)
                                                            : std::vector<std::string>();
  }

  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) override {
    const CpuImplementation& chosen = implementation(impl);
    chosen.info.require(problem);
    if (!algorithm.empty() && !chosen.algorithms) {
      return Device::plan_algorithm(problem, impl, algorithm);
    }
    DeviceOptions options = options_;
    options.algorithm = algorithm;
    return chosen.plan(problem, options);
  }

 private:
  const CpuImplementation& implementation(std::string_view name) const {
    return find_named(library_.implementations, name, "cpu implementation",
                      [](const CpuImplementation& own) { return own.info.name; });
  }

  CpuLibrary library_;
  DeviceInfo info_ = describe_cpu(library_);
  DeviceOptions options_;
  int cpus_ = omp_get_num_procs();  ///< Counted before the team pins this thread.
  int usual_threads_;
  std::optional<cpu::CacheEvictor> evictor_;
  std::optional<ThreadTeam> team_;
  CrowdWatch crowd_;
};

/// Holds our own vector code to it, which every library's worker uses to fill and to measure peaks.
void hold_to_instruction_set(const std::string& name) {
  if (!name.empty() && !cpu::limit_instruction_set(parse_enum<std::size_t>(
                           cpu::instruction_sets, name, "instruction set"))) {
    throw InputError("this CPU has no " + name);
  }
}

}  // namespace

int default_threads() {
  int threads = std::min(omp_get_max_threads(), omp_get_thread_limit());
  if (cpuinfo_initialize()) {
    threads = std::min(threads, static_cast<int>(cpuinfo_get_cores_count()));
  }
  if (const std::optional<double> quota = cpu_quota()) {
    threads = std::min(threads, static_cast<int>(std::floor(*quota)));
  }
  return std::max(threads, 1);
}

cpu::DotStep allowed_dot_step(const DeviceOptions& options, cpu::DotStep best) {
  return options.isa.empty() ? best : cpu::DotStep::plain;
}

Backend cpu_backend(std::string name, const std::function<CpuLibrary(const DeviceOptions&)>& load) {
  const auto library = [load](const DeviceOptions& options) {
    hold_to_instruction_set(options.isa);
    return load(options);
  };
  return {std::move(name), true,
          [library](const DeviceOptions& options) {
            return std::vector{describe_cpu(library(options))};
          },
          [library](const DeviceInfo& /*info*/, const DeviceOptions& options) {
            return open_cpu(library(options), options);
          }};
}

DeviceInfo describe_cpu(const CpuLibrary& library) {
  const std::string model = cpuinfo_initialize() ? cpuinfo_get_package(0)->name : "";
  DeviceInfo info{.id = "cpu",
                  .name = model.empty() ? "CPU" : model,
                  .dtypes = library.dtypes,
                  .record = library.record,
                  .nominal_flops = 50e9 * default_threads(),
                  .default_threads = default_threads()};
  std::ranges::transform(library.implementations, std::back_inserter(info.implementations),
                         &CpuImplementation::info);
  info.record.insert({{"cpu", info.name},
                      {"logical_cpus", std::to_string(omp_get_num_procs())},
                      {"pace_probe", std::string(cpu::pace_probe_name)}});
  return info;
}

std::unique_ptr<Device> open_cpu(CpuLibrary library, const DeviceOptions& options) {
  return std::make_unique<CpuDevice>(std::move(library), options);
}

}  // namespace opscope
