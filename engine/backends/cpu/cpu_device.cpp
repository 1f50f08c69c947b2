#include "engine/backends/cpu/cpu_device.h"

#include <cpuinfo.h>
#include <omp.h>

#include <algorithm>
#include <cmath>

#include "engine/backends/cpu/cpu_ceilings.h"
#include "engine/backends/cpu/onednn.h"
#include "engine/backends/cpu/onednn_api.h"
#include "engine/backends/cpu/onednn_conv.h"
#include "engine/backends/cpu/simd.h"
#include "engine/backends/cpu/thread_team.h"
#include "engine/base/host_limits.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "kernels/cpu/eviction.h"
#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/pace_probe.h"

namespace opscope {
namespace {

Fusion fusion_of(const ImplementationInfo& impl) {
  return impl.name == "onednn" ? Fusion::fused : Fusion::unfused;
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(const DeviceOptions& options)
      : options_(options),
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

  std::optional<double> take_wait_us() override { return team_->take_wait_us(); }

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
    Ceilings ceilings = measure_cpu_ceilings(*this, dtypes, room.host);
    use_threads(0);
    return ceilings;
  }

  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return plan_algorithm(problem, impl, "");
  }

  std::vector<std::string> algorithms(const Problem& problem, std::string_view impl) override {
    const ImplementationInfo& chosen = info_.implementation(impl);
    if (chosen.name == "simd" || !chosen.covers(problem)) {
      return {};
    }
    return onednn_algorithms(problem, options_, fusion_of(chosen));
  }

  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) override {
    const ImplementationInfo& chosen = info_.implementation(impl);
    chosen.require(problem);
    if (chosen.name == "simd") {
      return algorithm.empty() ? plan_simd(problem, options_)
                               : Device::plan_algorithm(problem, impl, algorithm);
    }
    DeviceOptions options = options_;
    options.algorithm = algorithm;
    return plan_onednn(problem, options, fusion_of(chosen));
  }

 private:
  DeviceInfo info_ = cpu_device_info();
  DeviceOptions options_;
  int cpus_ = omp_get_num_procs();  ///< Counted before the team pins this thread.
  int usual_threads_;
  std::optional<cpu::CacheEvictor> evictor_;
  std::optional<ThreadTeam> team_;
};

}  // namespace

int default_threads() {
  int threads = omp_get_max_threads();
  if (cpuinfo_initialize()) {
    threads = std::min(threads, static_cast<int>(cpuinfo_get_cores_count()));
  }
  if (const std::optional<double> quota = cpu_quota()) {
    threads = std::min(threads, static_cast<int>(std::floor(*quota)));
  }
  return std::max(threads, 1);
}

void limit_cpu_isa(std::string_view name) {
  const auto index = parse_enum<std::size_t>(cpu::instruction_sets, name, "instruction set");
  if (!cpu::limit_instruction_set(index)) {
    throw InputError("this CPU has no " + std::string(name));
  }
  onednn::limit_isa(index);
}

DeviceInfo cpu_device_info() {
  const std::string model = cpuinfo_initialize() ? cpuinfo_get_package(0)->name : "";
  DeviceInfo info{.id = "cpu", .name = model.empty() ? "CPU" : model};
  info.implementations = {{"onednn", onednn_coverage(Fusion::fused)},
                          {"onednn-unfused", onednn_coverage(Fusion::unfused)},
                          {"simd", simd_coverage()}};
  info.dtypes = onednn_conv_dtypes();
  info.dtypes.insert(info.dtypes.end(), {Dtype::u8, Dtype::s16, Dtype::s32});
  info.record = {{"cpu", info.name},
                 {"logical_cpus", std::to_string(omp_get_num_procs())},
                 {"isa", onednn::isa_name()},
                 {"onednn", onednn::version()},
                 {"simd", std::string(cpu::instruction_set())},
                 {"pace_probe", std::string(cpu::pace_probe_name)}};
  info.nominal_flops = 50e9 * default_threads();
  return info;
}

std::unique_ptr<Device> open_cpu_device(const DeviceOptions& options) {
  return std::make_unique<CpuDevice>(options);
}

}  // namespace opscope
