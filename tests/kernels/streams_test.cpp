// A CPU runs only the way of reading weights that suits it, so the other is held to that one here.

#include <gtest/gtest.h>
#include <hwy/aligned_allocator.h>

#include <random>

#include "kernels/cpu/transformer/transformer.h"
#include "kernels/weight_blocks.h"

namespace opscope::cpu {
namespace {

template <class Kernel>
std::vector<float> product_of(const Kernel& kernel, const LinearShape& shape) {
  std::mt19937 random(1);
  std::vector<float> x(shape.k);
  std::ranges::generate(x, [&] { return std::normal_distribution<float>()(random); });
  // Every float and every scale that is made of such bytes is finite.
  std::vector<std::uint8_t> w(shape.n * shape.k * sizeof(float));
  std::ranges::generate(w, [&] { return 0x30 + random() % 16; });
  const auto packed = hwy::AllocateAligned<std::uint8_t>(kernel.packed_bytes());
  const auto workspace = hwy::AllocateAligned<std::uint8_t>(kernel.workspace_bytes());
  std::vector<float> y(shape.n);
  kernel.pack(w.data(), packed.get());
  kernel.run({Dtype::f32, x.data(), packed.get(), nullptr, y.data()}, workspace.get());
  return y;
}

TEST(Streams, OneAndSeveralGiveTheSameProduct) {
  using enum WeightFormat;
  for (const WeightFormat format : {plain, q4_0, q8_0, q4_k, q6_k, mxfp4}) {
    SCOPED_TRACE(static_cast<int>(format));
    const LinearShape shape{1, 1000, 512, format};
    const std::vector<float> exact = product_of(Linear(shape, Dtype::f32, Streams::one), shape);
    EXPECT_EQ(std::ranges::count(exact, 0.0F), 0);
    EXPECT_EQ(exact, product_of(Linear(shape, Dtype::f32, Streams::several), shape));
    if (format != plain) {
      EXPECT_EQ(product_of(RoundedLinear(shape, best_dot_step(), Streams::one), shape),
                product_of(RoundedLinear(shape, best_dot_step(), Streams::several), shape));
    }
  }
}

}  // namespace
}  // namespace opscope::cpu
