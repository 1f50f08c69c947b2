#include "engine/history/history.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/byte_lock.h"
#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/history/connection.h"
#include "engine/history/folder_lock.h"
#include "engine/history/rows.h"
#include "engine/history/shards.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// The first column of the first row, or 0.
template <class... Values>
std::int64_t first_id(SQLite::Database& database, const char* sql, const Values&... values) {
  SQLite::Statement row(database, sql);
  SQLite::bind(row, values...);
  return row.executeStep() ? row.getColumn(0).getInt64() : 0;
}

/// The run's id is the statement's first value.
template <class... Values>
void change_run(SQLite::Database& database, const char* sql, std::int64_t id,
                const Values&... values) {
  SQLite::Statement statement(database, sql);
  SQLite::bind(statement, id, values...);
  if (statement.exec() == 0) {
    throw std::runtime_error(fmt::format("it has no run {}", id));
  }
}

Run read_run(SQLite::Database& database, std::int64_t id, bool with_samples = true) {
  SQLite::Statement row(database, "SELECT * FROM runs WHERE id = ?");
  row.bind(1, id);
  if (!row.executeStep()) {
    throw std::runtime_error(fmt::format("it has no run {}", id));
  }
  Run run{rows::read_run_info(row)};
  rows::read_cases_and_results(database, run, with_samples);
  return run;
}

/// The stored run that an imported one belongs in, or 0: one that has it or a shard of it, else the
/// newest of the same selection that has none of its shards' numbers.
std::int64_t home_of(SQLite::Database& database, const RunInfo& info) {
  if (info.shards.empty()) {
    return first_id(database, "SELECT id FROM runs WHERE uuid = ?", info.uuid);
  }
  SQLite::Statement row(database, "SELECT * FROM runs WHERE selection_id = ? ORDER BY id");
  row.bind(1, info.selection_id);
  std::int64_t home = 0;
  while (row.executeStep()) {
    const RunInfo stored = rows::read_run_info(row);
    const auto shares = [&](auto member) {
      return std::ranges::find_first_of(stored.shards, info.shards, {}, member, member) !=
             stored.shards.end();
    };
    if (shares(&Shard::uuid)) {
      return stored.id;
    }
    home = shares(&Shard::number) || stored.device_name != info.device_name ? home : stored.id;
  }
  return home;
}

/// The same file by whichever link the history is named.
fs::path beside(const fs::path& history, const char* suffix) {
  return fs::weakly_canonical(fs::absolute(history)).concat(suffix);
}

}  // namespace

fs::path default_history_path() {
  return in_context("name a history with --db", data_folder) / "history.db";
}

template <class Action>
auto History::guarded(std::string_view doing, const Action& action) {
  const auto connect = [&](Locking locking) {
    return access_ == Access::read ? connect_to_read(path_, locking)
                                   : connect_to_write(path_, locking);
  };
  try {
    if (!takes_turns()) {
      if (!database_) {
        database_ = connect(Locking::by_sqlite);
      }
      return action();
    }
    database_.reset();
    std::optional<FolderLock> turn;
    try {
      turn.emplace(locks_folder() / "turn");
    } catch (const std::system_error&) {
      // A history can be read on a full disk, and by someone who may not write there.
      if (access_ == Access::write) {
        throw;
      }
    }
    const auto disconnect = [](History* history) {
      history->database_.reset();
      history->turn_ = nullptr;
    };
    const std::unique_ptr<History, decltype(disconnect)> until_the_end(this, disconnect);
    turn_ = turn ? &*turn : nullptr;
    database_ = connect(turn ? Locking::by_caller : Locking::by_nobody);
    return action();
  } catch (const std::exception& error) {
    throw InputError(
        fmt::format("cannot {} the history {}: {}", doing, path_.string(), error.what()));
  }
}

template <class Action>
void History::write(const Action& action) {
  guarded("write", [&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    action();
    if (turn_ && !turn_->is_still_ours()) {
      throw std::runtime_error("its lock was lost while this process was suspended");
    }
    transaction.commit();
  });
}

History::History(fs::path path, Access access) : path_(std::move(path)), access_(access) {
  try {
    if (access == Access::write) {
      prepare_to_write(path_);
      if (!is_on_local_disk(locks_folder().parent_path())) {
        std::error_code there_already;
        fs::create_directory(locks_folder(), there_already);
        if (!takes_turns()) {
          throw std::system_error(there_already, locks_folder().string() + " cannot be made");
        }
      }
    }
  } catch (const std::exception& error) {
    throw InputError(fmt::format("cannot write the history {}: {}", path_.string(), error.what()));
  }
  guarded(access == Access::read ? "read" : "write", [] {});
}

History::~History() = default;

fs::path History::locks_folder() const {
  return beside(path_, "-locks");
}

// The file server's own users find the folder too, although to them the disk is local.
bool History::takes_turns() const {
  return access(locks_folder().c_str(), F_OK) == 0;
}

void History::claim_run(std::int64_t id) {
  if (takes_turns()) {
    claim_ = std::make_shared<FolderLock>(locks_folder() / fmt::format("run-{}", id));
  } else {
    claim_ = std::make_shared<ByteLock>(beside(path_, "-lock"), id);
  }
}

bool History::is_claimed(std::int64_t id) const {
  return ByteLock::is_held(beside(path_, "-lock"), id) ||
         FolderLock::is_held(locks_folder() / fmt::format("run-{}", id));
}

void History::require_idle(std::int64_t id) const {
  if (is_claimed(id)) {
    throw std::runtime_error(fmt::format("run {} is being measured", id));
  }
}

void History::settle_state(RunInfo& info) {
  // Its writer may have finished since the row was read.
  if (info.state == RunState::running && !is_claimed(info.id) &&
      first_id(*database_, "SELECT id FROM runs WHERE id = ? AND state = 'running'", info.id) !=
          0) {
    info.state = RunState::interrupted;
  }
}

std::vector<RunInfo> History::list() {
  return guarded("read", [&] {
    std::vector<RunInfo> runs;
    SQLite::Statement row(*database_, "SELECT * FROM runs ORDER BY started_at DESC, id DESC");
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
    return first_id(*database_,
                    "SELECT id FROM runs WHERE CAST(id AS TEXT) = ?1 OR ?1 = 'latest'"
                    " OR (label = ?1 AND ?1 != '') OR (baseline AND ?1 = 'baseline')"
                    " ORDER BY CAST(id AS TEXT) = ?1 DESC, baseline AND ?1 = 'baseline' DESC,"
                    " started_at DESC, id DESC LIMIT 1",
                    std::string(name));
  });
  if (id == 0) {
    throw InputError(fmt::format("there is no run {} in {}", in_quotes(name), path_.string()));
  }
  return id;
}

std::vector<CaseTime> History::case_times(std::int64_t id) {
  return guarded("read", [&] { return rows::read_case_times(*database_, id); });
}

std::vector<Round> History::rounds_of(const std::string& uuid, std::size_t position) {
  return guarded("read", [&] { return rows::read_rounds(*database_, uuid, position); });
}

Run History::load(std::int64_t id, Samples samples) {
  return guarded("read", [&] {
    Run run;
    {
      const SQLite::Transaction snapshot(*database_);
      run = read_run(*database_, id, samples == Samples::all);
    }
    settle_state(run.info);
    return run;
  });
}

std::vector<TrendPoint> History::trend(const std::string& key) {
  return guarded("read", [&] { return rows::read_trend(*database_, key); });
}

std::vector<std::int64_t> History::runs_of_network(const std::string& name) {
  return guarded("read", [&] {
    SQLite::Statement row(*database_,
                          "SELECT runs.id FROM runs, json_each(networks) WHERE json_each.key = ? "
                          "AND pairing = 'null' ORDER BY started_at, runs.id");
    std::vector<std::int64_t> ids;
    for (row.bind(1, name); row.executeStep();) {
      ids.push_back(row.getColumn(0).getInt64());
    }
    return ids;
  });
}

std::vector<std::string> History::network_names() {
  return guarded("read", [&] {
    SQLite::Statement row(*database_,
                          "SELECT json_each.key FROM runs, json_each(networks) WHERE pairing = "
                          "'null' GROUP BY 1 ORDER BY max(started_at) DESC, 1");
    std::vector<std::string> names;
    while (row.executeStep()) {
      names.push_back(row.getColumn(0).getString());
    }
    return names;
  });
}

std::vector<Precedents> History::precedents(std::span<const Run> compared) {
  return guarded("read", [&] {
    std::vector<Precedents> all;
    for (const Run& later : compared.subspan(1)) {
      all.push_back(rows::read_precedents(*database_, compared.front().info, later.info.id));
    }
    return all;
  });
}

void History::begin_run(Run& run) {
  write([&] {
    run.info.id = rows::insert_run(*database_, run);
    claim_run(run.info.id);
  });
  // A copy of the file without its log then shows the run as unfinished, and does not hide it.
  if (database_) {
    database_->tryExec("PRAGMA wal_checkpoint(PASSIVE)");
  }
}

Run History::reopen_run(std::int64_t id) {
  Run run;
  write([&] {
    require_idle(id);
    run = read_run(*database_, id);
    require_present(run.cases_at(run.unfinished()));
    run.info.state = RunState::running;
    run.info.ended_at.clear();
    rows::update_run(*database_, run.info);
    claim_run(id);
  });
  return run;
}

void History::save_result(const Run& run, std::size_t position) {
  write([&] {
    rows::replace_result(*database_, run.info.id, position, run.results.at(position).value());
    rows::update_run(*database_, run.info);
  });
}

void History::end_run(const RunInfo& info) {
  write([&] { rows::update_run(*database_, info); });
  claim_.reset();
}

void History::rename(std::int64_t id, const std::string& label) {
  write([&] { change_run(*database_, "UPDATE runs SET label = ?2 WHERE id = ?1", id, label); });
}

void History::set_notes(std::int64_t id, const std::string& notes) {
  write([&] { change_run(*database_, "UPDATE runs SET notes = ?2 WHERE id = ?1", id, notes); });
}

void History::pin_baseline(std::int64_t id) {
  write([&] {
    database_->exec("UPDATE runs SET baseline = 0 WHERE baseline");
    if (id != 0) {
      change_run(*database_, "UPDATE runs SET baseline = 1 WHERE id = ?", id);
    }
  });
}

void History::remove(std::span<const std::int64_t> ids) {
  write([&] {
    for (const std::int64_t id : ids) {
      require_idle(id);
      change_run(*database_, "DELETE FROM runs WHERE id = ?", id);
    }
  });
}

ImportOutcome History::import(Run run) {
  if (run.info.state == RunState::running) {
    return ImportOutcome::live;
  }
  run.info.is_imported = true;
  ImportOutcome outcome = ImportOutcome::added;
  write([&] {
    if (const std::int64_t home = home_of(*database_, run.info); home != 0) {
      outcome = import_into(home, run);
    } else {
      rows::insert_run(*database_, run);
    }
  });
  return outcome;
}

ImportOutcome History::import_into(std::int64_t id, Run& run) {
  if (is_claimed(id)) {
    return ImportOutcome::live;
  }
  Run stored = read_run(*database_, id);
  settle_state(stored.info);
  if (!run.info.shards.empty()) {
    if (!merge_shards(stored, run)) {
      return ImportOutcome::known;
    }
  } else if (run.unfinished().size() < stored.unfinished().size()) {
    // It was resumed over there. What was said of it here stays.
    run.info.id = id;
    run.info.label = stored.info.label;
    run.info.notes = stored.info.notes;
    run.info.is_baseline = stored.info.is_baseline;
    stored = std::move(run);
  } else {
    return ImportOutcome::known;
  }
  rows::replace_run(*database_, stored);
  return ImportOutcome::merged;
}

}  // namespace opscope
