#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>

#include <random>

#include "engine/base/json.h"
#include "engine/history/history.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

// The commands on stored runs, through a shell.
namespace opscope::test {
namespace {

class HistoryCli : public testing::Test {
 protected:
  Outcome opscope(const std::string& arguments) const {
    return shell(folder, "opscope --db h.db " + arguments);
  }

  nlohmann::json document(const std::string& arguments) const {
    const Outcome outcome = opscope(arguments + " --format json");
    EXPECT_EQ(outcome.status, 0) << arguments << ": " << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  void store(const std::string& label, const std::vector<float>& round_us,
             const char* shape = "ic8ih8oc8kh1") const {
    auto run = made_up_run({.shapes = {shape}}, [](const Case&) { return 1; });
    run.set_result(0, made_up_result(round_us));
    run.info.label = label;
    run.info.settings.max_time_s = 0.002;
    History(folder / "h.db", History::Access::write).import(run);
  }

  TempFolder folder;
};

TEST_F(HistoryCli, ImportReadsACrashedShardsLogAndLeavesItAlone) {
  {
    History open(folder / "open.db", History::Access::write);
    open.import(made_up_run({.shapes = {"m=1,n=1,k=1"}}, [](const Case&) { return 1; }));
    shell(folder, "cp open.db alone.db; cp open.db shard.db; cp open.db-wal shard.db-wal");
  }
  const std::string before = slurp(folder / "shard.db") + slurp(folder / "shard.db-wal");
  const Outcome outcome = opscope("history import alone.db shard.db");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("alone.db-wal"));
  EXPECT_THAT(outcome.out, HasSubstr("1 run added"));
  EXPECT_EQ(slurp(folder / "shard.db") + slurp(folder / "shard.db-wal"), before);
}

TEST_F(HistoryCli, ARetakeAnnouncesTheDisturbedCases) {
  auto run = made_up_run({.shapes = {"m=1,n=1,k=1", "m=2,n=1,k=1"}}, [](const Case&) { return 1; });
  run.results[1].value().disturbed = true;
  run.info.settings.max_time_s = 0.002;
  History(folder / "h.db", History::Access::write).import(run);
  EXPECT_THAT(opscope("history retake 1").err, HasSubstr(": 1 case, "));
}

TEST_F(HistoryCli, AHistoryReturnsToItsLogWhenItIsNextWritten) {
  store("first", {100});
  SQLite::Database(folder / "h.db", SQLite::OPEN_READWRITE).exec("PRAGMA journal_mode = DELETE");
  store("second", {100});
  EXPECT_EQ(SQLite::Database(folder / "h.db").execAndGet("PRAGMA journal_mode").getString(), "wal");
}

TEST_F(HistoryCli, AHistoryCanBeReadWhereNothingCanBeWritten) {
  store("closed", {100});
  {
    History open(folder / "h.db", History::Access::write);
    open.import(made_up_run({.shapes = {"m=1,n=1,k=1"}}, [](const Case&) { return 1; }));
    shell(folder, "cp h.db crashed.db; cp h.db-wal crashed.db-wal");
  }
  for (const char* file : {"h.db", "crashed.db"}) {
    const std::string command = fmt::format(
        "(trap '' XFSZ; ulimit -f 0; opscope --db {} history list --format json) | cat", file);
    EXPECT_EQ(nlohmann::json::parse(shell(folder, command).out).at("runs").size(), 2) << file;
  }
}

TEST_F(HistoryCli, CompareTakesIdsLabelsLatestAndBaselineAndIsAGate) {
  store("before", {100, 100, 100, 100, 100});
  store("after", {150, 150, 150, 150, 150});
  ASSERT_EQ(opscope("history pin before").status, 0);
  const nlohmann::json compared = document("compare baseline latest");
  EXPECT_EQ(compared, document("compare 1 after"));
  EXPECT_EQ(compared["geomean"], 1.5);
  EXPECT_EQ(compared["rows"][0]["ratio"], 1.5);
  EXPECT_EQ(compared["rows"][0]["verdict"], "slower");
  EXPECT_THAT(compared["rows"][0]["key"].get<std::string>(), HasSubstr("impl=onednn"));

  const Outcome tripped = opscope("compare 1 2 --fail-above 10");
  EXPECT_EQ(tripped.status, 1);
  EXPECT_THAT(tripped.err, HasSubstr("Regression in run 2"));
  EXPECT_EQ(opscope("compare 1 2 --fail-above 60").status, 0);
  EXPECT_EQ(opscope("compare 2 1 --fail-above 10").status, 0);
}

TEST_F(HistoryCli, AGateWithNothingToJudgeDoesNotPass) {
  store("a", {1, 1, 1});
  store("b", {1, 1, 1}, "ic9ih8oc8kh1");
  EXPECT_TRUE(document("compare a b")["geomean"].is_null());
  EXPECT_THAT(opscope("compare a b --fail-above 10").err, HasSubstr("no valid case in common"));
  for (const char* mistake :
       {"compare a b --fail-above 10", "compare a", "compare a c", "compare a b --fail-above -1",
        "compare a b --threshold nan", "compare a b --format gbench", "compare a b -o h.db"}) {
    EXPECT_EQ(opscope(mistake).status, 2) << mistake;
  }
}

TEST_F(HistoryCli, UnclearCasesCanBeMeasuredAgain) {
  store("a", {1e6, 1e6, 1e6, 1e6, 1e6});
  store("b", {1e6});
  EXPECT_THAT(opscope("compare a b").err, HasSubstr("--again"));
  EXPECT_LT(document("compare a b --again")["rows"][0]["ratio"], 0.1);
  EXPECT_EQ(document("history show latest")["run"]["label"], "unclear cases of run 2");
}

TEST_F(HistoryCli, RunsAreEditedSearchedRepeatedAndDeleted) {
  store("a", {1, 1, 1});
  ASSERT_EQ(opscope("history rename a first").status + opscope("history note 1 'a new fan'").status,
            0);
  const nlohmann::json repeated = document("history repeat first --label second");
  EXPECT_EQ(repeated["run"]["settings"], document("history show 1")["run"]["settings"]);
  EXPECT_EQ(document("history list --search FAN")["runs"].size(), 1);
  EXPECT_EQ(document("history trend " + repeated["results"][0]["key"].get<std::string>())["points"]
                .size(),
            2);
  EXPECT_THAT(opscope("history show 2 --format gbench").out, HasSubstr("\"real_time\""));
  EXPECT_EQ(opscope("history delete first nonesuch </dev/null").status, 2);
  EXPECT_EQ(opscope("history delete first </dev/null").status, 0);
  EXPECT_EQ(document("history list")["runs"].size(), 1);
}

TEST_F(HistoryCli, ShardsAreSplitRunAndImported) {
  const std::string selection =
      " --device cpu --preset quick --batch 1 --max-time 0.001 --shard $i/3";
  ASSERT_EQ(
      shell(folder, "for i in 1 2 3; do opscope run --db s$i.db" + selection + " || exit; done")
          .status,
      0);
  EXPECT_EQ(document("history import s*.db"),
            nlohmann::json({{"added", 1}, {"merged", 2}, {"known", 0}, {"live", 0}}));
  EXPECT_EQ(document("history import s*.db")["known"], 3);
  const nlohmann::json run = document("history show latest");
  EXPECT_EQ(run["run"]["state"], "finished");
  EXPECT_EQ(run["results"].size(), 12);
}

TEST_F(HistoryCli, AFullDiskLeavesTheHistorySoundAndTheResultsPrinted) {
  store("kept", {1, 1, 1});
  const Outcome outcome = shell(folder,
                                "(ulimit -f 250; opscope run --db h.db --device cpu --preset quick "
                                "--batch 1 --max-time 0.001 --format csv; echo $? >&2) | wc -l");
  EXPECT_EQ(outcome.out, "13\n");
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("cannot write the history h.db"),
                                          HasSubstr("disk"), testing::EndsWith("2\n")));
  EXPECT_EQ(document("history show latest")["run"]["state"], "interrupted");
  EXPECT_EQ(document("history show kept")["results"].size(), 1);
}

TEST_F(HistoryCli, AKillAtAnyMomentLeavesASoundHistoryThatCanBeResumed) {
  std::mt19937 random(1);
  for (int attempt = 0; attempt < 12; ++attempt) {
    // The first kills fall on the making of the file, and the others on the storing of results.
    const bool is_early = attempt < 4;
    const int delay_ms = is_early ? 8 * attempt : std::uniform_int_distribution(0, 300)(random);
    shell(folder, fmt::format(R"(: >log
        opscope run --db h.db --device cpu --shape add:rows=1:256:1,cols=8 --impl simd --max-time 0.001 \
          --env OMP_WAIT_POLICY=passive --env SCRIPTED_SLOWDOWN=200 2>log &
        until {}; do sleep 0.005; done
        sleep {}; kill -9 $!; wait)",
                              is_early ? "true" : "test -s log", delay_ms / 1e3));
    const nlohmann::json listed = document("history list");
    for (const nlohmann::json& run : listed.at("runs")) {
      EXPECT_EQ(run["state"], "interrupted");
      EXPECT_EQ(document("history show " + run["id"].dump())["results"].size(), run["results"]);
    }
  }
  SQLite::Database database((folder / "h.db").string(), SQLite::OPEN_READWRITE);
  EXPECT_EQ(database.execAndGet("PRAGMA integrity_check").getString(), "ok");
  const auto resumed = nlohmann::json::parse(
      shell(folder, "SCRIPTED_SLOWDOWN=200 opscope --db h.db history resume latest --format json")
          .out);
  EXPECT_EQ(resumed["run"]["state"], "finished");
  EXPECT_EQ(resumed["results"].size(), 256);
}

}  // namespace
}  // namespace opscope::test
