#include "engine/backends/plugins/plug_in_device.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/backends/cpu/crowd_watch.h"
#include "engine/backends/cpu/wait_watch.h"
#include "engine/backends/plugins/guarded_kernel.h"
#include "engine/base/names.h"
#include "engine/base/omp_threads.h"
#include "engine/base/stopwatch.h"
#include "kernels/cpu/eviction.h"

namespace opscope {
namespace {

/// Without a `wanted` one, the first that compiles. Empty for a kernel that is not tuned.
std::string combination_to_plan(const ImplementationInfo& impl, const Problem& problem,
                                const std::string& wanted) {
  std::vector<std::string> all = impl.combinations(problem);
  if (wanted.empty()) {
    std::erase_if(all, [&](const std::string& one) { return impl.compile_errors.contains(one); });
    return all.empty() ? "" : all.front();
  }
  if (!contains(all, wanted)) {
    throw Unsupported(impl.name + (all.empty() ? " has no choice of algorithms"
                                               : " is not tuned over " + wanted));
  }
  if (impl.compile_errors.contains(wanted)) {
    throw std::runtime_error(impl.compile_errors.at(wanted));
  }
  return wanted;
}

class PlugInDevice final : public Device {
 public:
  PlugInDevice(std::unique_ptr<KernelCode> code, std::unique_ptr<Arena> arena, DeviceInfo info,
               int threads)
      : home_{std::move(arena), std::move(code)},
        info_(std::move(info)),
        threads_(threads),
        team_(threads) {}

  const DeviceInfo& info() const override { return info_; }
  int threads() const override { return threads_; }
  std::int64_t free_memory() const override { return home_.arena->free_memory(); }
  std::optional<double> pace_probe_us() override { return std::nullopt; }
  std::optional<Clocks> clocks() override { return home_.arena->clocks(); }
  std::optional<double> others_share() override { return home_.arena->others_share(); }
  double evict_caches() override {
    if (home_.cold_memory.empty()) {
      const double us = home_.arena->evict_caches();
      if (home_.shares_our_team) {
        // It has gone to sleep meanwhile, which it does not between the layers of a real program.
#pragma omp parallel
        {
#pragma omp barrier
        }
      }
      return us;
    }
    const Stopwatch watch;
    std::ranges::for_each(home_.cold_memory, cpu::flush_from_caches);
    return watch.microseconds();
  }
  std::string fault() override { return home_.arena->fault(); }
  void expect_profiler() override { home_.arena->expect_profiler(); }
  void mark(const std::string& name, const std::function<void()>& work) override {
    home_.arena->mark(name, work);
  }

  /// Each number of threads has a worker of its own. This comes before each request, and so is the
  /// time to look for new threads.
  void use_threads(int /*count*/) override {
    waits_.reset();
    home_.cpu_clock.reset();
  }

  bool is_crowded(std::int64_t streamed_bytes) override {
    return !home_.arena->gpu() && (crowd_.is_crowded_now(threads_, streamed_bytes) ||
                                   (home_.hides_waits && crowd_.would_have_to_wait(threads_)));
  }

  std::optional<double> take_wait_us() override {
    if (home_.arena->gpu() || threads_ > cpus_) {
      return std::nullopt;
    }
    if (!waits_) {
      waits_.emplace();
      std::error_code unread;
      for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", unread)) {
        waits_->add(task.path());
      }
    }
    // A sample that took more threads is set aside like one that waited.
    return waits_->take_wait_us() + std::exchange(home_.unfair_us, 0);
  }

  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return plan_algorithm(problem, impl, "");
  }

  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) override {
    const ImplementationInfo& chosen = info_.implementation(impl);
    chosen.require(problem);
    if (home_.arena->gpu() ? !contains(info_.dtypes, problem.types.input)
                           : problem.types.input == Dtype::tf32) {
      throw Unsupported(fmt::format("the {} has no {}", info_.name, name_of(problem.types.input)));
    }
    return make_guarded_kernel(home_, problem, threads_, chosen.name,
                               combination_to_plan(chosen, problem, algorithm));
  }

 private:
  PlugInHome home_;
  DeviceInfo info_;
  int threads_;
  int cpus_ = omp_get_num_procs();
  OmpThreads team_;
  std::optional<WaitWatch> waits_;
  CrowdWatch crowd_;
};

}  // namespace

std::unique_ptr<Device> open_plug_in(std::unique_ptr<KernelCode> code, std::unique_ptr<Arena> arena,
                                     DeviceInfo info, int threads) {
  return std::make_unique<PlugInDevice>(std::move(code), std::move(arena), std::move(info),
                                        threads);
}

}  // namespace opscope
