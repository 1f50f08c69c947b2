#include "engine/check/inputs.h"
#include "engine/import/preset.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"

namespace opscope::test {
namespace {

TEST(FittedFill, NoFillMakesAnF16SumOverflow) {
  const std::vector<std::int64_t> indices{0, 1, 2, 3};
  for (const std::string key :
       {"conv_bwd_weights:n=8,c=1,h=224,w=224,k=1,r=2,s=2", "matmul:m=2,n=2,k=400000",
        "conv_fwd:n=1,c=64,h=4,w=4,k=1,r=3,s=3"}) {
    const Problem problem = make_case(key + ",dtype=f16").problem;
    for (const Fill& fill : all_fills()) {
      double largest = 0;
      for (const Expected& element :
           problem.op->expected(problem, make_inputs(problem, fill, 1), {}, indices, 0)) {
        largest = std::max(largest, std::abs(element.value));
      }
      EXPECT_LT(largest, 65504) << key << ' ' << fill.name;
      EXPECT_EQ(largest > 0, fill.name != "zeros") << key << ' ' << fill.name;
    }
  }
}

TEST(FittedFill, OnlyThoseThatWouldOverflowAreChanged) {
  int scaled = 0;
  for (Case one : select_cases({.presets = {{"imagenet-winners"}},
                                .choices = {.ops = {"conv_bwd_weights"}, .dtypes = {"f16"}}},
                               find_device("cpu"))) {
    const float scale = fitted_to(one.problem, find_fill("positive")).activations.scale;
    const auto mean_sum = static_cast<double>(one.problem.op->sum_sizes(one.problem).length) / 4;
    EXPECT_LT(mean_sum * scale * scale, 65504) << one.key();
    EXPECT_TRUE(scale == 1 || mean_sum > 60'000) << one.key();
    scaled += scale < 1 ? 1 : 0;
    one.problem.types.input = Dtype::bf16;
    EXPECT_EQ(fitted_to(one.problem, find_fill("positive")).activations.scale, 1);
  }
  EXPECT_GE(scaled, 7);
}

}  // namespace
}  // namespace opscope::test
