// Planted faults. Each is made in the real output of oneDNN, and must come out `wrong`.

#include <cmath>
#include <cstring>

#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/ops/table.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"

namespace opscope::test {
namespace {

constexpr const char* small = "n=2,c=5,h=7,w=6,k=3,r=3,s=3,pad_h=1,pad_w=1";
constexpr const char* large = "n=8,c=64,h=56,w=56,k=96,r=3,s=3,pad_h=1,pad_w=1";

/// A case with its inputs and a way to get outputs for them, or for others.
class Bench {
 public:
  explicit Bench(const std::string& key)
      : problem_(make_case(key).problem), inputs_(make_inputs(problem_, default_fill(), 1)) {}

  const Problem& problem() const { return problem_; }
  Tensors& inputs() { return inputs_; }
  const Algorithm& algorithm() const { return algorithm_; }

  /// With even s8 weights, oneDNN is exact on every CPU.
  void make_exact() {
    for (std::int64_t i = 0; problem_.types.input == Dtype::s8 && i < inputs_[1].spec().size();
         ++i) {
      inputs_[1].set(i, static_cast<int>(inputs_[1].at(i)) & ~1);
    }
  }

  Tensor compute(const Problem& problem, const Tensors& inputs) {
    const std::unique_ptr<Kernel> kernel = device_->plan(problem, "onednn");
    kernel->load(inputs);
    algorithm_ = kernel->algorithm();
    return std::move(launch_poisoned(*kernel, problem).outputs[0]);
  }
  Tensor compute() { return compute(problem_, inputs_); }

  Verdict check(const Tensor& output) const {
    return check_output(problem_, inputs_, algorithm_, output);
  }

 private:
  std::unique_ptr<Device> device_ = open_device(find_device("cpu"), {});
  Problem problem_;
  Tensors inputs_;
  Algorithm algorithm_;
};

class PlantedFault : public testing::TestWithParam<std::string> {
 protected:
  void expect_wrong(const Tensor& output) const {
    const Verdict verdict = bench.check(output);
    EXPECT_EQ(verdict.status, Status::wrong);
    EXPECT_NE(verdict.reason, "");
  }

  Bench bench{GetParam()};
};

TEST_P(PlantedFault, NoneIsValid) {
  const Verdict verdict = bench.check(bench.compute());
  EXPECT_TRUE(is_valid(verdict.status)) << verdict.reason;
}

TEST_P(PlantedFault, AllZeros) {
  expect_wrong(Tensor(bench.compute().spec()));
}

TEST_P(PlantedFault, AShiftedPad) {
  const Problem shifted = make_case(GetParam() + ",pad_end_w=2").problem;
  Fields fields = parse_key_fields(shifted.shape.key());
  fields["pad_w"] = "0";
  expect_wrong(
      bench.compute(make_problem(*shifted.op, fields, shifted.types.input), bench.inputs()));
}

TEST_P(PlantedFault, ADroppedChannel) {
  Tensors inputs;
  std::ranges::transform(bench.inputs(), std::back_inserter(inputs), &Tensor::clone);
  const std::vector<std::int64_t>& dims = inputs[0].spec().dims;
  const std::int64_t plane = dims[2] * dims[3];
  for (std::int64_t i = 0; i < dims[0] * plane; ++i) {
    inputs[0].set(((i / plane + 1) * dims[1] - 1) * plane + i % plane, 0);
  }
  expect_wrong(bench.compute(bench.problem(), inputs));
}

TEST_P(PlantedFault, AnUnwrittenElementLastOrMidWay) {
  for (const std::int64_t divisor : {1, 2}) {
    Tensor output = bench.compute();
    const std::int64_t index = output.spec().size() / divisor - 1;
    std::memset(&output.as<std::int32_t>()[index], is_integer(output.spec().dtype) ? 0x80 : 0xFF,
                4);
    expect_wrong(output);
    EXPECT_THAT(bench.check(output).reason,
                HasSubstr("never written or are not finite; the first is " +
                          output.spec().element_name(index)));
  }
}

std::vector<std::string> every_kind_of_case() {
  std::vector<std::string> keys;
  for (const std::string shape : {small, large}) {
    for (const char* op : {"conv_fwd:", "conv_bwd_data:", "conv_bwd_weights:", "conv_bias_relu:"}) {
      keys.push_back(op + shape);
    }
    keys.push_back("conv_fwd:" + shape + ",dtype=s8");
  }
  return keys;
}

INSTANTIATE_TEST_SUITE_P(Check, PlantedFault, testing::ValuesIn(every_kind_of_case()),
                         [](const auto& test) { return std::to_string(test.index); });

TEST(Check, FindsOneWrongElementMidWayThroughALargeOutput) {
  for (const std::string& key :
       {std::string("conv_fwd:") + large, std::string("conv_fwd:") + large + ",groups=4",
        std::string("conv_bwd_data:") + large + ",groups=2,stride_h=2",
        std::string("conv_bwd_weights:") + large + ",groups=2",
        std::string("conv_fwd:") + large + ",dtype=s8"}) {
    Bench bench(key);
    bench.make_exact();
    Tensor output = bench.compute();
    const Verdict clean = bench.check(output);
    EXPECT_EQ(clean.status, Status::ok) << key << ": " << clean.reason;
    EXPECT_EQ(clean.check.kind, "sampled+projected");
    // The least there is for integers; for floats, a fraction of a typical element.
    const double error = bench.problem().op->name == "conv_bwd_weights" ? 20 : 1;
    const std::int64_t index = output.spec().size() / 2 + 1234;
    output.set(index, output.at(index) + error);
    EXPECT_THAT(bench.check(output).reason, HasSubstr("random projection")) << key;
    EXPECT_EQ(bench.check(output).status, Status::wrong) << key;
  }
}

TEST(Check, EndsOnAStop) {
  Bench bench(std::string("conv_bwd_weights:") + large);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(check_output(bench.problem(), bench.inputs(), {}, bench.compute(), stop.get_token()),
               Stopped);
}

TEST(Check, SaysWhichCheckItMade) {
  Bench tiny(small);
  EXPECT_EQ(tiny.check(tiny.compute()).check.kind, "full");
  Bench rectified(std::string("conv_bias_relu:") + large);
  EXPECT_EQ(rectified.check(rectified.compute()).check.kind, "sampled");
}

TEST(Check, HalvedWeightsAreInexactOnlyIfTheyExplainEverything) {
  Bench bench(std::string(large) + ",dtype=s8");
  // What a CPU without VNNI computes, made on any CPU: each odd weight goes to a multiple of four.
  Tensors halved;
  std::ranges::transform(bench.inputs(), std::back_inserter(halved), &Tensor::clone);
  for (std::int64_t i = 0; i < halved[1].spec().size(); ++i) {
    bench.inputs()[1].set(i, std::min(halved[1].at(i), 126.0));
    halved[1].set(i, 2 * std::nearbyint(bench.inputs()[1].at(i) / 2));
  }
  Tensor output = bench.compute(bench.problem(), halved);
  const Verdict verdict = bench.check(output);
  EXPECT_EQ(verdict.status, Status::inexact);
  EXPECT_THAT(verdict.reason, HasSubstr("without VNNI"));
  EXPECT_NEAR(verdict.check.error, 0.01, 0.005);
  EXPECT_EQ(check_output(bench.problem(), bench.inputs(), {}, output).status, Status::wrong);

  output.set(777'777, output.at(777'777) + 2);
  EXPECT_EQ(bench.check(output).status, Status::wrong);
}

}  // namespace
}  // namespace opscope::test
