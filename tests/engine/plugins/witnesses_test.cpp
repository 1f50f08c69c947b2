// What is noticed of a plug-in's timed launches.

#include <ctime>
#include <thread>

#include "engine/backends/plugins/guarded_kernel.h"
#include "engine/check/inputs.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

/// Writes the number of each launch into its output.
class CountingCode : public KernelCode {
 public:
  Offer offer() const override { return {}; }
  std::vector<Layout> layouts() const override { return {Layout::nchw}; }
  std::unique_ptr<Binding> bind(const PlugInCall& call) override {
    return std::make_unique<Counter>(call.outputs[0].memory().data, *this);
  }

  float launches = 0;
  std::function<void()> work = [] {};

 private:
  class Counter : public Binding {
   public:
    Counter(std::byte* output, CountingCode& code) : output_(output), code_(code) {}
    void launch(std::span<std::byte*> /*made*/) override {
      code_.work();
      *reinterpret_cast<float*>(output_) = ++code_.launches;
    }
    bool has_prepared() const override { return false; }
    Numerics numerics() const override { return {}; }

   private:
    std::byte* output_;
    CountingCode& code_;
  };
};

TEST(Witnesses, EndWithTheLastLaunchAndOneOnOtherValues) {
  const Problem problem = make_case("add:rows=8,cols=8").problem;
  PlugInHome home{make_host_arena(), std::make_unique<CountingCode>()};
  const std::unique_ptr<Kernel> kernel = make_guarded_kernel(home, problem, 0, "mine");
  kernel->load(make_inputs(problem, default_fill(), 1));
  kernel->watch(1);
  kernel->time_launches(50);
  const double last = dynamic_cast<CountingCode&>(*home.code).launches;
  std::map<Witness::Kind, double> launches;
  while (const std::optional<Witness> witness = kernel->next_witness(true)) {
    launches[witness->kind] = witness->outputs[0].at(0);
  }
  EXPECT_EQ(launches[Witness::Kind::last], last);
  EXPECT_EQ(launches[Witness::Kind::halved], last + 1);
}

TEST(PlugInThreads, ThatLiveForOneLaunchAreKnownToHideTheirWaits) {
  const Problem problem = make_case("add:rows=8,cols=8").problem;
  PlugInHome home{make_host_arena(), std::make_unique<CountingCode>()};
  const std::unique_ptr<Kernel> kernel = make_guarded_kernel(home, problem, 0, "mine");
  kernel->load(make_inputs(problem, default_fill(), 1));
  const auto hides_waits = [&](const std::function<void()>& work) {
    dynamic_cast<CountingCode&>(*home.code).work = work;
    kernel->time_launches(1);
    return home.hides_waits;
  };
  const auto compute = [] {
    for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 10;) {
    }
  };
  EXPECT_TRUE(hides_waits([&] { std::thread(compute).join(); }));
  EXPECT_FALSE(hides_waits(compute));
}

}  // namespace
}  // namespace opscope::test
