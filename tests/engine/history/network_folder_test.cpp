#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>

#include <future>

#include "engine/history/folder_lock.h"
#include "engine/history/history.h"
#include "engine/history/schema.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"

namespace opscope::test {
namespace {

class NetworkFolder : public testing::Test {
 protected:
  /// Six runs at once, by turns in each of the two folders. All must be stored whole.
  void expect_six_writers(const char* one, const char* other, const char* stored) const {
    const Outcome outcome = shell(folder, fmt::format(R"(for place in {0} {1} {0} {1} {0} {1}; do
        opscope run --db $place/h.db --device cpu --threads 1 --max-time 0.001 \
          --shape add:rows=1:6:1,cols=8 --impl simd >/dev/null || echo failed &
      done; wait)",
                                                      one, other));
    EXPECT_EQ(outcome.out, "") << outcome.err;
    const std::filesystem::path file = folder / stored / "h.db";
    EXPECT_EQ(SQLite::Database(file).execAndGet("PRAGMA integrity_check").getString(), "ok");
    History history(file, History::Access::read);
    ASSERT_EQ(history.list().size(), 6U);
    for (const RunInfo& info : history.list()) {
      EXPECT_EQ(info.state, RunState::finished);
      EXPECT_THAT(history.load(info.id).unfinished(), testing::IsEmpty());
    }
  }

  /// As a writer on another machine would have.
  void mark_as_shared() const { std::filesystem::create_directory(folder / "h.db-locks"); }

  void TearDown() override { shell(folder, "fusermount -uq one; fusermount -uq other"); }

  TempFolder folder;
};

TEST_F(NetworkFolder, TwoMountsThatShareNoLocksKeepEveryRun) {
  const Outcome mounted =
      shell(folder, "mkdir real one other && bindfs real one && bindfs real other");
  if (mounted.status != 0 && std::getenv("OPSCOPE_REQUIRE_FUSE") == nullptr) {
    GTEST_SKIP() << "bindfs cannot mount a folder here: " << mounted.err;
  }
  ASSERT_EQ(mounted.status, 0) << mounted.err;
  EXPECT_FALSE(is_on_local_disk(folder / "one"));
  expect_six_writers("one", "other", "real");
}

TEST_F(NetworkFolder, WritersTakeTurnsWithoutALog) {
  mark_as_shared();
  expect_six_writers(".", ".", ".");
  EXPECT_EQ(SQLite::Database(folder / "h.db").execAndGet("PRAGMA journal_mode").getString(),
            "delete");
}

TEST_F(NetworkFolder, EveryFormatAndALogThatWasLeftOpenWhole) {
  for (int format = 1; format <= history_version; ++format) {
    const TempFolder own;
    const std::filesystem::path fixture = data_path(fmt::format("history-v{}.db", format));
    own.write("h.db", slurp(fixture));
    const std::size_t runs = History(own / "h.db", History::Access::read).list().size();
    std::filesystem::create_directory(own / "h.db-locks");
    History history(own / "h.db", History::Access::write);
    ASSERT_EQ(history.list().size(), runs);
    for (const RunInfo& info : history.list()) {
      EXPECT_EQ(std::ssize(history.load(info.id).cases), info.cases);
    }
  }
  History open(folder / "open.db", History::Access::write);
  open.import(made_up_run({.shapes = {"m=1,n=1,k=1"}}, [](const Case&) { return 1; }));
  shell(folder, "cp open.db h.db; cp open.db-wal h.db-wal");
  mark_as_shared();
  EXPECT_EQ(History(folder / "h.db", History::Access::write).list().size(), 1U);
}

TEST_F(NetworkFolder, ARunIsLiveOnlyWhileItsWriterIs) {
  mark_as_shared();
  auto run = made_up_run({.shapes = {"m=1,n=1,k=1"}}, [](const Case&) { return 1; });
  run.info.state = RunState::running;
  const auto state = [&] {
    return History(folder / "h.db", History::Access::read).list().at(0).state;
  };
  {
    History writer(folder / "h.db", History::Access::write);
    writer.begin_run(run);
    EXPECT_EQ(state(), RunState::running);
  }
  EXPECT_EQ(state(), RunState::interrupted);
}

TEST_F(NetworkFolder, ALockIsTakenOnlyFromAnOwnerThatHasEnded) {
  const std::filesystem::path owner = folder.write("lock/elsewhere-1-0", "");
  EXPECT_TRUE(FolderLock::is_held(folder / "lock"));
  last_write_time(owner, last_write_time(owner) - std::chrono::minutes(2));
  EXPECT_FALSE(FolderLock::is_held(folder / "lock"));
  const FolderLock lock(folder / "lock");
  EXPECT_TRUE(lock.is_still_ours());
  // The same machine, and a process that cannot be.
  shell(folder, R"sh(cd lock; mv * "$(ls | sed 's/-[0-9]*-/-2000000000-/')")sh");
  EXPECT_FALSE(lock.is_still_ours());
  EXPECT_FALSE(FolderLock::is_held(folder / "lock"));
}

TEST_F(NetworkFolder, ALockIsNotHeldByALaterProcessWithItsOwnersNumber) {
  const FolderLock lock(folder / "lock");
  EXPECT_TRUE(FolderLock::is_held(folder / "lock"));
  shell(folder, R"sh(cd lock; mv * "$(ls | sed 's/-[0-9]*-\([^-]*\)$/-1-\1/')")sh");
  EXPECT_FALSE(FolderLock::is_held(folder / "lock"));
}

TEST_F(NetworkFolder, AWriterWhoseTurnWasTakenAwayCommitsNothing) {
  mark_as_shared();
  History writer(folder / "h.db", History::Access::write);
  auto run = made_up_run({.shapes = {"m=1,n=1,k=1"}}, [](const Case&) { return 1; });
  // The writer stops for this lock in the middle of its turn.
  std::optional<FolderLock> obstacle(folder / "h.db-locks/run-1");
  auto complaint =
      std::async(std::launch::async, [&] { return refusal([&] { writer.begin_run(run); }); });
  shell(folder, R"(cd h.db-locks
      for i in `seq 3000`; do [ -n "`ls turn`" ] && ls -d claim-* && break; sleep 0.01; done
      rm turn/*)");
  obstacle.reset();
  EXPECT_THAT(complaint.get(), HasSubstr("its lock was lost"));
  EXPECT_THAT(writer.list(), testing::IsEmpty());
}

}  // namespace
}  // namespace opscope::test
