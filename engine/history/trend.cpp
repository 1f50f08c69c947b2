#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/history/rows.h"
#include "engine/wording/differences.h"

namespace opscope::rows {

std::vector<CaseTime> read_case_times(SQLite::Database& database, std::int64_t run) {
  SQLite::Statement row(database,
                        "SELECT key, median_us, disturbed, status IN ('wrong', 'error')"
                        " FROM cases LEFT JOIN results USING (run, position) WHERE run = ?");
  std::vector<CaseTime> times;
  for (row.bind(1, run); row.executeStep();) {
    const SQLite::Column us = row.getColumn(1);
    times.push_back({row.getColumn(0).getString(),
                     us.isNull() ? std::nullopt : std::optional(us.getDouble()),
                     row.getColumn(2).getInt() != 0, row.getColumn(3).getInt() != 0});
  }
  return times;
}

std::vector<TrendPoint> read_trend(SQLite::Database& database, const std::string& key) {
  SQLite::Statement row(
      database,
      "SELECT runs.id, started_at, label, device_name, git_commit, machine, status, algorithm, "
      "threads,"
      " results.fill, cache, median_us, ci_low_us, ci_high_us, paced, samples,"
      " disturbed OR (pairing != 'null' AND waited_share > ?2) AS is_unfit,"
      " min(cases.position),"
      " machine || algorithm || ' ' || threads || results.fill || cache AS setup"
      " FROM cases JOIN results USING (run, position) JOIN runs ON runs.id = cases.run"
      " WHERE key = ?1 GROUP BY runs.id ORDER BY started_at, runs.id");
  row.bind(1, key);
  row.bind(2, busy_waited_share);
  std::vector<TrendPoint> points;
  std::optional<MachineRecord> last;
  std::string last_setup;
  while (row.executeStep()) {
    TrendPoint& point = points.emplace_back(TrendPoint{
        row.getColumn("id").getInt64(), row.getColumn("started_at").getString(),
        row.getColumn("label").getString(), row.getColumn("device_name").getString(),
        parse_status(row.getColumn("status").getText()), read_timing(row),
        row.getColumn("algorithm").getString(), row.getColumn("is_unfit").getInt() != 0});
    point.commit = row.getColumn("git_commit").getString();
    // An edit that breaks a kernel is a change too.
    if ((!point.timing && !is_failure(point.status)) ||
        last_setup == row.getColumn("setup").getText()) {
      continue;
    }
    last_setup = row.getColumn("setup").getString();
    auto facts = nlohmann::json::parse(row.getColumn("machine").getText()).get<MachineRecord>();
    for (const char* name : {"algorithm", "threads", "fill", "cache"}) {
      facts[name] = point.timing || !last ? row.getColumn(name).getString() : last->at(name);
    }
    const std::string impl = parse_key_fields(key.substr(0, key.find(",algorithm=")))["impl"];
    std::erase_if(facts, [&](const auto& fact) { return is_fact_of_another(fact.first, impl); });
    if (last) {
      point.changes = names_of(differences_between(*last, facts), &Difference::describe);
    }
    last = std::move(facts);
  }
  return points;
}

Precedents read_precedents(SQLite::Database& database, const RunInfo& run, std::int64_t left_out) {
  // Runs that took turns in many workers are steadier than ordinary ones, so they tell nothing.
  SQLite::Statement row(database, R"sql(
    WITH alike AS (
      SELECT other.id, other.started_at FROM runs AS own JOIN runs AS other USING (device, machine)
      WHERE own.id = ?1 AND other.id != ?2 AND other.pairing = 'null'
        -- The machine's record has the plug-ins, and older runs lack the last three.
        AND json_remove(other.settings, '$.imported', '$.plug_ins', '$.check_seed', '$.baseline_impl')
          = json_remove(own.settings, '$.imported', '$.plug_ins', '$.check_seed', '$.baseline_impl')
        AND EXISTS (SELECT 1 FROM cases AS ours JOIN cases AS theirs USING (key)
                    WHERE ours.run = ?1 AND ours.position = 0 AND theirs.run = other.id)
      ORDER BY abs(julianday(other.started_at) - julianday(own.started_at)) LIMIT 12)
    SELECT key, results.fill, median_us, ci_low_us, ci_high_us, paced, samples
    FROM alike JOIN cases ON cases.run = alike.id JOIN results USING (run, position)
    WHERE median_us IS NOT NULL AND NOT disturbed AND NOT provisional
    GROUP BY alike.id, key, results.fill ORDER BY alike.started_at, alike.id)sql");
  SQLite::bind(row, run.id, left_out);
  Precedents precedents;
  while (row.executeStep()) {
    precedents[{row.getColumn("key").getString(), row.getColumn("fill").getString()}].push_back(
        read_timing(row).value());
  }
  return precedents;
}

}  // namespace opscope::rows
