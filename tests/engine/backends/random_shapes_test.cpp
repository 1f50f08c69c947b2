#include <fmt/format.h>

#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/measure/odd_shapes.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "kernels/random.h"
#include "tests/support/expect.h"

namespace opscope::test {
namespace {

/// A few odd problems of each op in each dtype, as keys.
std::string random_keys(std::uint64_t seed) {
  constexpr int each = 3;
  std::string keys;
  for (const Operator* op : all_operators()) {
    for (const Dtype dtype : op->dtypes) {
      const std::vector<Problem> problems = odd_problems(*op, dtype, seed);
      for (int i = 0; i < each && !problems.empty(); ++i) {
        Problem problem = problems[random_bits(seed, keys.size()) % problems.size()];
        problem.layout = op->has_layout ? parse_layout(layout_names().at(i)) : Layout::native;
        keys += problem.key() + '\n';
      }
    }
  }
  return keys;
}

class RandomShapes : public testing::TestWithParam<std::string> {};

// Through the program, where a library's crash costs a worker and another algorithm takes over.
TEST_P(RandomShapes, PassOnEveryImplementation) {
  const std::string& isa = GetParam();
  if ((isa == "avx2" && !__builtin_cpu_supports("avx2")) ||
      (isa == "avx512" && !__builtin_cpu_supports("avx512bw"))) {
    GTEST_SKIP() << "this CPU has no " << isa;
  }
  const TempFolder folder;
  folder.write("keys.txt", random_keys(stable_hash(isa)));
  const Outcome outcome =
      shell(folder, fmt::format("opscope run --device cpu --shapes keys.txt --max-time 0.001 "
                                "--check-seed 1 --format json {}",
                                isa == "best" ? "" : "--isa " + isa));
  ASSERT_FALSE(outcome.out.empty()) << outcome.err;
  std::set<std::string> ops;
  std::set<std::string> impls;
  const auto run = nlohmann::json::parse(outcome.out);
  for (const nlohmann::json& result : run.at("results")) {
    const std::string status = result.at("status");
    EXPECT_THAT(status, testing::AnyOf("ok", "inexact", "unsupported"))
        << result.at("key") << result.at("reason");
    if (status != "unsupported") {
      ops.insert(result.at("op").get<std::string>());
      impls.insert(result.at("impl").get<std::string>());
    }
  }
  EXPECT_EQ(ops.size(), all_operators().size());
  EXPECT_THAT(impls, testing::IsSupersetOf({"onednn", "onednn-unfused", "simd"}));
}

INSTANTIATE_TEST_SUITE_P(On, RandomShapes, testing::Values("sse4", "avx2", "avx512", "best"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace opscope::test
