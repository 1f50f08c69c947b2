#include <algorithm>
#include <array>
#include <cmath>

#include "engine/check/check.h"
#include "engine/import/golden.h"
#include "kernels/reference/conv.h"
#include "tests/support/expect.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"

namespace opscope::test {
namespace {

TEST(Reference, GivesEveryGoldenOutput) {
  int checked = 0;
  for (const auto& file : golden_files("")) {
    const GoldenCase golden = read_golden(file);
    ASSERT_TRUE(golden.problem) << golden.unsupported;
    for (const Tensor& want : golden.outputs) {
      const std::vector<Expected> got = expected_at(*golden.problem, golden.inputs, {}, want.spec(),
                                                    every_index(want.spec()), {});
      for (std::int64_t i = 0; i < want.spec().size(); ++i) {
        ASSERT_NEAR(got[i].value, want.at(i),
                    golden.absolute + golden.relative * std::abs(want.at(i)))
            << golden.name << ' ' << want.spec().element_name(i);
      }
    }
    ++checked;
  }
  EXPECT_EQ(checked, 131);
}

/// Every (x, w, y) triple of indices that a pass multiplies together.
std::vector<std::array<std::int64_t, 3>> triples(const ConvShape& shape, ConvPass pass) {
  const std::int64_t x = shape.n * shape.c * shape.in_size();
  const std::int64_t w = shape.k * shape.c / shape.groups * shape.taps();
  const std::int64_t y = shape.n * shape.k * shape.out_size();
  const auto which = static_cast<std::size_t>(pass);
  std::vector<std::array<std::int64_t, 3>> all;
  for (std::int64_t i = 0; i < std::array{y, x, w}[which]; ++i) {
    reference::for_each_conv_term(shape, pass, i, [&](std::int64_t a, std::int64_t b) {
      all.push_back(
          std::array<std::array<std::int64_t, 3>, 3>{{{a, b, i}, {i, b, a}, {a, i, b}}}[which]);
    });
  }
  std::ranges::sort(all);
  return all;
}

TEST(Reference, TheBackwardPassesAreTheGradientsOfTheForwardOne) {
  check_property(40, [] {
    const ConvShape shape = pick_conv_shape(Dtype::s16);
    const auto forward = triples(shape, ConvPass::forward);
    RC_ASSERT(static_cast<bool>(triples(shape, ConvPass::backward_data) == forward));
    RC_ASSERT(static_cast<bool>(triples(shape, ConvPass::backward_weights) == forward));
  });
}

}  // namespace
}  // namespace opscope::test
