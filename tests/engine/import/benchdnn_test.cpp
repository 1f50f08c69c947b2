#include "engine/import/benchdnn.h"

#include "tests/support/expect.h"
#include "tests/support/property.h"

namespace opscope::test {
namespace {

std::string sizes(const std::string& descriptor) {
  return make_case(descriptor).problem.shape.key();
}

TEST(Benchdnn, ReadsAlexnetsSecondLayer) {
  const Case one = make_case("g2mb256ic96ih27oc256oh27kh5ph2n\"alexnet:conv2\"");
  EXPECT_EQ(one.name, "alexnet:conv2");
  EXPECT_EQ(one.problem.shape.key(), "n=256,c=96,h=27,w=27,k=256,r=5,s=5,pad_h=2,pad_w=2,groups=2");
}

TEST(Benchdnn, HasItsOwnDefaults) {
  EXPECT_EQ(sizes("ic3ih8oc4kh3"), "n=2,c=3,h=8,w=8,k=4,r=3,s=3");
  EXPECT_EQ(sizes("kh3_oc4__ih8_dh1_ic3"), "n=2,c=3,h=8,w=8,k=4,r=3,s=3,dilation_h=2,dilation_w=2");
  EXPECT_EQ(sizes("ic3iw8oc4kw3"), "n=2,c=3,h=1,w=8,k=4,r=1,s=3");
  EXPECT_EQ(sizes("ic3id8oc4kd3"), "n=2,c=3,d=8,h=8,w=8,k=4,t=3,r=3,s=3");
}

TEST(Benchdnn, PadsFollowFromTheOutputSize) {
  EXPECT_EQ(sizes("ic1oc1iw8ow8kw3"), "n=2,c=1,h=1,w=8,k=1,r=1,s=3,pad_w=1");
  EXPECT_EQ(sizes("ic1oc1iw8ow4kw3sw2"), "n=2,c=1,h=1,w=8,k=1,r=1,s=3,stride_w=2,pad_end_w=1");
  EXPECT_EQ(sizes("ic1oc1iw8ow7kw3pw1"), "n=2,c=1,h=1,w=8,k=1,r=1,s=3,pad_w=1,pad_end_w=0");
  EXPECT_EQ(sizes("ic1oc1iw56ow28kw1sw2"), "n=2,c=1,h=1,w=56,k=1,r=1,s=1,stride_w=2");
  EXPECT_EQ(sizes("ic3ih224oc64oh112kh7sh2ph3"), sizes("ic3ih224oc64kh7sh2ph3"));
}

TEST(Benchdnn, ReadsNamesCountsAndComments) {
  for (const char* text : {"ic3ih8oc4kh3n\"res 1*3\"", "ic3ih8oc4kh3_n\"res 1\"*3 # stem, a=b",
                           " ic3ih8oc4kh3nres 1*3\r\n"}) {
    EXPECT_EQ(make_case(text).name, "res 1") << text;
    EXPECT_EQ(make_case(text).count, 3) << text;
  }
  EXPECT_EQ(make_case("ic3ih8oc4kh3n\"a=#1\"").name, "a=#1");
}

TEST(Benchdnn, NamesTheEntryAtFault) {
  const std::vector<std::pair<std::string, std::string>> descriptors{
      {"", "ic is missing"},
      {"ic3oc4", "ih is missing"},
      {"ic3ih8oc4", "kh is missing"},
      {"ic3ih8oc4kh3zz1", "unknown descriptor entry 'zz'"},
      {"ic3ic4ih8oc4kh3", "ic is given twice"},
      {"ic3ih8oc4kh", "kh must be a whole number"},
      {"ic3ih8oc4kh3sh0", "sh must be a whole number from 1"},
      {"mb-1ic3ih8oc4kh3", "mb must be a whole number"},
      {"ic3ih8oc4oh2kh3", "oh is 2, but the other entries give at least 6"},
      {"ic3ih2oc4kh5", "the filter spans 5 in height"},
      {std::string(2000, 'g'), "longer than 1000 characters"}};
  for (const auto& entry : descriptors) {
    EXPECT_THAT(refusal([&] { make_case(entry.first); }), HasSubstr(entry.second));
  }
}

TEST(Benchdnn, AnyConvolutionKeepsItsOutputSizeAndLeadingPads) {
  check_property(200, [] {
    const ConvShape shape = pick_conv_shape();
    std::string text = fmt::format("g{}mb{}ic{}oc{}", shape.groups, shape.n, shape.c, shape.k);
    for (std::size_t i = shape.is_3d ? 0 : 1; i < 3; ++i) {
      const ConvAxis& a = shape.axes[i];
      text += fmt::format("_i{0}{1}o{0}{2}k{0}{3}s{0}{4}d{0}{5}p{0}{6}", "dhw"[i], a.in, a.out(),
                          a.taps, a.stride, a.dilation - 1, a.pad_begin);
    }
    FieldReader reader(parse_benchdnn(text).fields);
    const ConvShape read = read_conv_shape(reader, Dtype::f32);
    RC_ASSERT(output_dims(read) == output_dims(shape));
    RC_ASSERT(filter_dims(read) == filter_dims(shape));
    RC_ASSERT(per_axis(read, &ConvAxis::pad_begin) == per_axis(shape, &ConvAxis::pad_begin));
  });
}

}  // namespace
}  // namespace opscope::test
