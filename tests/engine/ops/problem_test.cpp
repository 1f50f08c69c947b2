#include <cmath>

#include "engine/ops/convolution/conv.h"
#include "engine/ops/table.h"
#include "engine/ops/weight_types.h"
#include "kernels/random.h"
#include "tests/support/expect.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

TEST(Key, IsReleasedAndLeavesOutDefaults) {
  EXPECT_EQ(make_case("N=2, c=6,h=9,w=8,k=4,r=3,s=2,stride_h=1,groups=1,pad_h=1,pad_end_h=1").key(),
            "conv_fwd:n=2,c=6,h=9,w=8,k=4,r=3,s=2,pad_h=1,dtype=f32,layout=native,impl=onednn");
  const std::string everything =
      "conv_bwd_data:n=2,c=6,d=5,h=9,w=8,k=4,t=2,r=3,s=2,stride_d=2,pad_h=1,pad_end_h=0,"
      "pad_end_w=2,dilation_w=3,groups=2,dtype=bf16,layout=nhwc,impl=onednn";
  EXPECT_EQ(make_case(everything).key(), everything);
}

TEST(Key, ReadsBackAsTheSameCase) {
  check_property(200, [] {
    const auto* op = pick_from<const Operator*>({&conv_fwd(), &conv_bias_relu()});
    const Dtype dtype = pick_from(op->dtypes);
    const Shape shape =
        op->make_shape(parse_key_fields(to_shape(pick_conv_shape(dtype), dtype).key()), dtype);
    const Case one{{op, shape, {dtype}, Layout::nhwc}, "cudnn"};
    const Case back = parse_key(one.key());
    RC_ASSERT(back.key() == one.key());
    RC_ASSERT(static_cast<bool>(back.problem.shape == one.problem.shape));
  });
}

TEST(Key, IsReleasedForTheOtherOps) {
  for (const std::string key :
       {"avg_pool:n=1,c=2,h=9,w=8,r=3,s=2,stride_h=2,pad_w=1,ceil_mode=1,count_include_pad=0,zero_"
        "point=-3,rank=3,dtype=s8,layout=nhwc,impl=simd",
        "adaptive_avg_pool:n=2,c=2,h=9,w=8,out_h=3,out_w=20,dtype=s32,layout=nchw,impl=simd",
        "rowwise_decode:rows=3,cols=9,bitwidth=2,random=1,dtype=u8,layout=native,impl=simd",
        "sub_scale_sum:rows=3,cols=9,dtype=f32,layout=native,impl=simd",
        "quantize_int8:n=1,c=2,h=3,w=4,dtype=f32,layout=native,impl=simd",
        "conv_fwd:n=1,c=2,h=3,w=4,k=5,r=1,s=1,upscale_w=2,shift=-1,dtype=s16,layout=native,impl="
        "simd"}) {
    EXPECT_EQ(make_case(key).key(), key);
  }
}

TEST(Shape, SamePaddingPutsTheOddCellAtTheEnd) {
  const Shape shape =
      make_case("n=1,c=1,h=8,w=7,k=1,r=3,s=4,stride_h=2,padding=SAME").problem.shape;
  EXPECT_THAT((std::vector{shape.at("pad_h"), shape.at("pad_end_h"), shape.at("out_h"),
                           shape.at("pad_w"), shape.at("pad_end_w"), shape.at("out_w")}),
              ElementsAre(0, 1, 4, 1, 2, 7));
}

TEST(Problem, CountsFlopsAndBytes) {
  const Problem problem = make_case("n=2,c=8,h=6,w=6,k=4,r=3,s=3,groups=2,dtype=s8").problem;
  EXPECT_EQ(problem.flops(), 2 * (2 * 4 * 4 * 4) * (4 * 3 * 3));
  EXPECT_EQ(problem.out_dtype(), Dtype::s32);
  EXPECT_EQ(problem.bytes(), 2 * 8 * 36 + 4 * 4 * 9 + 4 * (2 * 4 * 16));
}

TEST(Problem, SizesPast32BitsAreCountedRightly) {
  const Problem problem = make_case("n=70000,c=64,h=56,w=56,k=64,r=1,s=1").problem;
  EXPECT_EQ(problem.first_output().size(), 14'049'280'000);
}

TEST(Shape, WhatIsImpossibleIsNamed) {
  const std::string base = "n=1,c=4,h=5,w=5,k=4,r=3,s=3,";
  const std::vector<std::pair<std::string, std::string>> shapes{
      {"n=1,c=4,h=2,w=5,k=4,r=3,s=3", "spans 3 in height, but the padded input has only 2"},
      {"n=0,c=4,h=5,w=5,k=4,r=3,s=3", "n must be a whole number from 1"},
      {"n=1,c=4,h=5,w=5,r=3,s=3", "the size k is missing"},
      {"n=99999999999999999999,c=4,h=5,w=5,k=4,r=3,s=3", "n must be a whole number"},
      {"n=2000000000,c=2000000000,h=5,w=5,k=4,r=3,s=3", "past the limit of 2^50"},
      {base + "dilation_w=3", "spans 7 in width"},
      {base + "groups=3", "3 groups do not divide 4"},
      {base + "pad_h=-1", "pad_h must be a whole number from 0"},
      {base + "stride_h=1.5", "not '1.5'"},
      {base + "out_h=4", "out_h is 4, but the other sizes give 3"},
      {base + "padding=same,pad_h=1", "not both"},
      {base + "colour=2", "unknown field 'colour'"},
      {base + "n=2", "'n' is given twice"},
      {base + "oops", "expected name=value"},
      {base + "dtype=f64", "unknown dtype 'f64'"},
      {base + "shift=3", "unknown field 'shift'"},
      {base + "dtype=s16,shift=63", "shift must be a whole number from -62 to 62"},
      {"rowwise_encode:rows=2,cols=8,bitwidth=3", "bitwidth must be 1, 2, 4 or 8, not 3"},
      {"rowwise_decode:rows=2,cols=0,bitwidth=2", "cols must be"},
      {"rowwise_encode:rows=2,cols=8,bitwidth=2,random=maybe", "'maybe'"},
      {"max_pool:n=1,c=1,h=2,w=9,r=5,s=2,pad_h=1",
       "the window spans 5 in height, but the padded input has only 4"},
      {"avg_pool:n=1,c=1,h=9,w=9,r=3,s=3,pad_w=2", "pad_w is 2, more than half"},
      {"avg_pool:n=1,c=1,h=9,w=9,r=3,s=3,zero_point=256",
       "zero_point must be a whole number from 0 to 255"},
      {"max_pool:n=2,c=1,h=9,w=9,r=3,s=3,rank=3", "n must be a whole number from 1 to 1"},
      {"adaptive_avg_pool:n=1,c=1,h=9,w=9,out_h=3", "out_w is missing"},
      {"conv_sideways:" + base, "unknown op 'conv_sideways'"}};
  for (const auto& entry : shapes) {
    EXPECT_THAT(refusal([&] { make_case(entry.first); }), HasSubstr(entry.second));
  }
}

TEST(WeightTypes, EveryBlockFormatMakesWeightsOfAboutOne) {
  for (const std::string& name : weight_names()) {
    const WeightType* const type = find_weight_type(name);
    if (type == nullptr || type->length == 1) {
      continue;
    }
    std::vector<std::uint8_t> block(type->bytes);
    std::ranges::generate(block, [i = 0]() mutable { return random_bits(1, i++); });
    type->make(block, 12345);
    std::vector<double> weights(type->length, NAN);
    type->decode(block.data(), weights);
    EXPECT_THAT(weights, testing::Each(testing::DoubleNear(0, 1.1))) << name;
    EXPECT_GT(std::ranges::max(weights) - std::ranges::min(weights), 0.3) << name;
  }
}

TEST(WeightTypes, AnImplementationTakesOnlyThoseThatItLists) {
  const Problem problem = make_case("m=1,n=2,k=32,weights=q4_0").problem;
  ImplementationInfo impl{
      .name = "some", .coverage = covering({"linear"}, {}), .weight_types = {"q8_0"}};
  EXPECT_FALSE(impl.covers(problem));
  impl.weight_types.emplace_back("q4_0");
  EXPECT_TRUE(impl.covers(problem));
}

}  // namespace

}  // namespace opscope::test
