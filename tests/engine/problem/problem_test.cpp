#include "engine/problem/conv.h"
#include "tests/support/expect.h"
#include "tests/support/property.h"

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
    const Operator* op = pick_from<const Operator*>({&conv_fwd(), &conv_bias_relu()});
    const Case one{{op, to_shape(pick_conv_shape()), pick_from(op->dtypes()), Layout::nhwc},
                   "cudnn"};
    const Case back = parse_key(one.key());
    RC_ASSERT(back.key() == one.key());
    RC_ASSERT(static_cast<bool>(back.problem.shape == one.problem.shape));
  });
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
  EXPECT_EQ(problem.output().size(), 14'049'280'000);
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
      {"conv_sideways:" + base, "unknown op 'conv_sideways'"}};
  for (const auto& entry : shapes) {
    EXPECT_THAT(refusal([&] { make_case(entry.first); }), HasSubstr(entry.second));
  }
}

}  // namespace
}  // namespace opscope::test
