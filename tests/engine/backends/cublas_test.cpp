// The cuBLASLt back end without a GPU: its calls are carried out on the stand-in.

#include "engine/backends/cuda/cublas.h"

#include "engine/base/names.h"
#include "tests/support/expect.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/on_stand_in.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using Cublas = OnStandIn;

TEST_F(Cublas, MatmulsReachItInItsColumnMajorTerms) {
  const std::unique_ptr<Device> device = open();
  check_property(60, [&] { assert_valid_or_unsupported(*device, "cublas", pick_matmul()); });
}

TEST_F(Cublas, LinearsReachItInEveryFloatTypeWithTheirScales) {
  const std::unique_ptr<Device> device = open();
  for (const std::string dtype : {"f32", "f16", "bf16", "f8"}) {
    const auto run =
        measure(*device,
                select_cases({.shapes = {"linear:m=5,n=48,k=32,impl=cublas,dtype=" + dtype}}, info),
                {.max_time_s = 0.001});
    EXPECT_EQ(run.results.at(0)->verdict.status, Status::ok) << run.results[0]->verdict.reason;
    EXPECT_EQ(name_of(run.cases[0].problem.out_dtype()), dtype == "f8" ? "bf16" : dtype);
  }
  EXPECT_THAT(
      names_of(select_cases({.shapes = {"linear:m=5,n=48,k=32,weights=q4_0"}}, info), &Case::impl),
      ElementsAre("cuda"));
}

TEST_F(Cublas, ExpertsAndALinearsGradientsReachIt) {
  const Selection selection{
      .shapes = {"grouped_linear:experts=3,m=6,n=16,k=32", "grouped_linear:experts=3,m=8,n=16,k=32",
                 "grouped_linear:experts=9,m=2,n=16,k=32", "linear_bwd_data:m=5,n=48,k=32",
                 "linear_bwd_weights:m=5,n=48,k=32"},
      .choices = {.dtypes = {"f32", "bf16"}, .impls = {"cublas"}}};
  const auto run = measure(*open(), select_cases(selection, info), {.max_time_s = 0.001});
  ASSERT_EQ(run.results.size(), 10);
  for (const auto& result : run.results) {
    EXPECT_EQ(result->verdict.status, Status::ok) << result->verdict.reason;
  }
}

TEST(CublasAlgorithms, ANameHoldsEverySetting) {
  cublasLtMatmulAlgo_t algorithm{};
  const auto set = [&](cublasLtMatmulAlgoConfigAttributes_t name, auto value) {
    EXPECT_EQ(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, name, &value, sizeof(value)),
              CUBLAS_STATUS_SUCCESS);
  };
  set(CUBLASLT_ALGO_CONFIG_TILE_ID, 15U);
  set(CUBLASLT_ALGO_CONFIG_STAGES_ID, 12U);
  set(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, 6);
  set(CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, std::uint16_t{3});
  set(CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, 1U);
  set(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, 2U);
  set(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, 5U);
  set(CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, std::uint16_t{4});
  EXPECT_EQ(gemm_algorithm_name(algorithm),
            "algo0_tile=15_stages=12_splitk=6_cluster=3_swizzle=1_reduction=2_custom=5_inner=4");
}

}  // namespace
}  // namespace opscope::test
