#include "engine/history/connection.h"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <thread>

#include "engine/history/folder_lock.h"
#include "engine/history/schema.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<SQLite::Database> connect(const std::string& name, int flags,
                                          const char* first_step = "") {
  constexpr int busy_timeout_ms = 10'000;
  auto database = std::make_unique<SQLite::Database>(name, flags, busy_timeout_ms);
  database->exec(first_step);
  database->exec("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL");
  return database;
}

/// SQLite does not wait out another process's lock for this one statement.
void switch_to_wal(SQLite::Database& database) {
  constexpr int attempts = 200;
  for (int i = 1; i < attempts && database.tryExec("PRAGMA journal_mode = WAL") == SQLITE_BUSY;
       ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  database.exec("PRAGMA journal_mode = WAL");
}

/// It takes no locks of its own, and first forgets what another machine may have changed.
std::unique_ptr<SQLite::Database> connect_alone(const fs::path& file, int flags) {
  for (const char* suffix : {"", "-journal", "-wal"}) {
    forget_cached(file.string() + suffix);
  }
  auto database = std::make_unique<SQLite::Database>(file.string(), flags, 0, "unix-none");
  // Then it can read a log that was left from before, without shared memory.
  database->exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA foreign_keys = ON");
  format_of(*database);
  // The journal's file stays, since machines remember for a while that a file is absent.
  database->exec("PRAGMA journal_mode = TRUNCATE");
  return database;
}

/// Absolute, since SQLite gives some relative names a meaning.
fs::path checked_file(const fs::path& path) {
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    throw std::runtime_error("it is not a regular file");
  }
  return fs::weakly_canonical(fs::absolute(path));
}

/// The permission bits count for root too: someone meant to protect the file.
bool is_writable(const fs::path& path) {
  constexpr fs::perms any =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  return access(path.c_str(), W_OK) == 0 &&
         (fs::status(path).permissions() & any) != fs::perms::none;
}

std::unique_ptr<SQLite::Database> connect_to_unchanging(const fs::path& file) {
  std::string uri = "file:";
  for (const char letter : file.string()) {
    uri += letter == '/' ? "/" : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return connect(uri + "?immutable=1", SQLite::OPEN_READONLY | SQLite::OPEN_URI);
}

std::unique_ptr<SQLite::Database> connect_to_existing(const fs::path& file) {
  // A connection that could write would move the log into the file when it closes.
  const bool has_log = fs::exists(file.string() + "-wal");
  if (has_log || (is_writable(file) && is_writable(file.parent_path()))) {
    try {
      return connect(file, has_log ? SQLite::OPEN_READONLY : SQLite::OPEN_READWRITE);
    } catch (const SQLite::Exception& error) {
      if (error.getErrorCode() != SQLITE_IOERR && error.getErrorCode() != SQLITE_FULL &&
          error.getErrorCode() != SQLITE_CANTOPEN) {
        throw;
      }
    }
    // A full disk has no room for the index of the log. A lone reader keeps that in memory.
    if (has_log && fs::file_size(file.string() + "-wal") > 0) {
      auto alone = connect(file, SQLite::OPEN_READWRITE, "PRAGMA locking_mode = EXCLUSIVE");
      sqlite3_db_config(alone->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
      return alone;
    }
  }
  // Otherwise SQLite would need to make its log files, and leave them behind read-only.
  return connect_to_unchanging(file);
}

void copy_database(SQLite::Database& from, SQLite::Database& to) {
  SQLite::Backup backup(to, from);
  backup.executeStep();
  if (backup.getRemainingPageCount() != 0 || backup.getTotalPageCount() == 0) {
    throw std::runtime_error("it is too busy to be copied");
  }
}

/// An earlier backup is never replaced, and a partial one is never left.
void back_up(const fs::path& file, int version, Locking locking) {
  fs::path backup = fmt::format("{}.format{}.bak", file.string(), version);
  for (int number = 2; fs::exists(backup); ++number) {
    backup = fmt::format("{}.format{}-{}.bak", file.string(), version, number);
  }
  const fs::path draft = backup.string() + ".part";
  fs::remove(draft);
  try {
    const std::unique_ptr<SQLite::Database> source =
        locking == Locking::by_caller ? std::make_unique<SQLite::Database>(
                                            file.string(), SQLite::OPEN_READONLY, 0, "unix-none")
                                      : connect(file, SQLite::OPEN_READWRITE);
    SQLite::Statement copy(*source, "VACUUM INTO ?");
    copy.bind(1, draft.string());
    copy.exec();
    fs::rename(draft, backup);
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw std::runtime_error(fmt::format("it is of an older format, and its backup {} failed: {}",
                                         backup.string(), error.what()));
  }
}

}  // namespace

std::unique_ptr<SQLite::Database> connect_to_read(const fs::path& path, Locking locking) {
  const fs::path file = checked_file(path);
  std::unique_ptr<SQLite::Database> stored;
  if (fs::exists(file) && locking == Locking::by_sqlite) {
    stored = connect_to_existing(file);
  } else if (fs::exists(file)) {
    stored = locking == Locking::by_caller && is_writable(file)
                 ? connect_alone(file, SQLite::OPEN_READWRITE)
                 : connect_to_unchanging(file);
  }
  const int version = stored ? format_of(*stored) : 0;
  if (version == history_version) {
    return stored;
  }
  std::unique_ptr<SQLite::Database> temporary = connect("", SQLite::OPEN_READWRITE);
  if (version > 0) {
    copy_database(*stored, *temporary);
  }
  bring_up_to_date(*temporary, [](int) {});
  return temporary;
}

void prepare_to_write(const fs::path& path) {
  const fs::path file = checked_file(path);
  std::error_code error;
  const bool is_new = fs::create_directories(file.parent_path(), error);
  if (error) {
    throw std::system_error(error, "its folder cannot be made");
  }
  if (is_new) {
    fs::permissions(file.parent_path(), fs::perms::owner_all, error);  // As XDG asks.
  }
  if (fs::exists(file) && !is_writable(file)) {
    throw std::runtime_error("it is read-only");
  }
  if (!is_writable(file.parent_path())) {
    throw std::runtime_error("its folder is read-only");
  }
}

std::unique_ptr<SQLite::Database> connect_to_write(const fs::path& path, Locking locking) {
  const fs::path file = checked_file(path);
  const int flags = SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE;
  auto database = locking == Locking::by_caller ? connect_alone(file, flags) : connect(file, flags);
  if (locking == Locking::by_sqlite) {
    format_of(*database);  // Another program's file is refused before it is changed.
    switch_to_wal(*database);
  }
  bring_up_to_date(*database, [&](int version) { back_up(file, version, locking); });
  return database;
}

}  // namespace opscope
