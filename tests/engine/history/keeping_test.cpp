#include <SQLiteCpp/SQLiteCpp.h>

#include "engine/app/recorder.h"
#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/history/schema.h"
#include "engine/report/records.h"
#include "engine/report/trend/trend_report.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

// Editing, migrating, resuming and merging histories.
namespace opscope::test {
namespace {

namespace fs = std::filesystem;

class Keeping : public testing::Test {
 protected:
  History reader() const { return {path, History::Access::read}; }
  History writer() const { return {path, History::Access::write}; }

  std::string whole(std::int64_t id) const {
    const auto run = reader().load(id);
    return encode_export({&run, 1}, Encoding::json);
  }

  static opscope::Run one_layer(float us) {
    return made_up_run({.shapes = {"ic8ih8oc8kh1"}}, [=](const Case&) { return us; });
  }

  static RunRequest small_request(const fs::path& history, std::optional<ShardChoice> shard = {}) {
    const DeviceInfo cpu = find_device("cpu");
    const Selection selection{
        .shapes = {"ic1ih8oc1kh1", "ic2ih8oc1kh1", "ic3ih8oc1kh1", "ic4ih8oc1kh1"},
        .choices = {.layouts = {"nchw", "nhwc"}}};
    return {cpu, select_cases(selection, cpu), {.max_time_s = 0.001}, "small", history, shard};
  }

  /// Stops at so many results, of which provisional ones count only if `counts_all`.
  static RecordedRun record_part(const RunRequest& request, int results, bool counts_all = true) {
    std::stop_source stop;
    const auto count = [&](auto, const Result& result) {
      return (counts_all || !result.provisional) && --results == 0 && stop.request_stop();
    };
    return record_run(request, {{count}}, stop.get_token());
  }

  void copy_fixture(int version) const {
    fs::copy_file(data_path("history-v" + std::to_string(version) + ".db"), path);
    fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
  }

  static int stored_format(const fs::path& file) {
    return SQLite::Database(file.string(), SQLite::OPEN_READWRITE)
        .execAndGet("PRAGMA user_version");
  }

  TempFolder folder;
  fs::path path = folder / "history.db";
};

TEST_F(Keeping, LabelsAndNotesStayText) {
  const std::string text = "=1+1'); DROP TABLE runs; -- <b>\"é\"\nsecond line";
  writer().import(one_layer(1));
  writer().rename(1, text);
  writer().set_notes(1, text);
  const std::vector<RunInfo> runs = reader().list();
  EXPECT_EQ(runs.at(0).label, text);
  EXPECT_EQ(runs.at(0).notes, text);
  EXPECT_EQ(reader().find(text), 1);
  EXPECT_THAT(encode_run_list(runs, Encoding::csv), testing::Not(HasSubstr("\"=")));
  EXPECT_THAT(refusal([&] { writer().rename(9, ""); }), HasSubstr("no run 9"));
}

TEST_F(Keeping, ThereIsOneBaselineAtMost) {
  writer().import(one_layer(1));
  writer().import(one_layer(2));
  for (const std::int64_t id : {2, 1}) {
    writer().pin_baseline(id);
    EXPECT_EQ(reader().find("baseline"), id);
  }
  EXPECT_THROW(writer().pin_baseline(9), InputError);
  EXPECT_EQ(std::ranges::count(reader().list(), true, &RunInfo::is_baseline), 1);
  writer().pin_baseline(0);
  EXPECT_THROW(reader().find("baseline"), InputError);
}

TEST_F(Keeping, DeletingIsAllOrNothingAndSparesALiveRun) {
  writer().import(one_layer(1));
  History measuring = writer();
  auto live = one_layer(2);
  live.info.state = RunState::running;
  measuring.begin_run(live);
  EXPECT_THAT(refusal([&] { writer().remove(std::vector<std::int64_t>{1, 2}); }),
              HasSubstr("run 2 is being measured"));
  EXPECT_THAT(refusal([&] { writer().reopen_run(2); }), HasSubstr("run 2 is being measured"));
  EXPECT_EQ(reader().list().size(), 2);
  measuring.end_run(live.info);
  writer().remove(std::vector<std::int64_t>{1, 2});
  EXPECT_EQ(SQLite::Database(path.string()).execAndGet("SELECT count(*) FROM rounds").getInt(), 0);
}

TEST_F(Keeping, ATrendIsInOrderOfTimeAndMarksWhatChanged) {
  std::vector<opscope::Run> runs{one_layer(10), one_layer(20), one_layer(30), one_layer(40)};
  runs[1].set_result(0, {.verdict = {Status::wrong, "off"}});
  runs[2].info.machine["onednn"] = runs[3].info.machine["onednn"] = "9.9";
  runs[3].results[0]->algorithm = "other";
  for (const int i : {2, 0, 3, 1}) {
    runs[i].info.started_at = "2026-01-0" + std::to_string(i + 1) + "T12:00:00Z";
    writer().import(runs[i]);
  }
  const Chart chart =
      trend_chart(runs[0].cases[0].name, "", reader().trend(runs[0].cases[0].key()));
  ASSERT_EQ(chart.lines.at(0).points.size(), 3);
  EXPECT_EQ(chart.lines[0].points[1].y, 30);
  EXPECT_THAT(
      names_of(chart.marks, &Mark::text),
      ElementsAre("Run 4: wrong", testing::EndsWith(" → 9.9"), "Run 3: algorithm made up → other"));
  EXPECT_EQ(reader().find("latest"), 3);
}

TEST_F(Keeping, PrecedentsAreTheCalmRunsOfTheSameSetUpWithoutTheLaterOne) {
  std::vector<opscope::Run> runs;
  for (const float us : {10.0F, 11.0F, 12.0F, 13.0F, 14.0F, 15.0F}) {
    runs.push_back(one_layer(us));
  }
  runs[2].info.machine["onednn"] = "9.9";
  runs[3].info.settings.seed = 2;
  runs[4].results[0]->disturbed = true;
  for (opscope::Run& run : runs) {
    writer().import(run);
  }
  const Precedents found = reader().precedents(std::vector{reader().load(1), reader().load(6)})[0];
  EXPECT_THAT(
      found.at({runs[0].cases[0].key(), "uniform"}),
      ElementsAre(testing::Field(&Timing::median_us, 10), testing::Field(&Timing::median_us, 11)));
}

TEST_F(Keeping, ResumingMeasuresOnlyWhatIsLeft) {
  const opscope::Run stopped = record_part(small_request(path), 1, false).run;
  ASSERT_THAT(stopped.unfinished().size(), testing::AnyOf(6, 7));  // Two take turns together.
  const auto done = static_cast<std::size_t>(
      std::ranges::find(stopped.results, false,
                        [](const auto& result) { return result->provisional; }) -
      stopped.results.begin());
  const opscope::Run resumed = record_run(request_to_resume(reader().load(1), path)).run;
  EXPECT_EQ(reader().list().size(), 1);
  EXPECT_EQ(reader().load(1).info.state, RunState::finished);
  EXPECT_TRUE(reader().load(1).unfinished().empty());
  EXPECT_EQ(resumed.results[done]->rounds[0].times_us, stopped.results[done]->rounds[0].times_us);
  EXPECT_THAT(refusal([&] { request_to_resume(resumed, path); }), HasSubstr("all of its cases"));
}

TEST_F(Keeping, AStoppedRetakeKeepsEveryResultAndTheRunStaysFinished) {
  opscope::Run run = one_layer(1e6);
  run.results[0]->disturbed = true;
  run.info.settings.max_time_s = 0.01;
  writer().import(run);
  std::stop_source stop;
  const auto stop_in_round_two = [&](const Progress& now) {
    return now.round == 2 && stop.request_stop();
  };
  RecordingObserver observer;
  observer.on_progress = stop_in_round_two;
  record_run(request_to_retake(reader().load(1), path), observer, stop.get_token());
  ASSERT_TRUE(stop.stop_requested());
  const opscope::Run after = reader().load(1);
  EXPECT_EQ(after.info.state, RunState::finished);
  EXPECT_EQ(after.timed(0)->timing->median_us, run.timed(0)->timing->median_us);
  EXPECT_TRUE(after.timed(0)->disturbed);
}

TEST_F(Keeping, ALargeRunsSamplesAreInTheHistoryAlone) {
  const opscope::Run returned = record_run(small_request(path), {.most_cases_with_samples = 7}).run;
  const opscope::Run stored = reader().load(1);
  for (std::size_t i = 0; i < stored.cases.size(); ++i) {
    EXPECT_TRUE(returned.results[i]->rounds.empty());
    EXPECT_GT(stored.results[i]->rounds.at(0).times_us.size(), 1);
    EXPECT_EQ(returned.results[i]->timing->median_us, stored.results[i]->timing->median_us);
  }
}

TEST_F(Keeping, ARunIsNotResumedOnAnotherLibrary) {
  opscope::Run stopped = record_part(small_request(path), 1).run;
  stopped.info.machine["onednn"] = "0.1";
  EXPECT_THAT(refusal([&] { request_to_resume(stopped, path); }), HasSubstr("onednn 0.1 → "));
  EXPECT_EQ(request_to_repeat(stopped, path).cases.size(), 8);
}

TEST_F(Keeping, AnotherOpscopeOnTheDeviceIsAWarningWhateverItsHistory) {
  int notices = 0;
  const auto count = [&](std::string_view text) { notices += text.starts_with("shared device"); };
  std::optional<RecordedRun> inner;
  RecordingObserver observer;
  observer.on_start = [&](const auto&) {
    inner = record_run(small_request(folder / "other.db"), {.on_warning = count});
  };
  record_run(small_request(path), observer);
  EXPECT_EQ(notices, 1);
  EXPECT_THAT(texts_of(inner->run.results[0]->warnings),
              testing::Contains(testing::StartsWith("shared device")));
}

TEST_F(Keeping, ImportingTwiceChangesNothingAndNeverTheSource) {
  const fs::path source = folder / "odd name?#%.db";
  const opscope::Run run = record_run(small_request(source)).run;
  fs::permissions(source, fs::perms::owner_read);
  const std::string before = slurp(source);
  EXPECT_EQ(describe_import(import_history(source, path)), "1 run added");
  EXPECT_EQ(whole(1), encode_export({&run, 1}, Encoding::json));
  writer().rename(1, "mine");
  const std::string imported = whole(1);
  EXPECT_EQ(describe_import(import_history(source, path)), "1 run known already");
  EXPECT_EQ(describe_import(import_history(path, path)), "1 run known already");
  EXPECT_EQ(whole(1), imported);
  EXPECT_EQ(slurp(source), before);
  EXPECT_FALSE(fs::exists(source.string() + "-shm"));
  EXPECT_THAT(refusal([&] { import_history(folder / "absent.db", path); }),
              HasSubstr("no such file"));
}

TEST_F(Keeping, ARunThatWasResumedElsewhereIsBroughtUpToDate) {
  const fs::path source = folder / "source.db";
  const opscope::Run stopped = record_part(small_request(source), 2).run;
  import_history(source, path);
  writer().set_notes(1, "mine");
  record_run(request_to_resume(stopped, source));
  EXPECT_THAT(describe_import(import_history(source, path)), HasSubstr("1 run merged"));
  EXPECT_EQ(reader().load(1).info.state, RunState::finished);
  EXPECT_EQ(reader().load(1).info.notes, "mine");
}

TEST_F(Keeping, ShardsInAnyOrderReadAsOneRun) {
  const auto shard = [&](int number) { return folder / (std::to_string(number) + ".db"); };
  for (const int number : {1, 2, 3}) {
    EXPECT_EQ(record_run(small_request(shard(number), ShardChoice{number, 3})).run.cases.size() % 2,
              0);
  }
  for (const int number : {3, 1, 3}) {
    import_history(shard(number), path);
  }
  EXPECT_EQ(reader().load(1).info.state, RunState::stopped);
  import_history(shard(2), path);
  const opscope::Run merged = reader().load(1);
  EXPECT_EQ(reader().list().size(), 1);
  EXPECT_EQ(merged.info.state, RunState::finished);
  EXPECT_EQ(merged.info.results, 8);
  EXPECT_EQ(names_of(merged.cases, &Case::key), names_of(small_request(path).cases, &Case::key));

  // It travels on as one, and a second job array is another run.
  EXPECT_THAT(describe_import(import_history(path, shard(2))), HasSubstr("merged"));
  EXPECT_EQ(History(shard(2), History::Access::read).load(1).info.results, 8);
  record_run(small_request(shard(1), ShardChoice{1, 3}));
  EXPECT_EQ(describe_import(import_history(shard(1), path)), "1 run added, 1 run known already");
}

TEST_F(Keeping, AnImpossibleShardIsRefused) {
  for (const char* text : {"0/3", "4/3", "3", "1/x", "1/0"}) {
    EXPECT_THROW(parse_shard(text), InputError) << text;
  }
  EXPECT_THAT(refusal([&] { record_run(small_request(path, ShardChoice{1, 5})); }),
              HasSubstr("4 shapes, too few for 5"));
}

TEST_F(Keeping, AReadOnlyHistoryIsReadAndNotWritten) {
  writer().import(one_layer(1));
  fs::permissions(path, fs::perms::owner_read);
  const std::string before = slurp(path);
  EXPECT_THAT(refusal([&] { writer(); }), HasSubstr("it is read-only"));
  EXPECT_EQ(reader().list().size(), 1);
  EXPECT_EQ(slurp(path), before);
}

TEST_F(Keeping, ReadingAnOldFormatLeavesItAndWritingBacksItUpFirst) {
  copy_fixture(1);
  const std::string before = slurp(path);
  const std::string read = whole(1);
  EXPECT_EQ(slurp(path), before);
  writer();
  EXPECT_EQ(stored_format(path), history_version);
  EXPECT_EQ(whole(1), read);
  path = folder / "history.db.format1.bak";
  EXPECT_EQ(stored_format(path), 1);
  EXPECT_EQ(whole(1), read);
}

TEST_F(Keeping, AnEarlierBackupIsNotReplaced) {
  copy_fixture(1);
  const fs::path earlier = folder.write("history.db.format1.bak", "earlier");
  writer();
  EXPECT_EQ(slurp(earlier), "earlier");
  EXPECT_EQ(stored_format(folder / "history.db.format1-2.bak"), 1);
}

TEST_F(Keeping, AMigrationThatFailsHalfwayChangesNothing) {
  copy_fixture(1);
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE).exec("ALTER TABLE rounds ADD clocks");
  const std::string before = slurp(path);
  EXPECT_THAT(refusal([&] { writer(); }), HasSubstr("duplicate column"));
  EXPECT_EQ(slurp(path), before);
}

TEST_F(Keeping, FormatTwoOpensWhole) {
  copy_fixture(2);
  const opscope::Run run = reader().load(reader().find("baseline"));
  EXPECT_EQ(run.info.label, "format two");
  EXPECT_EQ(run.info.notes, "two shards");
  EXPECT_EQ(run.info.settings.cache, "cold");
  EXPECT_EQ(run.info.shards.size(), 2);
  ASSERT_EQ(run.cases.size(), 2);
  EXPECT_EQ(summarise(run.results[1]->rounds).median_us, run.results[1]->timing->median_us);
  EXPECT_EQ(record_run(request_to_repeat(run, path)).run.info.results, 2);
}

TEST_F(Keeping, AResultOfMethodOneThatWaitedIsMarkedUnlessItsThreadsOutnumberedTheCpus) {
  copy_fixture(2);
  const auto first_result_after = [&](const char* sql) {
    SQLite::Database(path.string(), SQLite::OPEN_READWRITE).exec(sql);
    return reader().load(reader().find("baseline")).results.at(0).value();
  };
  const Result calm = first_result_after("UPDATE rounds SET waits_us = zeroblob(length(times_us))");
  EXPECT_FALSE(calm.disturbed);
  const Result busy = first_result_after("UPDATE rounds SET waits_us = times_us");
  EXPECT_TRUE(busy.disturbed);
  EXPECT_EQ(busy.waited_share, 1);
  EXPECT_EQ(busy.timing->median_us, calm.timing->median_us);
  EXPECT_EQ(busy.rounds.size(), calm.rounds.size());
  EXPECT_FALSE(first_result_after("UPDATE results SET threads = 999").disturbed);
}

TEST_F(Keeping, FormatThreeOpensWhole) {
  copy_fixture(3);
  const opscope::Run a = reader().load(reader().find("format three A"));
  const Comparison comparison = compare_runs(a, reader().load(reader().find("format three B")));
  EXPECT_TRUE(comparison.paired);
  EXPECT_EQ(a.info.pairing.value().question.gate, 0.1);
  EXPECT_EQ(comparison.rows.at(0).change(), Change::slower);
  EXPECT_EQ(comparison.rows[0].judgement->pairs, 6);
  const Result busy = reader().load(reader().find("busy")).results.at(0).value();
  EXPECT_TRUE(busy.disturbed);
  EXPECT_GT(busy.waited_share, 0.5);
}

TEST_F(Keeping, FormatFourOpensWhole) {
  copy_fixture(4);
  const opscope::Run run = reader().load(reader().find("format four"));
  EXPECT_THAT(run.info.settings.device.plug_ins.find("edge")->source, HasSubstr("OPSCOPE_KERNEL"));
  EXPECT_EQ(run.info.settings.baseline_impl, "onednn");
  EXPECT_TRUE(run.results.at(0)->timing);
  const Verdict& wrong = run.results.at(1).value().verdict;
  EXPECT_EQ(wrong.check.seed, 7);
  EXPECT_EQ(wrong.errors.value().region, "c[0, 32–35, 0]");
  EXPECT_EQ(wrong.errors->pictures.at(0).rows.size(), 24);
}

TEST_F(Keeping, ARunOfMethodOneIsComparedWithANewOne) {
  copy_fixture(2);
  const opscope::Run old = reader().load(reader().find("baseline"));
  const Comparison comparison = compare_runs(old, record_run(request_to_repeat(old, path)).run);
  EXPECT_EQ(comparison.count(Change::unmatched), 0);
  EXPECT_THAT(names_of(comparison.differences, &Difference::describe),
              testing::Contains("method 1 → 3"));
}

TEST_F(Keeping, FormatFiveOpensWhole) {
  fs::copy_file(data_path("history-v5.db"), path);
  const opscope::Run run = reader().load(reader().find("format five"));
  ASSERT_EQ(run.cases.size(), 2);
  EXPECT_EQ(run.results[0]->warnings.at(0).title, "includes layout conversions");
  // Its second case is of an op that only the tests' toy has.
  EXPECT_EQ(run.cases[1].key(), "scale:n=500,weights=f16,dtype=f32,layout=native,impl=toy");
  EXPECT_EQ(run.cases[1].problem.flops(), 500);
  EXPECT_EQ(run.cases[1].problem.outputs().at(1).name, "signs");
  EXPECT_EQ(run.results[1]->rounds.size(), 5);
}

TEST_F(Keeping, FormatSixOpensWhole) {
  copy_fixture(6);
  const opscope::Run run = reader().load(reader().find("format six"));
  ASSERT_EQ(run.cases.size(), 2);
  EXPECT_THAT(run.cases[0].key(), testing::StartsWith("halves:n=500,definition="));
  EXPECT_EQ(run.cases[0].problem.bytes(), 2 * 4 * 500);
  EXPECT_THAT(run.info.settings.device.plug_ins.definitions.at(0).source, HasSubstr("x / 2"));
  const std::vector<Trial>& trials = run.results[0]->trials;
  ASSERT_EQ(trials.size(), 2);
  EXPECT_EQ(trials[0].combination, "BY=2");
  EXPECT_EQ(trials[1].status, Status::wrong);
}

}  // namespace
}  // namespace opscope::test
