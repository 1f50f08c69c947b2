#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

std::vector<double> answer(const std::string& op, const std::vector<double>& first,
                           const std::vector<double>& second) {
  const Problem problem = make_case(op + ":m=2,n=3,k=1,batch=1").problem;
  Tensors inputs = make_inputs(problem, default_fill(), 1);
  std::ranges::copy(first, inputs[0].as<float>().begin());
  std::ranges::copy(second, inputs[1].as<float>().begin());
  const Tensor output = reference_output(problem, inputs);
  return {output.as<float>().begin(), output.as<float>().end()};
}

TEST(Matmul, TheReferenceIsTheProductAndItsGradients) {
  EXPECT_THAT(answer("matmul", {1, 2}, {10, 20, 30}), ElementsAre(10, 20, 30, 20, 40, 60));
  EXPECT_THAT(answer("matmul_bwd_data", {1, 0, 0, 0, 1, 1}, {10, 20, 30}), ElementsAre(10, 50));
  EXPECT_THAT(answer("matmul_bwd_weights", {1, 2}, {1, 0, 0, 0, 1, 3}), ElementsAre(1, 2, 6));
}

TEST(Matmul, OneWrongElementInALargeProductIsFound) {
  const std::unique_ptr<Device> cpu = open_device(find_device("cpu"), {});
  for (const std::string op : {"matmul", "matmul_bwd_data", "matmul_bwd_weights"}) {
    const Problem problem = make_case(op + ":batch=3,m=200,n=300,k=250").problem;
    const Tensors inputs = make_inputs(problem, default_fill(), 1);
    const std::unique_ptr<Kernel> kernel = cpu->plan(problem, "onednn");
    kernel->load(inputs);
    Tensor output = std::move(launch_poisoned(*kernel, problem).outputs[0]);
    const Verdict verdict = check_output(problem, inputs, {}, output);
    EXPECT_EQ(verdict.status, Status::ok) << verdict.reason;
    EXPECT_EQ(verdict.check.kind, "sampled+projected");
    output.set(77'777, output.at(77'777) + 3);
    EXPECT_EQ(check_output(problem, inputs, {}, output).status, Status::wrong) << op;
  }
}

TEST(Matmul, OneDnnGetsASingleProductInTwoDimensionsSoThatItCanPackTheWeights) {
  const TempFolder folder;
  const std::string log =
      shell(folder,
            "opscope run --shape m=20,n=64,k=48 --max-time 0.01 --env ONEDNN_VERBOSE=1 2>&1")
          .out;
  EXPECT_THAT(log, HasSubstr(",20x48:48x64"));
}

TEST(Matmul, OneDnnPassesOnOddShapes) {
  const std::unique_ptr<Device> cpu = open_device(find_device("cpu"), {});
  check_property(150, [&] { assert_valid_or_unsupported(*cpu, "onednn", pick_matmul()); });
}

TEST(TransformerOps, OneDnnPassesOnOddShapes) {
  const std::unique_ptr<Device> cpu = open_device(find_device("cpu"), {});
  check_property(150, [&] {
    assert_valid_or_unsupported(
        *cpu, "onednn",
        pick_row_function({"layer_norm", "softmax", "gelu", "relu", "silu", "add", "mul", "sigmoid",
                           "clip", "broadcast_add", "broadcast_mul", "batch_norm"}));
  });
  check_property(60, [&] {
    const std::int64_t rows = pick(1, 20);
    const auto start = pick_from<std::string>(
        {"linear:", "linear_bwd_data:", "linear_bwd_weights:", "grouped_linear:experts=4,"});
    assert_valid_or_unsupported(*cpu, "onednn",
                                start + "m=" + std::to_string(rows < 4 ? rows : 4 * rows) +
                                    ",n=37,k=" + std::to_string(pick(1, 90)));
    if (const std::string key = pick_linear("float"); key.starts_with("linear")) {
      assert_valid_or_unsupported(*cpu, "onednn", key);
    }
  });
}

TEST(FloatPooling, OneDnnPassesOnOddShapes) {
  const std::unique_ptr<Device> cpu = open_device(find_device("cpu"), {});
  check_property(150, [&] { assert_valid_or_unsupported(*cpu, "onednn", pick_float_pooling()); });
}

}  // namespace
}  // namespace opscope::test
