#include "engine/history/rows.h"
#include "engine/base/json.h"
#include "engine/model/calm.h"
#include "engine/model/json.h"
#include "engine/ops/table.h"

#include <SQLiteCpp/VariadicBind.h>

#include <bit>
#include <cmath>
#include <cstring>
#include "engine/model/statistics.h"

namespace opscope::rows {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little, "samples are stored as they lie");

std::string text(const SQLite::Statement& row, const char* column) {
  return row.getColumn(column).getString();
}

std::int64_t integer(const SQLite::Statement& row, const char* column) {
  return row.getColumn(column).getInt64();
}

std::optional<double> real(const SQLite::Statement& row, const char* column) {
  return row.isColumnNull(column) ? std::nullopt : std::optional(row.getColumn(column).getDouble());
}

std::vector<float> floats(const SQLite::Statement& row, const char* name) {
  const SQLite::Column column = row.getColumn(name);
  std::vector<float> values(column.getBytes() / sizeof(float));
  if (!values.empty()) {
    std::memcpy(values.data(), column.getBlob(), values.size() * sizeof(float));
  }
  return values;
}

void bind_floats(SQLite::Statement& statement, int index, const std::vector<float>& values) {
  statement.bind(index, values.data(), static_cast<int>(values.size() * sizeof(float)));
}

/// With them goes what else says how the run was made.
Json settings_json(const RunInfo& info) {
  Json json = info.settings;
  json.update({{"host", info.host}, {"versions", info.versions}, {"imported", info.is_imported}});
  return json;
}

Json shards_json(const std::vector<Shard>& shards) {
  Json list = Json::array();
  for (const auto& [number, uuid, machine, places] : shards) {
    list.push_back({{"number", number}, {"uuid", uuid}, {"machine", machine}, {"places", places}});
  }
  return list;
}

std::vector<Shard> read_shards(const Json& list) {
  std::vector<Shard> shards;
  for (const Json& shard : list) {
    shards.push_back({shard.at("number"), shard.at("uuid"),
                      shard.at("machine").get<MachineRecord>(),
                      shard.at("places").get<std::vector<std::int64_t>>()});
  }
  return shards;
}

using Networks = std::map<std::string, std::shared_ptr<Network>>;

Json networks_json(const std::vector<Case>& cases) {
  Json networks = Json::object();
  for (const Case& one : cases) {
    if (one.origin.network && !networks.contains(one.origin.network->name)) {
      networks[one.origin.network->name] = one.origin.network->left_out;
    }
  }
  return networks;
}

Networks read_networks(const Json& json) {
  Networks networks;
  for (const auto& [name, left_out] : json.items()) {
    networks[name] =
        std::make_shared<Network>(Network{name, left_out.get<std::vector<std::string>>()});
  }
  return networks;
}

Json phase_json(const ModelPhase& phase) {
  return {{"model", phase.model},
          {"name", phase.name},
          {"weights", phase.weights},
          {"length", phase.length},
          {"batch", phase.batch},
          {"plain_weights", phase.plain_weights},
          {"quantized_weights", phase.quantized_weights},
          {"cached_values", phase.cached_values},
          {"device_bytes", phase.device_bytes}};
}

ModelPhase read_phase(const Json& json) {
  return {json.at("model"),
          json.at("name"),
          json.at("weights"),
          json.at("length"),
          json.at("batch"),
          json.at("plain_weights"),
          json.at("quantized_weights"),
          json.at("cached_values"),
          json.at("device_bytes")};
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
    json["phase"] = phase_json(*origin.network->phase);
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
    network->phase =
        json.contains("phase") ? std::optional(read_phase(json.at("phase"))) : std::nullopt;
    network->lacks_costly_work = json.value("incomplete", false);
    network->is_recording = json.value("recorded", false);
    network->flops_share = json.value("flops_share", 1.0);
  }
  return {network,
          {json.value("per_batch", ""), json.value("at_batch", std::int64_t{1})},
          json.at("layer"),
          json.at("swept").get<std::vector<SweptValue>>()};
}

Round read_round(const SQLite::Statement& row) {
  Round round{.launches = integer(row, "launches"),
              .times_us = floats(row, "times_us"),
              .probes_us = floats(row, "probes_us"),
              .stop = text(row, "stop"),
              .waits_us = floats(row, "waits_us"),
              .turns = {integer(row, "meeting"), static_cast<int>(integer(row, "place")),
                        floats(row, "turns_us")}};
  round.require_whole();
  if (!row.isColumnNull("clocks")) {
    round.clocks = Json::parse(text(row, "clocks")).get<Clocks>();
  }
  return round;
}

/// With a null `id`, under a new one.
std::int64_t write_run(SQLite::Database& database, const Run& run, std::optional<std::int64_t> id) {
  const RunInfo& info = run.info;
  SQLite::Statement insert(database,
                           "INSERT INTO runs VALUES (?19, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, "
                           "?11, ?12, ?13, ?14, ?15,"
                           " ?20, ?16, ?17, ?18, ?21, ?22, ?23)");
  SQLite::bind(insert, info.uuid, info.label, std::string(name_of(info.state)), info.started_at,
               info.ended_at, info.device, info.device_name, json_text(info.presets), info.method,
               json_text(settings_json(info)), json_text(info.machine), info.cases, info.results,
               info.failures, info.notes, info.selection_id, info.shard_count,
               json_text(shards_json(info.shards)));
  if (id) {
    insert.bind(19, *id);
  }
  insert.bind(20, id && info.is_baseline ? 1 : 0);
  insert.bind(22, json_text(info.ceilings));
  insert.bind(21, json_text(networks_json(run.cases)));
  insert.bind(23, json_text(info.pairing));
  insert.exec();
  id = database.getLastInsertRowid();

  SQLite::Statement add(database, "INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Case& one = run.cases[position];
    SQLite::bind(add, *id, static_cast<std::int64_t>(position), one.key(), one.name, one.count,
                 one.preset, one.fill, origin_text(one.origin));
    add.exec();
    add.reset();
    if (run.results[position]) {
      replace_result(database, *id, position, *run.results[position]);
    }
  }
  return *id;
}

Result read_result(const SQLite::Statement& row) {
  Result result{.verdict = {parse_status(text(row, "status")),
                            text(row, "reason"),
                            {text(row, "check_kind"), integer(row, "check_elements"),
                             real(row, "check_error").value_or(NAN), integer(row, "check_seed")},
                            Json::parse(text(row, "errors")).get<std::optional<ErrorMap>>()},
                .algorithm = text(row, "algorithm"),
                .workspace_bytes = integer(row, "workspace_bytes"),
                .warnings = Json::parse(text(row, "warnings")).get<std::vector<std::string>>(),
                .threads = static_cast<int>(integer(row, "threads")),
                .fill = text(row, "fill"),
                .seed = integer(row, "seed"),
                .cache = text(row, "cache"),
                .provisional = integer(row, "provisional") != 0,
                .disturbed = integer(row, "disturbed") != 0,
                .waited_share = row.getColumn("waited_share").getDouble()};
  const Json metrics = Json::parse(text(row, "metrics"));
  for (const auto& [name, value] : metrics.items()) {
    result.metrics[name] = number_from(value);
  }
  result.timing = read_timing(row);
  return result;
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

  SQLite::Statement insert(
      database,
      "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
      " :median, :low, :high, :paced, :samples, :metrics, :disturbed, :waited_share, :check_seed, "
      ":errors)");

  const auto& [status, reason, check, errors] = result.verdict;
  SQLite::bind(insert, run, place, std::string(name_of(status)), reason, check.kind, check.elements,
               check.error, result.algorithm, result.workspace_bytes, json_text(result.warnings),
               result.threads, result.fill, result.seed, result.cache, result.provisional ? 1 : 0);
  insert.bind(":metrics", json_text(result.metrics));
  insert.bind(":check_seed", check.seed);
  insert.bind(":errors", json_text(errors));
  insert.bind(":disturbed", result.disturbed ? 1 : 0);
  insert.bind(":waited_share", result.waited_share);
  if (result.timing) {
    insert.bind(":median", result.timing->median_us);
    insert.bind(":low", result.timing->low_us);
    insert.bind(":high", result.timing->high_us);
    insert.bind(":paced", result.timing->paced.value_or(NAN));  // SQLite stores NaN as NULL.
    insert.bind(":samples", result.timing->samples);
  }
  insert.exec();

  SQLite::Statement add(database, "INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (std::int64_t number = 1; const Round& round : result.rounds) {
    SQLite::bind(add, run, place, number++, round.launches, round.stop);
    bind_floats(add, 6, round.times_us);
    bind_floats(add, 7, round.probes_us);
    bind_floats(add, 8, round.waits_us);
    if (round.clocks) {
      add.bind(9, json_text(*round.clocks));
    }
    add.bind(10, round.turns.meeting);
    add.bind(11, round.turns.place);
    bind_floats(add, 12, round.turns.times_us);
    add.exec();
    add.reset();
    add.clearBindings();
  }
}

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
    const std::int64_t run = integer(result, "run");
    const std::int64_t position = integer(result, "position");
    std::vector<Round> rounds;
    SQLite::bind(round, run, position);
    while (round.executeStep()) {
      rounds.push_back({.launches = integer(round, "launches"),
                        .times_us = floats(round, "times_us"),
                        .waits_us = floats(round, "waits_us")});
    }
    round.reset();
    const bool disturbed = are_too_few(calm_rounds(rounds, calm_for_times).size(), rounds.size());
    SQLite::bind(mark, disturbed ? 1 : 0, waited_share(rounds), run, position);
    mark.exec();
    mark.reset();
  }
}

RunInfo read_run_info(const SQLite::Statement& row) {
  const Json settings = Json::parse(text(row, "settings"));
  // Older versions stored every value in full.
  auto shown = settings.get<RunSettings>();
  shown.device.environment = concealed(shown.device.environment);
  return {.id = integer(row, "id"),
          .uuid = text(row, "uuid"),
          .label = text(row, "label"),
          .state = parse_run_state(text(row, "state")),
          .started_at = text(row, "started_at"),
          .ended_at = text(row, "ended_at"),
          .device = text(row, "device"),
          .device_name = text(row, "device_name"),
          .presets = Json::parse(text(row, "presets")).get<std::vector<std::string>>(),
          .method = static_cast<int>(integer(row, "method")),
          .settings = shown,
          .machine = Json::parse(text(row, "machine")).get<MachineRecord>(),
          .cases = integer(row, "cases"),
          .results = integer(row, "results"),
          .failures = integer(row, "failures"),
          .notes = text(row, "notes"),
          .is_baseline = integer(row, "baseline") != 0,
          .ceilings = row.isColumnNull("ceilings")
                          ? Ceilings()
                          : Json::parse(text(row, "ceilings")).get<Ceilings>(),
          .host = settings.value("host", ""),
          .versions = settings.value("versions", MachineRecord()),
          .is_imported = settings.value("imported", false),
          .pairing = Json::parse(text(row, "pairing")).get<std::optional<Pairing>>(),
          .selection_id = text(row, "selection_id"),
          .shard_count = static_cast<int>(integer(row, "shard_count")),
          .shards = read_shards(Json::parse(text(row, "shards")))};
}

std::optional<Timing> read_timing(const SQLite::Statement& row) {
  const std::optional<double> median = real(row, "median_us");
  if (!median) {
    return std::nullopt;
  }
  return Timing{*median, real(row, "ci_low_us").value(), real(row, "ci_high_us").value(),
                real(row, "paced"), integer(row, "samples")};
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
  const auto for_each_row = [&](const char* sql, const auto& read) {
    SQLite::Statement row(database, sql);
    row.bind(1, run.info.id);
    while (row.executeStep()) {
      read(row);
    }
  };
  Networks networks;
  for_each_row("SELECT networks FROM runs WHERE id = ?", [&](const auto& row) {
    networks = read_networks(Json::parse(text(row, "networks")));
  });
  for_each_row("SELECT * FROM cases WHERE run = ? ORDER BY position", [&](const auto& row) {
    Case& one = run.cases.emplace_back(parse_key(text(row, "key")));
    one.name = text(row, "name");
    one.count = integer(row, "count");
    one.preset = text(row, "preset");
    one.fill = text(row, "fill");
    one.origin = read_origin(text(row, "origin"), networks);
  });
  run.results.resize(run.cases.size());
  for_each_row("SELECT * FROM results WHERE run = ?", [&](const auto& row) {
    run.results.at(integer(row, "position")) = read_result(row);
  });
  for_each_row("SELECT * FROM rounds WHERE run = ? ORDER BY position, round", [&](const auto& row) {
    std::vector<Round>& rounds = run.results.at(integer(row, "position")).value().rounds;
    rounds.reserve(rounds_per_case);
    rounds.push_back(read_round(row));
    if (!with_samples) {
      keep_only_median(rounds.back());
    }
  });
}

}  // namespace opscope::rows
