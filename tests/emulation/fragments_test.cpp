#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "kernels/cuda/common/mma.h"
#include "tests/cute/layouts.h"

// Which lane holds which element is taken here from two sources that are not the emulation: the
// formulas in NVIDIA's PTX manual, and the layouts of NVIDIA's CuTe.
namespace opscope::emulation {
namespace {

/// `place(g, t, i)` is where lane 4g + t has its value i.
template <class Place>
LaneTable by_formula(int values, const Place& place) {
  LaneTable table(32);
  for (int i = 0; i < 32 * values; ++i) {
    table[i / values].push_back(place(i / values / 4, i / values % 4, i % values));
  }
  return table;
}

/// "Matrix Fragments for mma.m16n8k32" in the manual, or for m16n8k16 with a floating-point type.
MmaLayout manuals_layout(bool is_for_bytes) {
  const LaneTable sums = by_formula(
      4, [](int g, int t, int i) { return (i < 2 ? g : g + 8) + 16 * (t * 2 + (i & 1)); });
  if (is_for_bytes) {
    return {by_formula(16,
                       [](int g, int t, int i) {
                         const int row = i < 4 || (i >= 8 && i < 12) ? g : g + 8;
                         return row + 16 * (t * 4 + (i & 3) + (i < 8 ? 0 : 16));
                       }),
            by_formula(8, [](int g, int t,
                             int i) { return g + 8 * (t * 4 + (i & 3) + (i < 4 ? 0 : 16)); }),
            sums};
  }
  return {by_formula(8,
                     [](int g, int t, int i) {
                       const int row = i < 2 || (i >= 4 && i < 6) ? g : g + 8;
                       return row + 16 * (t * 2 + (i & 1) + (i < 4 ? 0 : 8));
                     }),
          by_formula(
              4, [](int g, int t, int i) { return g + 8 * (t * 2 + (i & 1) + (i < 2 ? 0 : 8)); }),
          sums};
}

template <class T, std::size_t Words>
std::array<unsigned, Words> fragment_of(const std::vector<int>& matrix, const LaneTable& table) {
  std::array<T, Words * 4 / sizeof(T)> values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<T>(matrix.at(table[threadIdx.x].at(i)));
  }
  return std::bit_cast<std::array<unsigned, Words>>(values);
}

/// Hands random matrices out by the layout, and compares the lanes' sums with their product.
template <class A, class B, std::size_t Left, std::size_t Right, class Multiply>
void expect_product(const MmaLayout& layout, const Multiply& multiply) {
  constexpr std::size_t rows = 8 * Left / Right;
  constexpr std::size_t terms = 16 * Right / sizeof(A);
  using Sums = std::array<std::conditional_t<sizeof(A) == 1, int, float>, 2 * Left / Right>;
  std::mt19937 random(1);
  const auto draw = [&](std::size_t count, bool is_unsigned) {
    std::vector<int> values(count);
    std::ranges::generate(
        values, [&] { return static_cast<int>(random() % 256) - (is_unsigned ? 0 : 128); });
    return values;
  };
  const std::vector<int> left = draw(rows * terms, std::is_unsigned_v<A>);
  const std::vector<int> right = draw(8 * terms, std::is_unsigned_v<B>);
  std::vector<int> want = draw(rows * 8, false);
  std::vector<int> got = want;
  for (std::size_t i = 0; i < want.size() * terms; ++i) {
    const auto [sum, term] = std::array{i / terms, i % terms};
    want[sum] += left[sum % rows + rows * term] * right[sum / rows + 8 * term];
  }
  run_grid(1, 32, [&] {
    const std::vector<int>& places = layout.sums[threadIdx.x];
    Sums sums;
    std::ranges::transform(places, sums.begin(), [&](int place) { return got[place]; });
    multiply(sums, fragment_of<A, Left>(left, layout.left),
             fragment_of<B, Right>(right, layout.right));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      got[places[i]] = static_cast<int>(sums[i]);
    }
  });
  EXPECT_EQ(got, want);
}

/// What the kernels call, on both kinds of GPU.
void expect_products(const MmaLayout& bytes, const MmaLayout& floats) {
  using S8 = std::int8_t;
  using U8 = std::uint8_t;
  for (const int capability : {75, 90}) {
    card() = {capability};
    expect_product<S8, S8, 4, 2>(bytes, cuda::multiply_bytes<S8, S8>);
    expect_product<S8, U8, 4, 2>(bytes, cuda::multiply_bytes<S8, U8>);
    expect_product<U8, S8, 4, 2>(bytes, cuda::multiply_bytes<U8, S8>);
    expect_product<U8, U8, 4, 2>(bytes, cuda::multiply_bytes<U8, U8>);
    expect_product<__half, __half, 4, 2>(floats, cuda::multiply_floats<__half>);
  }
  expect_product<__nv_bfloat16, __nv_bfloat16, 4, 2>(floats, cuda::multiply_floats<__nv_bfloat16>);
}

/// Each 16-bit element of the lanes' rows holds its own number. The rows lie back to front.
LaneTable loaded_by(std::array<unsigned, 4> (*load)(const void*)) {
  LaneTable table(32);
  const auto kernel = [&] {
    const int lane = static_cast<int>(threadIdx.x);
    auto* const row =
        reinterpret_cast<std::uint16_t*>(cuda::ptx::shared_memory() + 16L * (31 - lane));
    std::iota(row, row + 8, 8 * lane);
    const auto elements = std::bit_cast<std::array<std::uint16_t, 8>>(load(row));
    table[lane].assign(elements.begin(), elements.end());
  };
  run_grid(1, 32, kernel, 512);
  return table;
}

TEST(Fragments, ProductsFollowThePtxManual) {
  expect_products(manuals_layout(true), manuals_layout(false));
}

class CuteFragments : public testing::Test {
 protected:
  void SetUp() override {
    if (cute.products.empty()) {
      ASSERT_FALSE(std::getenv("OPSCOPE_REQUIRE_CUTE")) << "the build has no CuTe";
      GTEST_SKIP() << "it needs the CUDA toolkit and NVIDIA's CUTLASS";
    }
  }

  CuteLayouts cute = cute_layouts();
};

TEST_F(CuteFragments, ProductsAgree) {
  expect_products(cute.products.at("m16n8k32"), cute.products.at("m16n8k16"));
  expect_product<std::int8_t, std::int8_t, 1, 1>(
      cute.products.at("m8n8k16"), [](auto& sums, const auto& a, const auto& b) {
        cuda::ptx::mma_m8n8k16<std::int8_t, std::int8_t>(sums[0], sums[1], a[0], b[0]);
      });
  expect_product<__half, __half, 2, 1>(
      cute.products.at("m16n8k8"),
      [](auto& sums, const auto& a, const auto& b) { cuda::ptx::mma_m16n8k8(sums, a, b[0]); });
}

TEST_F(CuteFragments, LoadsOfMatricesAgree) {
  EXPECT_EQ(loaded_by(cuda::ptx::load_matrices), cute.loaded);
  EXPECT_EQ(loaded_by(cuda::ptx::load_transposed_matrices), cute.loaded_transposed);
}

TEST(Fragments, ACopyLandsOnlyWithTheWaitForItsGroup) {
  card() = {};
  alignas(16) const std::array<unsigned, 4> source{1, 2, 3, 4};
  std::vector<unsigned> seen;
  const auto kernel = [&] {
    if (threadIdx.x != 0) {
      return;
    }
    auto* const shared = reinterpret_cast<unsigned*>(cuda::ptx::shared_memory());
    cuda::start_copy(shared, source.data(), true);
    cuda::group_copies();
    cuda::start_copy(shared + 4, nullptr, false);
    cuda::group_copies();
    cuda::wait_for_copies<1>();
    seen = {shared[3], shared[7]};
    cuda::wait_for_copies<0>();
    seen.push_back(shared[7]);
  };
  run_grid(1, 32, kernel, 32);
  EXPECT_EQ(seen, (std::vector<unsigned>{4, 0x7B7B7B7B, 0}));
  EXPECT_THROW(run_grid(1, 32, kernel, 16), std::logic_error);
}

}  // namespace
}  // namespace opscope::emulation
