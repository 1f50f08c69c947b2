#include "tests/support/scripted_times.h"

#include <thread>
#include <utility>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/onednn/onednn.h"
#include "engine/backends/simd/simd.h"

namespace opscope::test {
namespace {

constexpr double scripted_gflops = 100;
constexpr double scripted_gbps = 20;

class KernelOnScript final : public Kernel {
 public:
  KernelOnScript(std::unique_ptr<Kernel> real, double us) : real_(std::move(real)), us_(us) {}

  Footprint footprint() const override { return real_->footprint(); }
  void load(const Tensors& inputs) override { real_->load(inputs); }
  Algorithm algorithm() const override { return real_->algorithm(); }
  void restore() override { real_->restore(); }
  Tensor read_output(std::size_t number) override { return real_->read_output(number); }

  void poison_output(std::size_t number, std::uint8_t byte) override {
    real_->poison_output(number, byte);
    is_checked_ = true;
  }

  /// It sleeps, so that a run lasts long enough to be stopped and leaves the CPUs to other tests.
  double time_launches(std::int64_t count) override {
    const double us = static_cast<double>(count) * us_;
    if (std::exchange(is_checked_, false)) {
      real_->time_launches(count);
    } else {
      std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(us));
    }
    return us;
  }

 private:
  std::unique_ptr<Kernel> real_;
  double us_;
  bool is_checked_ = false;
};

class DeviceOnScript final : public Device {
 public:
  DeviceOnScript(std::unique_ptr<Device> real, Launches launches)
      : real_(std::move(real)), launches_(launches) {}

  const DeviceInfo& info() const override { return real_->info(); }
  int threads() const override { return real_->threads(); }
  void use_threads(int count) override { real_->use_threads(count); }
  std::int64_t free_memory() const override { return 0; }
  std::optional<double> pace_probe_us() override { return 50; }
  std::optional<double> take_wait_us() override { return std::getenv("SCRIPTED_BUSY") ? 1e9 : 0; }
  double evict_caches() override { return 1000; }
  void warm_up(double /*seconds*/) override {}

  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return plan_algorithm(problem, impl, "");
  }

  std::vector<std::string> algorithms(const Problem& problem, std::string_view impl) override {
    return real_->algorithms(problem, impl);
  }

  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) override {
    if (launches_ == Launches::real) {
      return real_->plan_algorithm(problem, impl, algorithm);
    }
    const char* const slowdown = std::getenv("SCRIPTED_SLOWDOWN");
    const double us = 20 + problem.flops() / scripted_gflops / 1e3 +
                      static_cast<double>(problem.bytes()) / scripted_gbps / 1e3;
    return std::make_unique<KernelOnScript>(real_->plan_algorithm(problem, impl, algorithm),
                                            us * (slowdown ? std::stod(slowdown) : 1));
  }

  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes, const Footprint& /*room*/) override {
    Ceilings ceilings{
        .levels = {{"L2", 1 << 20, 4 * scripted_gbps}, {"main memory", 0, scripted_gbps}}};
    for (const Dtype dtype : dtypes) {
      ceilings.gflops[std::string(name_of(dtype))] = scripted_gflops;
    }
    return ceilings;
  }

 private:
  std::unique_ptr<Device> real_;
  Launches launches_;
};

}  // namespace

Backend on_script(Backend backend, Launches launches) {
  backend.open = [=, open = backend.open](const DeviceInfo& info, const DeviceOptions& options) {
    return std::make_unique<DeviceOnScript>(open(info, options), launches);
  };
  return backend;
}

std::vector<Backend> scripted_backends() {
  return {on_script(cpu_backend("onednn", load_onednn)), on_script(cpu_backend("simd", load_simd))};
}

}  // namespace opscope::test
