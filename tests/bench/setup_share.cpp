// How much of a run of mxnet-int8 is not launches, and how much memory it takes.

#include <fmt/format.h>
#include <sys/resource.h>

#include "engine/backends/devices.h"
#include "engine/base/stopwatch.h"
#include "engine/base/units.h"
#include "engine/cli/options.h"
#include "engine/history/history.h"
#include "engine/measure/budget.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

struct Clocked {
  double launches_s = 0;
  double converting_s = 0;
};

class ClockedKernel final : public Kernel {
 public:
  ClockedKernel(std::unique_ptr<Kernel> real, Clocked& clocked)
      : real_(std::move(real)), clocked_(clocked) {}

  Footprint footprint() const override { return real_->footprint(); }
  Algorithm algorithm() const override { return real_->algorithm(); }
  void poison_output(std::uint8_t byte) override {
    const Stopwatch watch;
    real_->poison_output(byte);
    clocked_.converting_s += watch.seconds();
    checking_ = true;
  }
  void load(const Tensors& inputs) override {
    const Stopwatch watch;
    real_->load(inputs);
    clocked_.converting_s += watch.seconds();
  }
  Tensor read_output() override {
    const Stopwatch watch;
    Tensor output = real_->read_output();
    clocked_.converting_s += watch.seconds();
    checking_ = false;
    return output;
  }
  /// The launch for the check is counted as part of the check.
  double time_launches(std::int64_t count) override {
    const double us = real_->time_launches(count);
    clocked_.launches_s += checking_ ? 0 : us / 1e6;
    return us;
  }

 private:
  std::unique_ptr<Kernel> real_;
  Clocked& clocked_;
  bool checking_ = false;
};

class ClockedDevice final : public Device {
 public:
  Clocked clocked;

  const DeviceInfo& info() const override { return real_->info(); }
  int threads() const override { return real_->threads(); }
  std::int64_t free_memory() const override { return real_->free_memory(); }
  std::optional<double> pace_probe_us() override { return real_->pace_probe_us(); }
  std::optional<double> take_wait_us() override { return real_->take_wait_us(); }
  double evict_caches() override { return real_->evict_caches(); }
  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return std::make_unique<ClockedKernel>(real_->plan(problem, impl), clocked);
  }

 private:
  std::unique_ptr<Device> real_ = open_device(find_device("cpu"), {});
};

void run_preset() {
  const Stopwatch watch;
  const TempFolder folder;
  const RunSettings settings;
  const std::int64_t budget = memory_budget(settings, 0).shared.host;
  ClockedDevice device;
  Run run =
      make_run(device, select_cases({.presets = {{"mxnet-int8"}}}, device.info()), settings, "");
  History history(folder / "history.db", History::Access::write);
  history.begin_run(run);
  const auto store = [&](std::size_t position, const Result& result) {
    run.set_result(position, result);
    history.save_result(run, position);
  };
  measure_cases(device, run.cases, settings, {store}, {});

  const double wall = watch.seconds();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} cases in {:.1f} s: {:.1f} s of launches, {:.1f} s allocating and converting\n",
             run.cases.size(), wall, device.clocked.launches_s, device.clocked.converting_s);
  fmt::print("Outside launches: {:.1f}%. Target: under 30%.\n",
             100 * (1 - device.clocked.launches_s / wall));
  fmt::print("Peak memory: {}. Target: under the budget of {}.\n",
             format_bytes(1024 * usage.ru_maxrss), format_bytes(budget));
}

}  // namespace
}  // namespace opscope::test

int main() {
  return opscope::report_errors("bench_setup_share", [] {
    opscope::test::run_preset();
    return 0;
  });
}
