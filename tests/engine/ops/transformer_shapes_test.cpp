// The sizes, costs and types of a transformer's operators.

#include <bit>
#include <cmath>

#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/linear.h"
#include "tests/support/expect.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

TEST(AttentionCost, CountsTheUnmaskedPairsAndEachKeyOnce) {
  check_property(100, [] {
    const Problem problem = make_case(pick_attention()).problem;
    const AttentionShape shape = as_attention(problem.shape);
    std::int64_t pairs = 0;
    for (std::int64_t row = 0; row < shape.batch * shape.heads * shape.q_len; ++row) {
      pairs += shape.keys_of(row).end - shape.keys_of(row).begin;
    }
    RC_ASSERT(problem.flops() ==
              static_cast<double>(2 * (shape.head_dim + shape.v_head_dim) * pairs));
  });
  const Case decode = make_case("attention:heads=32,kv_heads=8,q_len=1,kv_len=100,head_dim=2");
  EXPECT_EQ(decode.problem.bytes(), 4 * 2 * (2 * 32 + 2 * 8 * 100));
}

TEST(GroupedLinear, DealsItsRowsInOrderAndReadsNoIdleExpert) {
  const LinearShape shape = as_linear(make_case("grouped_linear:experts=3,m=8,n=1,k=1").problem);
  std::vector<std::int64_t> experts(8);
  std::ranges::generate(experts, [&, row = 0]() mutable { return shape.expert_of(row++); });
  EXPECT_THAT(experts, ElementsAre(0, 0, 0, 1, 1, 1, 2, 2));
  const Problem idle = make_case("grouped_linear:experts=128,m=8,n=10,k=64,weights=mxfp4").problem;
  EXPECT_EQ(idle.touched_bytes(), 8 * (10 * 2 * 17 + 4 * 64 + 4 * 10));
  EXPECT_EQ(idle.flops(), 2 * 8 * 10 * 64);
}

TEST(TransformerShapes, WhatIsImpossibleIsNamed) {
  for (const auto& [key, cause] : std::map<std::string, std::string>{
           {"attention:heads=6,kv_heads=4,q_len=1,head_dim=8", "no multiple of kv_heads"},
           {"attention:heads=1,q_len=9,kv_len=8,head_dim=8,causal=1", "cannot pass kv_len"},
           {"attention:heads=1,q_len=9,head_dim=8,causal=0,window=2", "needs causal=1"},
           {"linear:m=1,n=1,k=33,weights=q4_0", "a multiple of 32"},
           {"linear:m=1,n=1,k=288,weights=q4_k", "a multiple of 256"},
           {"linear_bwd_data:m=1,n=1,k=32,weights=q4_0", "gradients need the weights in the dtype"},
           {"attention:heads=1,q_len=1,head_dim=8,v_head_dim=5000", "v_head_dim is past the limit"},
           {"attention:heads=1,q_len=1,head_dim=8,softcap=1001", "softcap"},
           {"linear:m=1,n=1,k=32,weights=q5", "choose from float"},
           {"rope:heads=1,len=1,head_dim=7", "must be even"},
           {"softmax:rows=1,cols=5000000", "limit of 4194304"}}) {
    EXPECT_THAT(refusal([&, own = key] { make_case(own); }), HasSubstr(cause));
  }
}

TEST(Float8, RoundsToTheNearestOfItsValuesAndSaturates) {
  for (int code = 0; code < 0x7E; ++code) {
    const auto value_of = [](int bits) {
      return static_cast<double>(std::bit_cast<Float8>(static_cast<std::uint8_t>(bits)));
    };
    EXPECT_EQ(Float8(-value_of(code)).bits, code + 0x80);
    EXPECT_EQ(Float8((value_of(code) + value_of(code + 1)) / 2).bits, code + code % 2);
  }
  EXPECT_EQ(Float8(1).bits, 0x38);
  EXPECT_EQ(Float8(0x1p-9).bits, 1);
  EXPECT_EQ(static_cast<double>(Float8(1e6)), 448);
  EXPECT_TRUE(std::isnan(static_cast<double>(Float8(NAN))));
}

}  // namespace
}  // namespace opscope::test
