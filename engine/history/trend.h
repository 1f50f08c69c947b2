#pragma once

// What cases have done over many runs.

#include "engine/model/past_results.h"
#include "engine/model/run.h"

namespace SQLite {
class Database;
}

namespace opscope {

/// Oldest first, one point for each run.
std::vector<TrendPoint> read_trend(SQLite::Database& database, const std::string& key);

/// The calm results of the dozen runs nearest to `run` that had its very set-up. `run` may be among
/// them, and the run `left_out` is not.
Precedents read_precedents(SQLite::Database& database, const RunInfo& run, std::int64_t left_out);

}  // namespace opscope
