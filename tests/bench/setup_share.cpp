// How much of a run of mxnet-int8 is not launches.

#include <fmt/format.h>

#include <numeric>

#include "engine/app/options.h"
#include "engine/base/stopwatch.h"
#include "engine/history/history.h"
#include "engine/supervisor/workers/worker_device.h"
#include "tests/support/in_process.h"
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
  void poison_output(std::size_t number, std::uint8_t byte) override {
    const Stopwatch watch;
    real_->poison_output(number, byte);
    clocked_.converting_s += watch.seconds();
  }
  void load(const Tensors& inputs) override {
    const Stopwatch watch;
    real_->load(inputs);
    clocked_.converting_s += watch.seconds();
  }
  Tensor read_output(std::size_t number) override {
    const Stopwatch watch;
    Tensor output = real_->read_output(number);
    clocked_.converting_s += watch.seconds();
    return output;
  }
  /// The launch for the check is counted as part of the check.
  double time_launches(std::int64_t count) override { return real_->time_launches(count); }
  std::optional<Round> delegate_round(const RoundPlan& plan) override {
    const Stopwatch watch;
    std::optional<Round> round = real_->delegate_round(plan);
    clocked_.launches_s +=
        watch.seconds() - std::reduce(round->probes_us.begin(), round->probes_us.end()) / 1e6;
    return round;
  }
  void restore() override { real_->restore(); }

 private:
  std::unique_ptr<Kernel> real_;
  Clocked& clocked_;
};

class ClockedDevice final : public Device {
 public:
  Clocked clocked;

  const DeviceInfo& info() const override { return real_->info(); }
  int threads() const override { return real_->threads(); }
  std::int64_t free_memory() const override { return real_->free_memory(); }
  std::optional<double> pace_probe_us() override { return real_->pace_probe_us(); }
  void warm_up(double seconds) override { real_->warm_up(seconds); }
  Tensor draw(const Distribution& distribution, std::uint64_t seed,
              const TensorSpec& spec) override {
    return real_->draw(distribution, seed, spec);
  }
  double evict_caches() override { return real_->evict_caches(); }
  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return std::make_unique<ClockedKernel>(real_->plan(problem, impl), clocked);
  }

 private:
  std::unique_ptr<Device> real_ = open_in_workers(find_device("cpu"), {}, {});
};

void run_preset() {
  const Stopwatch watch;
  const TempFolder folder;
  const RunSettings settings;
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
  fmt::print("{} cases in {:.1f} s: {:.1f} s of launches, {:.1f} s allocating and converting\n",
             run.cases.size(), wall, device.clocked.launches_s, device.clocked.converting_s);
  fmt::print("Outside launches: {:.1f}%. Target: under 30%.\n",
             100 * (1 - device.clocked.launches_s / wall));
}

}  // namespace
}  // namespace opscope::test

int main() {
  return opscope::report_errors("bench_setup_share", [] {
    opscope::test::run_preset();
    return 0;
  });
}
