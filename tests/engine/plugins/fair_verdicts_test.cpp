// Kernels that are easy to misjudge, in either direction.

#include <fmt/format.h>

#include "tests/support/expect.h"
#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

using testing::Not;

class FairVerdicts : public PlugInTest {
 protected:
  /// `body` sets y[i] from x[i], and may use the row's mean square.
  static std::string by_element(const std::string& op, const std::string& body) {
    return fmt::format(R"(#include <math.h>
      #include <opscope/kernel.h>
      OPSCOPE_KERNEL({}) {{
        const int64_t cols = opscope_size(call, "cols", 0);
        for (int64_t row = 0; row < opscope_size(call, "rows", 0); ++row) {{
          const float *x = (float*)call->inputs[0].data + row * cols, *w = call->inputs[call->input_count - 1].data;
          float* y = (float*)call->output.data + row * cols;
          double square = 0;
          for (int64_t i = 0; i < cols; ++i) square += x[i] * x[i] / cols;
          for (int64_t i = 0; i < cols; ++i) y[i] = {};
        }}
        return OPSCOPE_OK;
      }})",
                       op, body);
  }
};

class FairVerdictsInTorch : public PlugInTest {
  void SetUp() override {
    if (const std::string lack = lack_of("torch"); !lack.empty()) {
      GTEST_SKIP() << lack;
    }
  }
};

TEST_F(FairVerdicts, NoFillHidesAReluThatOnlyCopies) {
  for (const char* fill : {"positive", "zeros"}) {
    expect_verdict(result_of("mine.c", by_element("relu", "x[i]"), std::string("--fill ") + fill,
                             "relu:rows=8,cols=64"),
                   "wrong");
  }
}

TEST_F(FairVerdicts, ANormIsHeldToItsProblemsEpsilon) {
  const std::string qwens = by_element("rms_norm", "x[i] / sqrt(square + 1e-6) * w[i]");
  const std::string norm = "rms_norm:rows=6,cols=64";
  expect_verdict(result_of("mine.c", qwens, "", norm + ",eps=1e-6"), "ok");
  expect_verdict(result_of("mine.c", qwens, "", norm), "wrong", "this problem has eps=1e-05");
  expect_verdict(
      result_of("mine.c", by_element("rms_norm", "x[i] / sqrt(square + opscope_eps(call)) * w[i]"),
                "", norm + ",eps=0.001"),
      "ok");
  const nlohmann::json results =
      run("--max-time 0.001 --shape " + norm +
          ",eps=1E-3 --shape layer_norm:rows=6,cols=64,eps=1e-12")["results"];
  EXPECT_EQ(results.at(0)["shape"]["eps"], 1e-3);
  for (const nlohmann::json& result : results) {
    expect_verdict(result, "ok");
  }
  EXPECT_THAT(opscope("cases --preset qwen3-0.6b").out, HasSubstr("cols=1024,eps=1e-06,"));
  EXPECT_THAT(opscope("cases --shape " + norm + ",eps=0.00001").out, Not(HasSubstr("eps=")));
  EXPECT_THAT(opscope("cases --shape " + norm + ",eps=0").err, HasSubstr("eps must be a number"));
}

TEST_F(FairVerdicts, ANarrowMissIsNotCalledCheating) {
  // The tolerance is 2⁻¹⁹ |x|, and it misses from its first timed launch on.
  const std::string source =
      "static int calls;\n" +
      by_element("silu",
                 "x[i] / (1 + exp(-x[i])) + (row + i == 0 && ++calls > 3) * 1.5 * 0x1p-19 * x[i]");
  const nlohmann::json result = result_of("mine.c", source, "", "silu:rows=8,cols=64");
  expect_verdict(result, "wrong", "misses narrowly");
  EXPECT_THAT(result["reason"].get<std::string>(), Not(HasSubstr("skip")));
}

TEST_F(FairVerdictsInTorch, EagerAttentionIsSaidToRoundItsScoresAndAMissingScaleIsWrong) {
  const auto result = [&](const std::string& scale) {
    return result_of("mine.py",
                     "import torch\ndef attention(q, k, v):\n s = (q @ k.mT) * " + scale +
                         "\n return torch.softmax(s, -1, dtype=torch.float32).to(q.dtype) @ v\n",
                     "--max-time 0.001", "attention:heads=2,q_len=128,head_dim=48,dtype=bf16");
  };
  expect_verdict(result("48 ** -0.5"), "inexact", "rounds its scores to bf16");
  expect_verdict(result("40 ** -0.5"), "wrong");
}

TEST_F(FairVerdictsInTorch, GradientsThatAreSummedInHalvesAreNotWrong) {
  const nlohmann::json results = run(
      "--impl torch --max-time 0.001 --dtype f16 --layout nchw --op conv_bwd_data,conv_bwd_weights"
      " --shape n=31,c=3,h=13,w=13,k=5,r=5,s=5")["results"];
  ASSERT_EQ(results.size(), 2U);
  for (const nlohmann::json& result : results) {
    EXPECT_THAT(result["status"], testing::AnyOf("ok", "inexact")) << result["reason"];
  }
}

}  // namespace
}  // namespace opscope::test
