#include <fmt/format.h>

#include "engine/analysis/roofline.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/measure/budget.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/report/roofline/roof_words.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

// Figures and verdicts that are easily got wrong, most of them through a shell.
namespace opscope::test {
namespace {

using nlohmann::json;

class RightNumbers : public testing::Test {
 protected:
  json results(const std::string& arguments, const std::string& before = "") const {
    const Outcome outcome = shell(
        folder, before + " opscope run --device cpu --max-time 0.001 --format json " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err << outcome.out;
    return json::parse(outcome.out).at("results");
  }

  TempFolder folder;
};

TEST_F(RightNumbers, ProductsSayHowFarTheyAreFromF32) {
  for (const char* shape : {"n=1,c=16,h=12,w=12,k=24,r=3,s=3", "m=70,n=40,k=144"}) {
    const json result = results(fmt::format("--shape {} --dtype int8 --impl onednn", shape)).at(0);
    // Without VNNI, oneDNN's matmul saturates.
    const double most = result.at("status") == "ok" ? 0.01 : 0.3;
    EXPECT_THAT(result.at("metrics").at("error_vs_f32").get<double>(),
                testing::AllOf(testing::Gt(0.004), testing::Lt(most)))
        << shape;
  }
}

TEST_F(RightNumbers, ALongSumOfPositiveNumbersIsValid) {
  const json all = results(
      "--fill positive --threads 1 --shape conv_bwd_weights:n=64,c=1,h=224,w=224,k=1,r=3,s=3");
  EXPECT_EQ(all.at(0).at("status"), "ok");
}

TEST_F(RightNumbers, AnS8SumBeyondS32IsUnsupported) {
  const json all =
      results("--fill positive --dtype s8 --impl onednn --shape n=1,c=600000,h=1,w=1,k=1,r=1,s=1");
  EXPECT_EQ(all.at(0).at("status"), "unsupported");
}

TEST_F(RightNumbers, OpenMpsLimitsDoNotShrinkTheTeam) {
  for (const char* setting :
       {"OMP_THREAD_LIMIT=1", "OMP_DYNAMIC=true", "OMP_MAX_ACTIVE_LEVELS=0"}) {
    const json result =
        results("--threads 2 --shape mb4ic64ih28oc64kh3ph1 --op conv_bwd_weights", setting).at(0);
    EXPECT_EQ(result.at("status"), "ok") << setting;
    EXPECT_EQ(result.at("threads"), 2) << setting;
  }
}

TEST_F(RightNumbers, ALimitOfOpenMpThatWasGivenIsSaidToBeOverridden) {
  const Outcome outcome = shell(folder,
                                "opscope run --device cpu --max-time 0.001 --shape m=8,n=8,k=8 "
                                "--env OMP_THREAD_LIMIT=1 --env OMP_DYNAMIC=false");
  EXPECT_THAT(outcome.out, HasSubstr("OMP_DYNAMIC=false, OMP_THREAD_LIMIT=1 (overridden):"));
}

TEST_F(RightNumbers, ThreadsThatCannotStartAreNamedAsTheCause) {
  const Outcome outcome = shell(
      folder,
      "ulimit -v 3000000; opscope run --device cpu --threads 1024 --shape mb4ic64ih28oc64kh3ph1");
  EXPECT_THAT(outcome.err, HasSubstr("of 1024 threads could start"));
}

TEST_F(RightNumbers, AWeightGradientThatCrashesOneDnnEndsOnAnotherAlgorithm) {
  const std::string input = data_path("inputs/01-bwd-weights-1x1-crash.txt").string();
  EXPECT_EQ(results("--threads 1 --shapes " + shell_word(input)).at(0).at("status"), "ok");
}

TEST_F(RightNumbers, AFusedConvolutionInNchwIsAlsoTriedBetweenConversions) {
  const std::unique_ptr<Device> cpu = open_device(find_device("cpu"), {});
  const std::unique_ptr<Kernel> kernel = cpu->plan(
      make_case("conv_bias_relu:n=1,c=64,h=55,w=55,k=256,r=1,s=1,layout=nchw").problem, "onednn");
  ASSERT_EQ(kernel->candidates(), 2);
  kernel->select(1);
  EXPECT_THAT(kernel->algorithm().name, testing::StartsWith("reorder + "));
  EXPECT_THAT(texts_of(kernel->algorithm().warnings), ElementsAre(HasSubstr("layout conversions")));
}

TEST_F(RightNumbers, BytesThatAStrideSkipsDoNotCountTowardTheLimit) {
  for (const char* key : {"conv_fwd:k=1,", "max_pool:dtype=f32,"}) {
    const Problem problem =
        make_case(std::string(key) + "n=1,c=100,h=16,w=16,r=1,s=1,stride_h=4,stride_w=4").problem;
    const std::int64_t skipped = std::int64_t{100} * (256 - 16) * 4;
    RunInfo run{.ceilings = {.levels = {{"memory", 0, 1}}}};
    const Result result = made_up_result({100});
    run.settings.device.threads = result.threads;
    EXPECT_NEAR(roof_position(run, problem, result).value().share,
                static_cast<double>(problem.bytes() - skipped) / 1e5, 1e-9);
  }
}

TEST_F(RightNumbers, TooManyThreadsAndTheTimersFloorAreWarnedOf) {
  auto run = made_up_run({.shapes = {"m=1,n=1,k=1"}}, [](const Case&) { return 1; });
  run.info.machine["logical_cpus"] = "2";
  EXPECT_THAT(texts_of(warnings_of(run, 0)), testing::IsEmpty());
  run.results[0]->threads = 16;
  run.results[0]->cache = "cold";
  EXPECT_THAT(texts_of(warnings_of(run, 0)),
              ElementsAre(HasSubstr("more threads than cores"), HasSubstr("timer's floor")));
}

TEST_F(RightNumbers, SmallCasesCostTimeAndMemoryBeyondTheirTensors) {
  const DeviceInfo cpu = find_device("cpu");
  const RunEstimate estimate = estimate_run(select_cases({.shapes = {"m=1:2500:1,n=1,k=1"}}, cpu),
                                            cpu, {.max_time_s = 0.001});
  EXPECT_GT(estimate.seconds, 15);
  EXPECT_GT(estimate.peak_bytes, 96 * mebibyte + std::int64_t{2500} * 40'000);
}

TEST_F(RightNumbers, SizesMayHaveAFraction) {
  const Outcome outcome = shell(
      folder,
      "opscope run --shape m=1,n=1,k=1 --max-time 0.001 --memory-budget 1.5GiB --format json");
  EXPECT_THAT(outcome.out, HasSubstr("1610612736"));
}

TEST_F(RightNumbers, ANameWithControlsOrBadBytesStaysPlainText) {
  folder.write("odd.csv", "name,m,n,k\na\x01\xFF\xC2\x9B\xE2\x80\xAE\xE2\x80\xAC.,1,1,1\n" +
                              std::string(20'000, 'x') + ",2,2,2\nshort,3,3,3\n");
  const std::string table = shell(folder, "opscope run --shapes odd.csv --max-time 0.001").out;
  EXPECT_LT(table.size(), 10'000);
  for (const std::string& text :
       {table, shell(folder, "opscope history export latest --format csv").out,
        shell(folder, "opscope history export latest --format html").out}) {
    EXPECT_THAT(text, HasSubstr("a \uFFFD   ."));
  }
}

TEST_F(RightNumbers, AnAlgorithmWithACommaIsRefusedButAStoredOneIsRead) {
  folder.write("p.json",
               R"({"ops": ["matmul"], "layers": [{"m": 1, "n": 1, "k": 1, "algorithm": "a, b"}]})");
  EXPECT_THAT(shell(folder, "opscope run --shapes p.json").err, HasSubstr("has a comma"));
  Case stored = make_case("m=1,n=1,k=1");
  stored.variant.algorithm = "direct, n=5";
  EXPECT_EQ(parse_key(stored.key()).key(), stored.key());
}

TEST_F(RightNumbers, NoFilterHangs) {
  const auto selected = [](const char* filter) {
    return select_cases({.shapes = {"m=1:3:1,n=2,k=9"}, .filter = filter}, find_device("cpu"));
  };
  EXPECT_THAT(refusal([&] { selected("(.*)*x8"); }), HasSubstr("matches none"));
  EXPECT_THAT(refusal([&] { selected("m=(?!2)"); }), HasSubstr("in RE2's syntax"));
  EXPECT_EQ(selected("M=[^2]").size(), 2);
}

}  // namespace
}  // namespace opscope::test
