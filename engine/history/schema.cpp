#include "engine/history/schema.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <array>
#include <chrono>
#include <stdexcept>

#include "engine/history/columns.h"
#include "engine/statistics/calm.h"

namespace opscope {
namespace {

constexpr int application_id = 0x4F505343;  // "OPSC"

constexpr const char* format_1 = R"sql(
CREATE TABLE runs (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  uuid        TEXT NOT NULL UNIQUE,
  label       TEXT NOT NULL,
  state       TEXT NOT NULL,
  started_at  TEXT NOT NULL,
  ended_at    TEXT NOT NULL,
  device      TEXT NOT NULL,
  device_name TEXT NOT NULL,
  presets     TEXT NOT NULL,  -- JSON array
  method      INTEGER NOT NULL,
  settings    TEXT NOT NULL,  -- JSON object
  machine     TEXT NOT NULL,  -- JSON object
  cases       INTEGER NOT NULL,
  results     INTEGER NOT NULL,
  failures    INTEGER NOT NULL
);
CREATE TABLE cases (
  run      INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  position INTEGER NOT NULL,
  key      TEXT NOT NULL,
  name     TEXT NOT NULL,
  count    INTEGER NOT NULL,
  preset   TEXT NOT NULL,
  fill     TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;
CREATE INDEX cases_by_key ON cases (key);
CREATE TABLE results (
  run             INTEGER NOT NULL,
  position        INTEGER NOT NULL,
  status          TEXT NOT NULL,
  reason          TEXT NOT NULL,
  check_kind      TEXT NOT NULL,
  check_elements  INTEGER NOT NULL,
  check_error     REAL,
  algorithm       TEXT NOT NULL,
  workspace_bytes INTEGER NOT NULL,
  warnings        TEXT NOT NULL,  -- JSON array
  threads         INTEGER NOT NULL,
  fill            TEXT NOT NULL,
  seed            INTEGER NOT NULL,
  cache           TEXT NOT NULL,
  provisional     INTEGER NOT NULL,
  median_us       REAL,
  ci_low_us       REAL,
  ci_high_us      REAL,
  paced           REAL,
  samples         INTEGER,
  metrics         TEXT NOT NULL,  -- JSON object
  PRIMARY KEY (run, position),
  FOREIGN KEY (run, position) REFERENCES cases ON DELETE CASCADE
) WITHOUT ROWID;
CREATE TABLE rounds (
  run       INTEGER NOT NULL,
  position  INTEGER NOT NULL,
  round     INTEGER NOT NULL,
  launches  INTEGER NOT NULL,
  stop      TEXT NOT NULL,
  times_us  BLOB NOT NULL,  -- little-endian f32
  probes_us BLOB,           -- likewise
  PRIMARY KEY (run, position, round),
  FOREIGN KEY (run, position) REFERENCES results ON DELETE CASCADE
);
)sql";

constexpr const char* format_2 = R"sql(
ALTER TABLE runs ADD notes        TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD baseline     INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD selection_id TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD shard_count  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD shards       TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD networks     TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD ceilings     TEXT;
ALTER TABLE cases ADD origin      TEXT NOT NULL DEFAULT '';
ALTER TABLE rounds ADD waits_us   BLOB;
ALTER TABLE rounds ADD clocks     TEXT;
UPDATE runs SET settings = json_set(settings, '$.cache', 'hot');
)sql";

constexpr const char* format_3 = R"sql(
ALTER TABLE runs ADD pairing         TEXT NOT NULL DEFAULT 'null';
ALTER TABLE results ADD disturbed    INTEGER NOT NULL DEFAULT 0;
ALTER TABLE results ADD waited_share REAL NOT NULL DEFAULT 0;
ALTER TABLE rounds ADD meeting       INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rounds ADD place         INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rounds ADD turns_us      BLOB;
)sql";

constexpr const char* format_4 = R"sql(
ALTER TABLE results ADD check_seed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE results ADD errors     TEXT NOT NULL DEFAULT 'null';
)sql";

// A warning was one text, whose opening words told its kind.
constexpr const char* format_5 = R"sql(
ALTER TABLE runs ADD git_commit     TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD whole_models   TEXT;
ALTER TABLE cases ADD operator      TEXT;
ALTER TABLE results ADD transformed INTEGER NOT NULL DEFAULT 0;
UPDATE results SET transformed = 1 WHERE algorithm LIKE '%wino%' OR algorithm LIKE '%fft%';
UPDATE results SET warnings = (
  SELECT json_group_array(json_object(
    'title', substr(value, 1, instr(value || ': ', ': ') - 1),
    'detail', substr(value, instr(value || ': ', ': ') + 2),
    'kind', CASE WHEN value LIKE 'noisy%' THEN 1
                 WHEN value LIKE 'another algorithm%' OR value LIKE '% could not run,%' THEN 2 ELSE 0 END,
    'algorithm', ''))
  FROM json_each(warnings)) WHERE warnings != '[]' AND json_valid(warnings);
)sql";

constexpr const char* format_6 = "ALTER TABLE results ADD trials TEXT";

/// Gives the results of method 1 the marks that their samples' waits call for.
void mark_disturbed(SQLite::Database& database) {
  // Threads that outnumber the CPUs wait for each other.
  SQLite::Statement result(database, R"sql(
    SELECT run, position FROM results JOIN runs ON runs.id = run
    WHERE json_valid(machine) AND threads <= CAST(machine ->> 'logical_cpus' AS INTEGER))sql");
  SQLite::Statement round(
      database,
      "SELECT launches, times_us, waits_us FROM rounds"
      " WHERE run = ? AND position = ? AND length(waits_us) = length(times_us)");
  SQLite::Statement mark(
      database,
      "UPDATE results SET disturbed = ?, waited_share = ? WHERE run = ? AND position = ?");
  while (result.executeStep()) {
    const std::int64_t run = result.getColumn("run").getInt64();
    const std::int64_t position = result.getColumn("position").getInt64();
    std::vector<Round> rounds;
    SQLite::bind(round, run, position);
    for (const rows::RowReader reader{round}; round.executeStep();) {
      rounds.push_back({.launches = reader.get<std::int64_t>("launches"),
                        .times_us = reader.get<std::vector<float>>("times_us"),
                        .waits_us = reader.get<std::vector<float>>("waits_us")});
    }
    round.reset();
    const bool disturbed = are_too_few(calm_rounds(rounds, calm_for_times).size(), rounds.size());
    SQLite::bind(mark, disturbed ? 1 : 0, waited_share(rounds), run, position);
    mark.exec();
    mark.reset();
  }
}

/// Each leads from the format before it. A new history goes through them all, so that there is one
/// schema however a file came by it. A released step never changes.
constexpr std::array<const char*, history_version> migrations{format_1, format_2, format_3,
                                                              format_4, format_5, format_6};

}  // namespace

int format_of(SQLite::Database& database) {
  SQLite::Statement query(
      database,
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
      " FROM pragma_application_id, pragma_user_version");
  query.executeStep();
  const int application = query.getColumn(0);
  const int version = query.getColumn(1);
  if (application == 0 && query.getColumn(2).getInt() == 0) {
    return 0;
  }
  if (application != application_id || version < 1) {
    throw std::runtime_error("it is some other program's database");
  }
  if (version > history_version) {
    throw std::runtime_error(fmt::format(
        "a newer opscope wrote it (format {}; this one reads up to {})", version, history_version));
  }
  return version;
}

void bring_up_to_date(SQLite::Database& database, const std::function<void(int)>& back_up) {
  if (format_of(database) == history_version) {
    return;
  }
  SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
  const int version = format_of(database);  // Another process may have been quicker.
  if (version > 0 && version < history_version) {
    back_up(version);
  }
  for (int step = version; step < history_version; ++step) {
    database.exec(migrations.at(step));
    if (migrations.at(step) == format_3) {
      mark_disturbed(database);
    }
  }
  database.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id,
                            history_version));
  transaction.commit();
}

}  // namespace opscope
