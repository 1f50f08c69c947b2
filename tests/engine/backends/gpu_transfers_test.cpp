// What goes between the host and a GPU, at full size, on a stand-in that computes nothing.

#include "engine/backends/cuda/cublas_kernel.h"
#include "tests/support/expect.h"
#include "tests/support/idle_gpu.h"

namespace opscope::test {
namespace {

class GpuTransfers : public testing::Test {
 protected:
  void SetUp() override {
    if (!make_stand_in_gpu()->target().properties) {
      GTEST_SKIP() << "planning without a device needs cuDNN 9.8 or later";
    }
  }

  std::vector<Case> cases_of(const Selection& selection) {
    return select_cases(selection, idle.device().info());
  }

  IdleDevice idle;
};

TEST_F(GpuTransfers, LargeCasesMoveOnlyWhatTheirCheckNeeds) {
  std::vector<Case> cases = cases_of({.presets = {{"resnet50"}},
                                      .choices = {.dtypes = {"f16", "s16"}},
                                      .batches = {256},
                                      .filter = "^conv1|conv2 1x1 64→256|pool",
                                      .training = true});
  std::ranges::copy(
      cases_of(
          {.shapes = {"quantize_int8:n=128,c=256,h=56,w=56", "matmul:m=8192,n=8192,k=4096,dtype=s8",
                      "conv_bias_relu:n=256,c=64,h=56,w=56,k=64,r=3,s=3,impl=cudnn"}}),
      std::back_inserter(cases));
  ASSERT_GE(cases.size(), 16);
  for (const Case& one : cases) {
    const auto [verdict, moved] = idle.prepare(one);
    EXPECT_EQ(verdict.status, Status::ok) << one.key() << ": " << verdict.reason;
    EXPECT_LT(moved, one.problem.bytes() / 20) << one.key();
  }
}

TEST_F(GpuTransfers, TheComputeCeilingIsSustained) {
  const Ceilings ceilings = idle.device().measure_ceilings({Dtype::f16}, {});
  // Each timing reads 1 ms, whatever it holds, and 20 launches make a stretch.
  EXPECT_DOUBLE_EQ(ceilings.gflops.at("f16"), 20 * 2 * std::pow(4096.0, 3) / 1e6);
}

/// Has algorithms with long names, and remembers what it was asked for.
class Gemms : public testing::Test {
 protected:
  class RecordingGpu final : public IdleGpu {
   public:
    using IdleGpu::IdleGpu;

    std::vector<cuda::Candidate> plan_gemm(const GemmCall& call, std::int64_t /*limit*/) override {
      asked = call;
      std::vector<cuda::Candidate> plans;
      for (int splits = 20; splits > 0; --splits) {
        plans.push_back({fmt::format("algo6_tile=20_stages=15_splitk={}_swizzle=1", splits)});
      }
      return plans;
    }

    GemmCall asked;
  };

  std::unique_ptr<Kernel> plan(const std::string& key, const std::string& algorithm = "") {
    return make_cublas_kernel(gpu, make_case(key).problem, {.algorithm = algorithm});
  }

  std::int64_t moved = 0;
  RecordingGpu gpu{moved};
};

TEST_F(Gemms, EveryS8ProductGoesOutAsTn) {
  for (const std::string op : {"matmul", "matmul_bwd_data", "matmul_bwd_weights"}) {
    for (const std::string batch : {"1", "12"}) {
      const std::string key = fmt::format("{}:batch={},m=32,n=48,k=64,dtype=s8", op, batch);
      const bool turns_activations = op == "matmul_bwd_weights" || (op == "matmul" && batch != "1");
      EXPECT_EQ(plan(key)->algorithm().warnings.size(), turns_activations ? 1 : 0) << key;
      EXPECT_TRUE(gpu.asked.transposes_a && !gpu.asked.transposes_b) << key;
    }
  }
  plan("matmul:m=32,n=48,k=64,dtype=f16");
  EXPECT_FALSE(gpu.asked.transposes_a);
}

TEST_F(Gemms, AnAlgorithmIsFoundByTheStartOfItsNameAnywhereInTheRanking) {
  const std::string key = "matmul:m=32,n=48,k=64";
  EXPECT_EQ(plan(key)->candidates(), 8);
  const std::unique_ptr<Kernel> named = plan(key, "algo6_tile=20_stages=15_splitk=1");
  EXPECT_EQ(named->candidates(), 1);
  EXPECT_EQ(named->algorithm().name, "algo6_tile=20_stages=15_splitk=1_swizzle=1");
}

}  // namespace
}  // namespace opscope::test
