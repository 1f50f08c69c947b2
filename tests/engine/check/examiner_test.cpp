// Faults that only one step of the check can find.

#include "engine/measure/examiner.h"
#include "engine/check/inputs.h"
#include "tests/support/expect.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

/// Gives what `compute` makes of its inputs.
class FunctionKernel : public Kernel {
 public:
  std::function<Tensor(const Tensors&)> compute;
  Algorithm declared;

  Footprint footprint() const override { return {}; }
  void load(const Tensors& inputs) override { output_ = compute(inputs); }
  Algorithm algorithm() const override { return declared; }
  void poison_output(std::size_t /*number*/, std::uint8_t /*byte*/) override {}
  double time_launches(std::int64_t /*count*/) override { return 1; }
  Tensor read_output(std::size_t /*number*/) override { return output_.value().clone(); }

 private:
  std::optional<Tensor> output_;
};

TEST(Examiners, FindOneWrongElementWhereverItIsInASmallOutput) {
  const Problem problem = make_case("add:rows=3,cols=5").problem;
  const Tensors inputs = make_inputs(problem, default_fill(), 1);
  for (std::int64_t place = 0; place < problem.first_output().size(); ++place) {
    Tensor output = reference_output(problem, inputs);
    output.set(place, output.at(place) + 1);
    EXPECT_EQ(check_output(problem, inputs, {}, output).status, Status::wrong) << place;
  }
}

TEST(Examiners, SampleEveryCornerWhateverTheSeed) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    EXPECT_THAT(sample_indices({100, 100, 100}, 4, seed),
                testing::IsSupersetOf({0, 99, 9900, 9999, 990000, 990099, 999900, 999999}));
  }
}

TEST(Examiners, ExcuseAnAvoidableLossOnlyIfAvoidingItHelps) {
  const Problem problem = make_case("matmul:m=4,n=4,k=32,dtype=s8").problem;
  const Tensors inputs = make_inputs(problem, default_fill(), 1);
  const auto status_if_wrong_above = [&](int largest) {
    FunctionKernel kernel;
    kernel.declared.avoidable_loss = {"it saturates", InputChange::keep_seven_bits};
    kernel.compute = [&](const Tensors& given) {
      Tensor output = reference_output(problem, given);
      output.set(5,
                 output.at(5) + (std::ranges::max(given[0].as<std::int8_t>()) > largest ? 9 : 0));
      return output;
    };
    kernel.load(inputs);
    return Examiner(problem, 1).judge(kernel, inputs, launch_poisoned(kernel, problem), {}).status;
  };
  EXPECT_EQ(status_if_wrong_above(127), Status::ok);
  EXPECT_EQ(status_if_wrong_above(64), Status::inexact);
  EXPECT_EQ(status_if_wrong_above(0), Status::wrong);
}

TEST(Examiners, CheckTheElementThatChangedEvenIfNoSampleHasIt) {
  const Problem problem = make_case("sub_scale_sum:rows=1500,cols=1500").problem;
  const Tensors inputs = make_inputs(problem, default_fill(), 1);
  const Tensor right = reference_output(problem, inputs);
  FunctionKernel kernel;
  kernel.compute = [&](const Tensors&) {
    Tensor output = right.clone();
    output.set(700 * 1500 + 700, 1000);
    return output;
  };
  kernel.load(inputs);
  ASSERT_EQ(Examiner(problem, 1).judge(kernel, inputs, launch_poisoned(kernel, problem), {}).status,
            Status::ok);
  Tensors rights;
  rights.push_back(right.clone());
  EXPECT_THAT(Examiner(problem, 1).judge_repeats(kernel, inputs, rights, 1, {}).value().reason,
              HasSubstr("700, 700] is 1000"));
}

}  // namespace
}  // namespace opscope::test
