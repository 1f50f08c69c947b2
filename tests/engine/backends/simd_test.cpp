// Our kernels against the golden cases and the reference, on every instruction set that is here.

#include <cstring>
#include <limits>

#include "engine/backends/simd/simd.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/measure/verify.h"
#include "engine/ops/convolution/conv.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"

namespace opscope::test {
namespace {

void expect_the_references_bytes(int trials, std::string (*pick_key)()) {
  const DeviceInfo cpu = find_device("cpu");
  on_every_instruction_set([&] {
    check_property(trials, [&] {
      assert_the_references_bytes(*open_device(cpu, {.threads = static_cast<int>(pick(1, 3))}),
                                  "simd", pick_key());
    });
  });
}

void expect_exact_sums(int trials, std::string (*pick_key)()) {
  with_every_dot_step([&](cpu::DotStep step) {
    check_property(trials, [&] {
      const auto device = open_cpu(simd_library(step), {.threads = static_cast<int>(pick(1, 3))});
      assert_the_references_bytes(*device, "simd", pick_key());
    });
  });
}

TEST(Simd, PassesEveryGoldenCaseThatItTakes) {
  with_every_dot_step([](cpu::DotStep step) {
    const std::unique_ptr<Device> device = open_cpu(simd_library(step), {});
    int passed = 0;
    for (const auto& file : golden_files("")) {
      const Verification row =
          verify(*device, read_golden(file), std::vector<std::string>{"simd"}).at(0);
      EXPECT_FALSE(is_failure(row.verdict.status)) << row.name << ": " << row.verdict.reason;
      passed += row.verdict.status == Status::ok ? 1 : 0;
    }
    EXPECT_EQ(passed, 131 - 26);  // The rest are float convolutions and a linear's gradients.
  });
}

TEST(Simd, Pooling) {
  expect_the_references_bytes(400, pick_pooling);
}

TEST(Simd, Rowwise) {
  expect_the_references_bytes(200, pick_rowwise);
}

TEST(Simd, PlainPasses) {
  expect_the_references_bytes(60, pick_plain_pass);
}

TEST(Simd, SmallOddConvolutions) {
  expect_exact_sums(150, pick_small_convolution);
}

TEST(Simd, ConvolutionsOfSeveralTilesAlongOneDimension) {
  expect_exact_sums(40, pick_long_convolution);
}

TEST(Simd, ConvolutionsOfWholeVectors) {
  expect_exact_sums(20, pick_aligned_convolution);
}

TEST(Simd, DepthwiseAndGroupedConvolutions) {
  expect_exact_sums(80, pick_grouped_convolution);
}

TEST(Simd, NamingAnInstructionSetRulesOutVnni) {
  const Problem problem = make_case("n=1,c=32,h=4,w=4,k=32,r=3,s=3,groups=32,dtype=s8").problem;
  const auto algorithm = [&](const DeviceOptions& options) {
    return open_cpu(load_simd(options), {})->plan(problem, "simd")->algorithm().name;
  };
  const std::string best(cpu::instruction_set());
  EXPECT_EQ(algorithm({.isa = best}), "depthwise:" + best);
  EXPECT_EQ(algorithm({}).ends_with("_vnni"), cpu::best_dot_step() == cpu::DotStep::vnni);
  EXPECT_EQ(allowed_dot_step({.isa = best}, cpu::DotStep::vnni), cpu::DotStep::plain);
  EXPECT_EQ(allowed_dot_step({}, cpu::DotStep::vnni), cpu::DotStep::vnni);
}

TEST(Simd, ScratchIsSmallerThanTheTensorsAndDoesNotGrowWithTheBatch) {
  const DeviceInfo cpu = find_device("cpu");
  const std::unique_ptr<Device> device = open_device(cpu, {.threads = 4});
  const auto scratch = [&](const Case& one) {
    return device->plan(one.problem, "simd")->algorithm().workspace_bytes;
  };
  const auto cases = [&](std::int64_t batch) {
    return select_cases({.presets = {{"nervana-int16"}, {"mxnet-int8"}},
                         .choices = {.dtypes = {"s8", "s16"}, .impls = {"simd"}},
                         .batches = {batch},
                         .filter = "^conv_(fwd|.*s16)"},
                        cpu);
  };
  const std::vector<Case> single = cases(1);
  const std::vector<Case> usual = cases(128);
  const std::vector<Case> tenfold = cases(1280);
  for (std::size_t i = 0; i < usual.size(); ++i) {
    EXPECT_LT(scratch(single[i]), single[i].problem.bytes()) << single[i].key();
    EXPECT_LT(scratch(usual[i]), usual[i].problem.bytes() / 4) << usual[i].key();
    EXPECT_LE(scratch(tenfold[i]), scratch(usual[i]) * 11 / 10) << usual[i].key();
  }
}

TEST(Simd, ResultsCarryTheirFiguresOfMerit) {
  const DeviceInfo cpu = find_device("cpu");
  const auto run = measure(*open_device(cpu, {}),
                           {make_case("rowwise_encode:rows=64,cols=1024,bitwidth=4"),
                            make_case("rowwise_decode:rows=64,cols=1024,bitwidth=4"),
                            make_case("n=2,c=64,h=9,w=9,k=32,r=3,s=3,dtype=s8,impl=simd")},
                           {.max_time_s = 0.001});
  EXPECT_DOUBLE_EQ(run.results[0]->metrics.at("compression_ratio"), 4096.0 / 522);
  // A triangle of half-width 1 has σ = 0.408; 15 steps over about ±0.96 of it leave 0.128 / √12.
  EXPECT_NEAR(run.results[0]->metrics.at("round_trip_error"), 0.0905, 0.003);
  EXPECT_EQ(run.results[1]->metrics, run.results[0]->metrics);
  // Each uniform operand is off by 1/254 of its σ.
  EXPECT_NEAR(run.results[2]->metrics.at("error_vs_f32"), std::sqrt(2.0) / 254, 0.0006);
}

/// Leaves the first element as it was poisoned.
class Forgetful : public Kernel {
 public:
  explicit Forgetful(TensorSpec spec) : output_(std::move(spec)) {}
  Footprint footprint() const override { return {}; }
  void load(const Tensors& /*inputs*/) override {}
  Algorithm algorithm() const override { return {}; }
  void poison_output(std::size_t /*number*/, std::uint8_t byte) override {
    output_.as<std::uint8_t>()[0] = byte;
  }
  double time_launches(std::int64_t /*count*/) override { return 1; }
  Tensor read_output(std::size_t /*number*/) override { return output_.clone(); }

 private:
  Tensor output_;
};

TEST(Check, FindsAnUnwrittenByteThoughAnyValueCouldBeRight) {
  const Problem problem = make_case("max_pool:n=1,c=1,h=4,w=4,r=2,s=2").problem;
  Forgetful kernel(problem.first_output());
  EXPECT_THAT(launch_poisoned(kernel, problem).unwritten,
              HasSubstr("y[0, 0, 0, 0] was never written"));
}

}  // namespace
}  // namespace opscope::test
