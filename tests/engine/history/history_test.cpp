#include <SQLiteCpp/SQLiteCpp.h>

#include <thread>

#include "engine/app/recorder.h"
#include "engine/base/json.h"
#include "engine/history/history.h"
#include "engine/history/schema.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "engine/report/run_report.h"
#include "engine/statistics/statistics.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"

namespace opscope::test {
namespace {

using Access = History::Access;

class Stored : public testing::Test {
 protected:
  RecordedRun record(const std::string& label, const RunObserver& observer = {}) const {
    const DeviceInfo cpu = find_device("cpu");
    const Selection selection{.shapes = {"ic8ih8oc8kh3n\"it's*2\"", "mb99999ic999ih999oc9kh1"},
                              .choices = {.dtypes = {"f32", "s8", "tf32"}, .impls = {"onednn"}}};
    return record_run({cpu, select_cases(selection, cpu), {.max_time_s = 0.005}, label, path},
                      {observer});
  }

  void expect_refused_and_untouched(const std::string& cause) const {
    const std::string before = slurp(path);
    for (const Access access : {Access::read, Access::write}) {
      EXPECT_THAT(refusal([&] { History(path, access).list(); }),
                  testing::AllOf(HasSubstr(path.string()), HasSubstr(cause)));
    }
    EXPECT_EQ(slurp(path), before);
  }

  TempFolder folder;
  std::filesystem::path path = folder / "history.db";
};

std::string everything(const Run& run) {
  return encode_export({&run, 1}, Encoding::json);
}

TEST_F(Stored, ARunComesBackWhole) {
  const RecordedRun recorded = record("'); DROP TABLE runs; -- é");
  EXPECT_EQ(recorded.save_error, "");
  EXPECT_EQ(everything(History(path, Access::read).load(1)), everything(recorded.run));
}

TEST_F(Stored, TheFileHasAVersionAndAWriteAheadLog) {
  record("");
  SQLite::Database database(path.string());
  EXPECT_EQ(database.execAndGet("PRAGMA user_version").getInt(), history_version);
  EXPECT_EQ(database.execAndGet("PRAGMA journal_mode").getString(), "wal");
  EXPECT_EQ(database.execAndGet("PRAGMA integrity_check").getString(), "ok");
}

TEST_F(Stored, EachResultIsCommittedBeforeItIsShown) {
  int shown = 0;
  record("", {[&](std::size_t position, const Result& result) {
           const auto seen = History(path, Access::read).load(1);
           EXPECT_EQ(seen.info.state, RunState::running);
           EXPECT_EQ(seen.results[position]->rounds.size(), result.rounds.size());
           ++shown;
         }});
  EXPECT_EQ(shown, 2 * rounds_per_case + 4);
}

TEST_F(Stored, ARunThatNobodyIsWritingIsInterrupted) {
  const auto fall_over = [](std::size_t, const Result&) { throw std::logic_error("gone"); };
  EXPECT_THROW(record("", {fall_over}), std::logic_error);
  const RunInfo info = History(path, Access::read).list().at(0);
  EXPECT_EQ(info.state, RunState::interrupted);
  EXPECT_EQ(info.results, 1);
}

TEST_F(Stored, AFailedWriteLosesNoResult) {
  const auto break_it = [&](std::size_t, const Result&) {
    SQLite::Database(path.string(), SQLite::OPEN_READWRITE)
        .exec(
            "CREATE TRIGGER IF NOT EXISTS no_room BEFORE INSERT ON results"
            " BEGIN SELECT RAISE(FAIL, 'no room'); END");
  };
  const RecordedRun recorded = record("", {break_it});
  EXPECT_THAT(recorded.save_error, HasSubstr("no room"));
  EXPECT_EQ(recorded.run.info.results, 6);
  EXPECT_EQ(History(path, Access::read).load(1).info.state, RunState::interrupted);
}

TEST_F(Stored, RunsAreFoundByIdLabelOrLatest) {
  for (const char* label : {"base", "base", "1"}) {
    record(label);
  }
  History history(path, Access::read);
  EXPECT_THAT((std::vector{history.find("1"), history.find("base"), history.find("latest")}),
              ElementsAre(1, 2, 3));
  EXPECT_THAT(refusal([&] { history.find("9"); }), HasSubstr("there is no run '9'"));
}

TEST_F(Stored, SeveralWritersCanCreateAndShareOne) {
  {
    std::vector<std::jthread> writers(4);
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] { EXPECT_EQ(record("").save_error, ""); });
    }
  }
  EXPECT_EQ(History(path, Access::read).list().size(), 4);
}

TEST_F(Stored, ReadingAMissingFileDoesNotCreateIt) {
  EXPECT_TRUE(History(path, Access::read).list().empty());
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Stored, ATextFileIsRefused) {
  folder.write("history.db", std::string(500, 'x'));
  expect_refused_and_untouched("not a database");
}

TEST_F(Stored, AnotherProgramsDatabaseIsRefused) {
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE)
      .exec("CREATE TABLE runs (distance)");
  expect_refused_and_untouched("other program");
}

TEST_F(Stored, ANewerFormatIsRefused) {
  record("");
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE).exec("PRAGMA user_version = 99");
  expect_refused_and_untouched("a newer opscope wrote it (format 99");
}

TEST_F(Stored, AnOpThatLeftNoNotesHasTimesAndNoRates) {
  std::filesystem::copy_file(data_path("history-v1.db"), path);
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE)
      .exec("UPDATE cases SET key = replace(key, 'conv_fwd', 'later')");
  const auto run = History(path, Access::read).load(1);
  EXPECT_EQ(run.cases[1].key(),
            "later:n=2,c=32,h=14,w=14,k=32,r=3,s=3,dtype=s8,layout=native,impl=onednn");
  const auto first = nlohmann::json::parse(everything(run))["runs"][0]["results"][0];
  EXPECT_EQ(first["median_us"], run.results[0]->timing->median_us);
  EXPECT_TRUE(first["gflops"].is_null());
  EXPECT_THAT(run_report(run) + run_html(run),
              testing::Not(testing::ContainsRegex("[ >\"](-?nan|inf)\\b")));
}

TEST_F(Stored, FormatFiveTakesTheKindsOfOlderWarningsFromTheirWords) {
  std::filesystem::copy_file(data_path("history-v4.db"), path);
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE)
      .exec(R"(UPDATE results SET algorithm = 'engine 7 (Winograd)',
               warnings = '["noisy: by 30%", "another algorithm: a: b", "odd"]')");
  const Result result = History(path, Access::read).load(1).results.at(0).value();
  EXPECT_TRUE(result.is_transformed);
  EXPECT_THAT(result.warnings,
              ElementsAre(Warning{"noisy", "by 30%", Warning::Kind::noise},
                          Warning{"another algorithm", "a: b", Warning::Kind::failed_algorithm},
                          Warning{"odd"}));
}

TEST_F(Stored, FormatOneOpensWholeAndTakesMoreRuns) {
  std::filesystem::copy_file(data_path("history-v1.db"), path);
  EXPECT_EQ(record("").run.info.id, 2);
  History history(path, Access::read);
  const auto run = history.load(history.find("format one"));
  EXPECT_EQ(run.info.state, RunState::finished);
  EXPECT_EQ(run.info.machine.at("onednn"), "2.6.3");
  ASSERT_EQ(run.cases.size(), 6);
  EXPECT_EQ(run.cases[1].key(),
            "conv_fwd:n=2,c=32,h=14,w=14,k=32,r=3,s=3,dtype=s8,layout=native,impl=onednn");
  EXPECT_EQ(run.cases[1].count, 2);
  std::vector<Status> statuses;
  std::ranges::transform(run.results, std::back_inserter(statuses),
                         [](const auto& result) { return result->verdict.status; });
  EXPECT_THAT(statuses, ElementsAre(Status::ok, Status::inexact, Status::unsupported,
                                    Status::skipped, Status::skipped, Status::skipped));
  const Result& first = *run.results[0];
  ASSERT_EQ(first.rounds.size(), 5);
  EXPECT_EQ(summarise(first.rounds).median_us, first.timing->median_us);
  EXPECT_EQ(summarise(first.rounds).paced, first.timing->paced);
}

}  // namespace
}  // namespace opscope::test
