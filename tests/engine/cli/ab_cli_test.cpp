// `opscope ab` through a shell, with real workers and scripted times.

#include <fmt/format.h>

#include "engine/base/json.h"
#include "engine/history/history.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/planted_faults.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;

const std::string small = " --device cpu --threads 1 --shape ic8ih8oc8kh3";
const std::string slowed_ab = "opscope ab" + small + " --max-time 0.3";
const std::string much_slower = "'--env SCRIPTED_SLOWDOWN=1.2'";

class Ab : public testing::Test {
 protected:
  Json json(const std::string& command, int status = 0) const {
    const Outcome outcome = shell(folder, command + " --format json");
    EXPECT_EQ(outcome.status, status) << command << ": " << outcome.err;
    return Json::parse(outcome.out);
  }

  std::string complaint(const std::string& command) const {
    const Outcome outcome = shell(folder, command);
    EXPECT_EQ(outcome.status, 2) << command << ": " << outcome.err;
    return outcome.err;
  }

  /// With one round, so that its comparison is unclear.
  void store(const std::function<void(opscope::Run&)>& change = [](auto&) {}) const {
    auto run = made_up_run({.shapes = {"ic8ih8oc8kh3"}}, [](const Case&) { return 1; });
    run.set_result(0, made_up_result({1e6}));
    run.info.settings.device.threads = 1;
    run.info.machine.merge(machine_facts());
    change(run);
    History(folder / "h.db", History::Access::write).import(run);
  }

  TempFolder folder;
};

TEST_F(Ab, ASlowerSideTripsTheGateAndItsStoredRunsGiveTheSameVerdicts) {
  const Json paired = json(slowed_ab + " --a='' --label new --fail-above 10 --b=" + much_slower, 1);
  EXPECT_EQ(paired["paired"], true);
  EXPECT_EQ(paired["rows"].at(0)["verdict"], "slower");
  EXPECT_EQ(paired["geomean_verdict"], "slower");
  EXPECT_GE(paired["rows"][0]["pairs"], 4);
  EXPECT_EQ(paired["runs"][0]["partner"], paired["runs"][1]["uuid"]);
  EXPECT_EQ(json("opscope compare 'new A' 'new B'"), paired);
  EXPECT_EQ(json("opscope compare 2 1")["rows"][0]["verdict"], "faster");
  EXPECT_EQ(json("opscope history import data/opscope/history.db --db copy.db")["added"], 2);
  EXPECT_EQ(json("opscope compare 1 2 --db copy.db")["rows"], paired["rows"]);
}

TEST_F(Ab, AFasterSidePassesTheGateAndExports) {
  EXPECT_EQ(shell(folder, slowed_ab + " --fail-above 10 -o ab.html --a=" + much_slower).status, 0);
  EXPECT_THAT(slurp(folder / "ab.html"),
              testing::AllOf(HasSubstr("took turns"), HasSubstr("<svg")));
  EXPECT_THAT(shell(folder, "opscope compare A B --format csv").out, HasSubstr("faster"));
}

TEST_F(Ab, SidesMayDifferInDtypeLayoutAndInstructionSet) {
  const Json paired = json("opscope ab --max-time 0.01" + small +
                           " --b='--dtype s8 --impl simd --layout nhwc --isa sse4'");
  ASSERT_EQ(paired["rows"].size(), 1);
  EXPECT_THAT(paired["rows"][0]["key"].get<std::string>(), HasSubstr("dtype=f32"));
  EXPECT_THAT(paired["rows"][0]["key_b"].get<std::string>(),
              testing::AllOf(HasSubstr("dtype=s8"), HasSubstr("layout=nhwc,impl=simd")));
  EXPECT_THAT(paired["differences"].dump(), HasSubstr("sse4"));
}

TEST_F(Ab, AChoiceForBothSidesMayServeOnlyOne) {
  EXPECT_EQ(json("opscope ab --max-time 0.01 --out-dtype s32 --a='--dtype f32' --b='--dtype s8 "
                 "--impl simd'" +
                 small)["rows"]
                .size(),
            1);
}

TEST_F(Ab, AMistakeInASideNamesTheSideAndStoresNothing) {
  const auto with = [&](const char* more) { return complaint("opscope ab" + small + more); };
  EXPECT_THAT(with(" --b='--preset quick'"), HasSubstr("side B: a side has no option '--preset'"));
  EXPECT_THAT(with(" -o absent/x.csv"), HasSubstr("there is no such folder"));
  EXPECT_THAT(with(" --a='--threads 1,2'"), HasSubstr("side A: --threads takes one number"));
  EXPECT_THAT(with(" --b='--dtype f99'"), HasSubstr("side B"));
  EXPECT_THAT(with(" --b='--onednn nowhere'"), HasSubstr("nowhere"));
  EXPECT_THAT(with(" --fail-above -1"), HasSubstr("--fail-above"));
  EXPECT_TRUE(json("opscope history list")["runs"].empty());
}

TEST_F(Ab, ASideMayEndWithAnEmptyValue) {
  EXPECT_THAT(json("opscope ab --max-time 0.01" + small + " --b '--env EMPTY='").dump(),
              HasSubstr("EMPTY"));
}

TEST_F(Ab, ASideThatCrashesFailsTheGateAndCostsThatCaseAlone) {
  const Json paired = json(
      fmt::format("ulimit -c 0; OPSCOPE_WORKER=" OPSCOPE_FAULTY_WORKER
                  " opscope ab --device cpu --threads 1 --max-time 0.01 --a='--impl simd' "
                  "--b='--impl faulty' --fail-above 1000000 --shape sub_scale_sum:rows=1,cols={} "
                  "--shape sub_scale_sum:rows=1,cols={}",
                  static_cast<int>(Fault::segfault_later), static_cast<int>(Fault::none)),
      1);
  EXPECT_EQ(paired["rows"][0]["notes"], Json({"error in run 2"}));
  EXPECT_TRUE(paired["rows"][1]["ratio"].is_number());
}

TEST_F(Ab, AnEmulatedGpuTakesTurnsWithTheCpu) {
  const Json paired = json("OPSCOPE_WORKER=" OPSCOPE_FAULTY_WORKER
                           " opscope ab --shape sub_scale_sum:rows=2,cols=64 --max-time 0.05 "
                           "--a='--device cpu --threads 1 --impl simd' --b='--device cuda:0'");
  EXPECT_EQ(paired["runs"][1]["device"], "cuda:0");
  EXPECT_GE(paired["rows"].at(0)["pairs"], 1);
}

TEST_F(Ab, EachSideHasItsDevicesWorkspaceLimitUnlessOneIsGiven) {
  const auto limits = [&](const std::string& option) {
    json("OPSCOPE_WORKER=" OPSCOPE_FAULTY_WORKER
         " opscope ab --shape sub_scale_sum:rows=2,cols=64 --max-time 0.01 "
         "--a='--device cpu --threads 1 --impl simd' --b='--device cuda:0'" +
         option);
    const auto of = [&](const std::string& run) {
      return json("opscope history show " + run)["run"]["settings"]["workspace_limit"];
    };
    return Json::array({of("A"), of("B")});
  };
  EXPECT_EQ(limits(""), Json({1LL << 30, 5LL << 30}));
  EXPECT_EQ(limits(" --workspace-limit 0"), Json({0, 0}));
}

TEST_F(Ab, CtrlCKeepsThePairsSoFarWhichCannotBeResumed) {
  const Outcome outcome = shell(folder, "env --default-signal=INT opscope ab" + small + R"( \
      --max-time 100 --threshold 0 --env SCRIPTED_SLOWDOWN=2000 &
      until opscope history show B --format csv 2>&1 | grep -qw ok; do sleep 0.05; done
      kill -INT $!; wait $!)");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(json("opscope compare A B")["rows"].at(0)["verdict"], "unclear");
  EXPECT_THAT(complaint("opscope history resume A"), HasSubstr("cannot be resumed"));
}

TEST_F(Ab, AnUnclearStoredComparisonIsSettledInTurns) {
  store();
  store([](opscope::Run& run) { run.info.settings.seed = 7; });
  EXPECT_THAT(shell(folder, "opscope compare --db h.db 1 2").err, HasSubstr("--settle"));
  const Json row = json("opscope compare --db h.db 1 2 --settle --threshold 1")["rows"].at(0);
  EXPECT_EQ(row["verdict"], "same");
  EXPECT_GE(row["pairs"], 4);
  EXPECT_EQ(json("opscope history show --db h.db 4")["run"]["settings"]["seed"], 7);
}

TEST_F(Ab, TurnsThatWereDisturbedSayThatTheySettledNothing) {
  store();
  store();
  const std::string settle = "opscope compare --db h.db 1 2 --settle --threshold 1";
  EXPECT_THAT(shell(folder, "SCRIPTED_BUSY=1 " + settle).err, HasSubstr("no figure for 1 case"));
  EXPECT_THAT(shell(folder, settle).err, HasSubstr("took turns in runs 5 and 6.\n"));
}

TEST_F(Ab, AThresholdAboveTheGateDoesNotOpenIt) {
  for (const float us : {100.0F, 113.0F}) {
    store([&](opscope::Run& run) { run.set_result(0, made_up_result({us, us, us, us, us})); });
  }
  const std::string compare = "opscope compare --db h.db 1 2 --threshold 20 --fail-above ";
  EXPECT_EQ(json(compare + "3", 1)["rows"].at(0)["verdict"], "same");
  EXPECT_EQ(json(compare + "15", 0)["rows"].at(0)["verdict"], "same");
}

TEST_F(Ab, ASetUpThatIsGoneCannotTakeTurns) {
  store([](opscope::Run& run) { run.info.machine["onednn"] = "0.1"; });
  store();
  EXPECT_THAT(complaint("opscope compare --db h.db 1 2 --settle"),
              HasSubstr("the set-up of run 1 no longer exists (onednn 0.1 → "));
}

TEST_F(Ab, ABusyMachineIsNamedOnceAndItsResultsAreDisturbed) {
  const Outcome outcome =
      shell(folder,
            "opscope run --max-time 0.01 --env SCRIPTED_BUSY=1 --format json --shape ic9ih8oc8kh3" +
                small);
  const std::string notice = "nother program is using the CPU";
  EXPECT_THAT(outcome.err, HasSubstr(notice));
  EXPECT_EQ(outcome.err.find(notice), outcome.err.rfind(notice));
  EXPECT_EQ(Json::parse(outcome.out)["results"].at(1)["disturbed"], true);
}

}  // namespace
}  // namespace opscope::test
