#include "engine/history/rows.h"

#include "engine/history/case_rows.h"
#include "engine/history/columns.h"
#include "engine/statistics/statistics.h"

namespace opscope::rows {
namespace {

Round read_round(const SQLite::Statement& row) {
  Round round;
  visit_fields(round, RowReader{row});
  round.require_whole();
  return round;
}

/// With a null `id`, under a new one.
std::int64_t write_run(SQLite::Database& database, const Run& run, std::optional<std::int64_t> id) {
  const RunInfo& info = run.info;
  nlohmann::json settings = info.settings;
  settings.update(
      {{"host", info.host}, {"versions", info.versions}, {"imported", info.is_imported}});
  SQLite::Statement insert = inserting<RunInfo>(database, "runs", {"id", "settings", "networks"});
  const RowWriter write{insert};
  visit_fields(info, write);
  write("settings", settings);
  write("networks", networks_of(run.cases));
  write("baseline", id && info.is_baseline);
  if (id) {
    write("id", *id);
  }
  insert.exec();
  id = database.getLastInsertRowid();
  insert_cases(database, *id, run.cases);
  for (std::size_t position = 0; position < run.results.size(); ++position) {
    if (run.results[position]) {
      replace_result(database, *id, position, *run.results[position]);
    }
  }
  return *id;
}

}  // namespace

std::int64_t insert_run(SQLite::Database& database, const Run& run) {
  return write_run(database, run, std::nullopt);
}

void replace_run(SQLite::Database& database, const Run& run) {
  SQLite::Statement remove(database, "DELETE FROM runs WHERE id = ?");
  remove.bind(1, run.info.id);
  remove.exec();
  write_run(database, run, run.info.id);
}

void update_run(SQLite::Database& database, const RunInfo& info) {
  SQLite::Statement update(database,
                           "UPDATE runs SET state = ?, ended_at = ?, results = ?, failures = ?, "
                           "ceilings = ? WHERE id = ?");
  SQLite::bind(update, std::string(name_of(info.state)), info.ended_at, info.results, info.failures,
               json_text(info.ceilings), info.id);
  update.exec();
}

void replace_result(SQLite::Database& database, std::int64_t run, std::size_t position,
                    const Result& result) {
  const auto place = static_cast<std::int64_t>(position);
  SQLite::Statement remove(database, "DELETE FROM results WHERE run = ? AND position = ?");
  SQLite::bind(remove, run, place);
  remove.exec();

  SQLite::Statement insert = inserting<Result, Timing>(database, "results", {"run", "position"});
  SQLite::bind(insert, run, place);
  visit_fields(result, RowWriter{insert});
  if (result.timing) {
    visit_fields(*result.timing, RowWriter{insert});
  }
  insert.exec();

  SQLite::Statement add = inserting<Round>(database, "rounds", {"run", "position", "round"});
  for (std::int64_t number = 1; const Round& round : result.rounds) {
    SQLite::bind(add, run, place, number++);
    visit_fields(round, RowWriter{add});
    add.exec();
    add.reset();
  }
}

RunInfo read_run_info(const SQLite::Statement& row) {
  const RowReader reader{row};
  const auto settings = reader.get<nlohmann::json>("settings");
  RunInfo info{.id = reader.get<std::int64_t>("id"),
               .settings = settings.get<RunSettings>(),
               .host = settings.value("host", ""),
               .versions = settings.value("versions", MachineRecord()),
               .is_imported = settings.value("imported", false)};
  visit_fields(info, reader);
  // Older versions stored every value in full.
  info.settings.device.environment = concealed(info.settings.device.environment);
  return info;
}

std::optional<Timing> read_timing(const SQLite::Statement& row) {
  Timing timing;
  visit_fields(timing, RowReader{row});
  return std::isnan(timing.median_us) ? std::nullopt : std::optional(timing);
}

std::vector<Round> read_rounds(SQLite::Database& database, const std::string& uuid,
                               std::size_t position) {
  SQLite::Statement row(database,
                        "SELECT * FROM rounds WHERE run = (SELECT id FROM runs WHERE uuid = ?) "
                        "AND position = ? ORDER BY round");
  SQLite::bind(row, uuid, static_cast<std::int64_t>(position));
  std::vector<Round> rounds;
  while (row.executeStep()) {
    rounds.push_back(read_round(row));
  }
  return rounds;
}

void read_cases_and_results(SQLite::Database& database, Run& run, bool with_samples) {
  run.cases = read_cases(database, run.info.id);
  run.results.resize(run.cases.size());
  const auto result_of = [&](const SQLite::Statement& row) -> std::optional<Result>& {
    return run.results.at(row.getColumn("position").getInt64());
  };
  SQLite::Statement results(database, "SELECT * FROM results WHERE run = ?");
  for (results.bind(1, run.info.id); results.executeStep();) {
    Result& result = result_of(results).emplace(Result{.timing = read_timing(results)});
    visit_fields(result, RowReader{results});
  }
  SQLite::Statement rounds(database, "SELECT * FROM rounds WHERE run = ? ORDER BY position, round");
  for (rounds.bind(1, run.info.id); rounds.executeStep();) {
    std::vector<Round>& taken = result_of(rounds).value().rounds;
    taken.reserve(rounds_per_case);
    taken.push_back(read_round(rounds));
    if (!with_samples) {
      keep_only_median(taken.back());
    }
  }
}

}  // namespace opscope::rows
