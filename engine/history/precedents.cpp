#include "engine/history/precedents.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include "engine/history/rows.h"

namespace opscope {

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
        rows::read_timing(row).value());
  }
  return precedents;
}

}  // namespace opscope
