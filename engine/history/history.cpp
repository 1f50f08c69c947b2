#include "engine/history/history.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>

#include <cstdlib>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/history/rows.h"
#include "engine/history/run_lock.h"
#include "engine/history/schema.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr int busy_timeout_ms = 10'000;
constexpr auto writing = SQLite::TransactionBehavior::IMMEDIATE;

std::unique_ptr<SQLite::Database> connect(const std::string& name, int flags) {
  return std::make_unique<SQLite::Database>(name, SQLite::OPEN_READWRITE | flags, busy_timeout_ms);
}

}  // namespace

fs::path default_history_path() {
  const char* const data = std::getenv("XDG_DATA_HOME");
  const char* const home = std::getenv("HOME");
  if (data && data[0] == '/') {
    return fs::path(data) / "opscope/history.db";
  }
  if (!home || home[0] == '\0') {
    throw InputError("neither XDG_DATA_HOME nor HOME is set, so name a history with --db");
  }
  return fs::path(home) / ".local/share/opscope/history.db";
}

template <class Action>
auto History::guarded(std::string_view doing, const Action& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    throw InputError(
        fmt::format("cannot {} the history {}: {}", doing, path_.string(), error.what()));
  }
}

History::History(fs::path path, Access access) : path_(std::move(path)) {
  guarded(access == Access::read ? "read" : "write", [&] {
    const fs::path file = fs::absolute(path_);  // SQLite gives some relative names a meaning.
    if (fs::exists(file) && !fs::is_regular_file(file)) {
      throw std::runtime_error("it is not a regular file");
    }
    if (access == Access::write) {
      std::error_code error;
      if (fs::create_directories(file.parent_path(), error); error) {
        throw std::system_error(error, "its folder cannot be made");
      }
      database_ = connect(file, SQLite::OPEN_CREATE);
    } else if (fs::exists(file)) {
      database_ = connect(file, 0);
    }
    if (access == Access::read && !(database_ && has_schema(*database_))) {
      database_ = connect(":memory:", 0);
    }
    ensure_schema(*database_);
    database_->exec("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL");
  });
}

History::~History() = default;

void History::settle_state(RunInfo& info) {
  if (info.state != RunState::running || RunLock::is_held(path_, info.id)) {
    return;
  }
  // Its writer may have finished since the row was read.
  SQLite::Statement state(*database_, "SELECT state FROM runs WHERE id = ?");
  state.bind(1, info.id);
  if (state.executeStep() && state.getColumn(0).getString() == name_of(RunState::running)) {
    info.state = RunState::interrupted;
  }
}

std::vector<RunInfo> History::list() {
  return guarded("read", [&] {
    std::vector<RunInfo> runs;
    SQLite::Statement row(*database_, "SELECT * FROM runs ORDER BY id DESC");
    while (row.executeStep()) {
      runs.push_back(rows::read_run_info(row));
    }
    for (RunInfo& info : runs) {
      settle_state(info);
    }
    return runs;
  });
}

std::int64_t History::find(std::string_view name) {
  const std::int64_t id = guarded("read", [&] {
    SQLite::Statement row(*database_,
                          "SELECT id FROM runs WHERE CAST(id AS TEXT) = ?1 OR ?1 = 'latest'"
                          " OR (label = ?1 AND ?1 != '')"
                          " ORDER BY CAST(id AS TEXT) = ?1 DESC, id DESC LIMIT 1");
    row.bind(1, std::string(name));
    return row.executeStep() ? row.getColumn(0).getInt64() : 0;
  });
  if (id == 0) {
    throw InputError(fmt::format("there is no run {} in {}", in_quotes(name), path_.string()));
  }
  return id;
}

Run History::load(std::int64_t id) {
  return guarded("read", [&] {
    Run run;
    {
      const SQLite::Transaction snapshot(*database_);
      SQLite::Statement row(*database_, "SELECT * FROM runs WHERE id = ?");
      row.bind(1, id);
      if (!row.executeStep()) {
        throw std::runtime_error(fmt::format("it has no run {}", id));
      }
      run.info = rows::read_run_info(row);
      rows::read_cases_and_results(*database_, run);
    }
    settle_state(run.info);
    return run;
  });
}

void History::begin_run(Run& run) {
  guarded("write", [&] {
    SQLite::Transaction transaction(*database_, writing);
    run.info.id = rows::insert_run(*database_, run);
    lock_ = std::make_unique<RunLock>(path_, run.info.id);
    transaction.commit();
  });
}

void History::save_result(const Run& run, std::size_t position) {
  guarded("write", [&] {
    SQLite::Transaction transaction(*database_, writing);
    rows::replace_result(*database_, run.info.id, position, run.results.at(position).value());
    rows::update_run(*database_, run.info);
    transaction.commit();
  });
}

void History::end_run(const RunInfo& info) {
  guarded("write", [&] { rows::update_run(*database_, info); });
  lock_.reset();
}

}  // namespace opscope
