
#include "engine/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;
using testing::Each;

class SelfTestCli : public testing::Test {
 protected:
  /// Returns the steps, and unpacks the archive.
  Json visit(const std::string& command, int status) const {
    const Outcome outcome = shell(folder, command + " --format json -o visit.tar.gz");
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
    EXPECT_LT(file_size(folder / "visit.tar.gz"), 16'000'000U);
    EXPECT_EQ(shell(folder, "tar -xf visit.tar.gz").status, 0);
    return Json::parse(outcome.out).at("steps");
  }

  static std::vector<std::string> verdicts_of(const Json& steps) {
    std::vector<std::string> verdicts;
    for (const Json& step : steps) {
      verdicts.push_back(step.at("verdict"));
    }
    return verdicts;
  }

  TempFolder folder;
};

TEST_F(SelfTestCli, RehearsesOnTheCpuAndLeavesOneArchiveWithAHistory) {
  const Json steps = visit("opscope self-test cpu --step tiles,compiled,cheats", 0);
  EXPECT_EQ(steps.size(), 3U);
  EXPECT_THAT(verdicts_of(steps), Each("passed"));
  const std::string page = slurp(folder / "self-test/verdicts.txt");
  EXPECT_THAT(page, HasSubstr("This is a rehearsal"));
  EXPECT_THAT(page, HasSubstr("cheat.c was caught"));
  EXPECT_THAT(
      shell(folder, "opscope history import self-test/self-test.db && opscope history list").out,
      HasSubstr("self-test tiles"));
}

TEST_F(SelfTestCli, GoesOnAfterAFailureAndKeepsEnoughToMendIt) {
  const Json steps = visit("OPSCOPE_WORKER=" OPSCOPE_FAULTY_WORKER
                           " FAULTY_TENSOR_CORES=wrong opscope self-test --minutes 30"
                           " --step tiles,golden,energy",
                           1);
  EXPECT_THAT(verdicts_of(steps), testing::ElementsAre("failed", "failed", "left out"));
  EXPECT_THAT(steps[0]["finding"].get<std::string>(),
              testing::ContainsRegex("^[0-9]+ of [0-9]+ cases failed"));
  const std::filesystem::path evidence = folder / "self-test/failures/cuda-conv_fwd";
  const std::string account = slurp(evidence / "failure.txt");
  EXPECT_THAT(account, HasSubstr("The smallest shape found that fails too"));
  EXPECT_THAT(account, HasSubstr("To repeat it: opscope run"));
  const Json tensors = Json::parse(slurp(evidence / "tensors.json"));
  EXPECT_THAT(tensors["algorithm"].get<std::string>(), testing::StartsWith("mma:"));
  EXPECT_EQ(tensors["inputs"].size(), 2U);
  EXPECT_EQ(tensors["got"]["data"].size(), tensors["expected"].size());
  EXPECT_NE(tensors["got"]["data"], tensors["expected"]);
}

TEST_F(SelfTestCli, EndsAStepThatNeverWouldWhenTheTimeIsUp) {
  permissions(folder.write("python", "#!/bin/sh\n[ $1 = --version ] || sleep 100000\n"),
              std::filesystem::perms::owner_all);
  const Json steps =
      visit("opscope self-test cpu --minutes 0.1 --python ./python --step triton,large", 0);
  EXPECT_THAT(steps[0]["verdict"], testing::AnyOf("cut short", "not reached"));
  EXPECT_EQ(steps[1]["verdict"], "not reached");
  EXPECT_THAT(slurp(folder / "self-test/verdicts.txt"), testing::StartsWith("Unfinished"));
}

TEST_F(SelfTestCli, RefusesAnImpossibleRequestBeforeItMeasures) {
  folder.write("kept.tar.gz", "");
  for (const auto& [options, words] : {std::pair{"--minutes 0", "--minutes must be from 0.1"},
                                       {"--step tile", "tiles"},
                                       {"-o visit.zip", "must end in .tar.gz"},
                                       {"-o absent/visit.tar.gz", "absent/visit.tar.gz"},
                                       {"-o kept.tar.gz", "is there already"},
                                       {"--python ./absent", "does not start"},
                                       {"--db my.db", "takes no --db"}}) {
    const Outcome outcome = shell(folder, std::string("opscope self-test cpu ") + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

}  // namespace
}  // namespace opscope::test
