#include "engine/history/rows.h"

#include "engine/base/errors.h"
#include "engine/codec/noted_operator.h"
#include "engine/history/columns.h"
#include "engine/ops/table.h"
#include "engine/statistics/statistics.h"

namespace opscope::rows {
namespace {

using Json = nlohmann::json;
using Networks = std::map<std::string, std::shared_ptr<Network>>;

Networks read_networks(const Json& json) {
  Networks networks;
  for (const auto& [name, left_out] : json.items()) {
    networks[name] =
        std::make_shared<Network>(Network{name, left_out.get<std::vector<std::string>>()});
  }
  return networks;
}

/// Empty for a case that stands alone.
std::string origin_text(const Origin& origin) {
  if (!origin.network && origin.swept.empty()) {
    return "";
  }
  Json json{{"network", origin.network ? Json(origin.network->name) : Json()},
            {"layer", origin.layer},
            {"swept", origin.swept}};
  if (!origin.batch.field.empty()) {
    json.update({{"per_batch", origin.batch.field}, {"at_batch", origin.batch.size}});
  }
  if (origin.network && origin.network->phase) {
    json["phase"] = *origin.network->phase;
  }
  if (origin.network && origin.network->lacks_costly_work) {
    json["incomplete"] = true;
  }
  if (origin.network && origin.network->flops_share < 1) {
    json["flops_share"] = origin.network->flops_share;
  }
  if (origin.network && origin.network->is_recording) {
    json["recorded"] = true;
  }
  if (origin.is_aside) {
    json["aside"] = true;
  }
  return json_text(json);
}

/// It also tells the network what only its cases hold.
Origin read_origin(const std::string& stored, const Networks& networks) {
  if (stored.empty()) {
    return {};
  }
  const Json json = Json::parse(stored);
  const auto network = json.at("network").is_null() ? nullptr : networks.at(json.at("network"));
  if (network) {
    network->phase = json.value("phase", Json()).get<std::optional<ModelPhase>>();
    network->lacks_costly_work = json.value("incomplete", false);
    network->is_recording = json.value("recorded", false);
    network->flops_share = json.value("flops_share", 1.0);
  }
  return {network,
          {json.value("per_batch", ""), json.value("at_batch", std::int64_t{1})},
          json.at("layer"),
          json.at("swept").get<std::vector<SweptValue>>(),
          json.value("aside", false)};
}

/// What a run's row holds of its cases.
Json networks_of(const std::vector<Case>& cases) {
  Json networks = Json::object();
  for (const Case& one : cases) {
    if (one.origin.network && !networks.contains(one.origin.network->name)) {
      networks[one.origin.network->name] = one.origin.network->left_out;
    }
  }
  return networks;
}

void insert_cases(SQLite::Database& database, std::int64_t run, const std::vector<Case>& cases) {
  SQLite::Statement insert = inserting(
      database, "cases",
      {"run", "position", "key", "name", "count", "preset", "fill", "origin", "operator"});
  for (std::int64_t position = 0; const Case& one : cases) {
    SQLite::bind(insert, run, position++, one.key(), one.name, one.count, one.preset, one.fill,
                 origin_text(one.origin), json_text(operator_notes(one.problem)));
    insert.exec();
    insert.reset();
  }
}

/// A case that this build cannot compute gets a stand-in for its operator.
std::vector<Case> read_cases(SQLite::Database& database, std::int64_t run) {
  const Networks networks = read_networks(
      Json::parse(database.execAndGet(fmt::format("SELECT networks FROM runs WHERE id = {}", run))
                      .getString()));
  SQLite::Statement query(database, "SELECT * FROM cases WHERE run = ? ORDER BY position");
  query.bind(1, run);
  std::vector<Case> cases;
  for (const RowReader row{query}; query.executeStep();) {
    const auto key = row.get<std::string>("key");
    try {
      cases.push_back(parse_key(key));
    } catch (const InputError&) {
      cases.push_back(case_from_notes(key, row.get<Json>("operator")));
    }
    Case& one = cases.back();
    row("name", one.name);
    row("count", one.count);
    row("preset", one.preset);
    row("fill", one.fill);
    one.origin = read_origin(row.get<std::string>("origin"), networks);
  }
  return cases;
}

Round read_round(const SQLite::Statement& row) {
  Round round;
  visit_fields(round, RowReader{row});
  round.require_whole();
  return round;
}

/// With a null `id`, under a new one.
std::int64_t write_run(SQLite::Database& database, const Run& run, std::optional<std::int64_t> id) {
  const RunInfo& info = run.info;
  Json settings = info.settings;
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
                           "ceilings = ?, whole_models = ? WHERE id = ?");
  SQLite::bind(update, std::string(name_of(info.state)), info.ended_at, info.results, info.failures,
               json_text(info.ceilings), json_text(info.whole_models), info.id);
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
  const auto settings = reader.get<Json>("settings");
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
