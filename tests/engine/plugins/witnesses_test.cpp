// Which of a plug-in's timed launches are kept for the check.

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
    return std::make_unique<Counter>(call.output.memory().data, launches);
  }

  float launches = 0;

 private:
  class Counter : public Binding {
   public:
    Counter(std::byte* output, float& count) : output_(output), count_(count) {}
    std::byte* launch() override {
      *reinterpret_cast<float*>(output_) = ++count_;
      return output_;
    }
    bool has_prepared() const override { return false; }
    Numerics numerics() const override { return {}; }

   private:
    std::byte* output_;
    float& count_;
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
    launches[witness->kind] = witness->output.at(0);
  }
  EXPECT_EQ(launches[Witness::Kind::last], last);
  EXPECT_EQ(launches[Witness::Kind::halved], last + 1);
}

}  // namespace
}  // namespace opscope::test
