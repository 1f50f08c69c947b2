#pragma once

#include "engine/model/past_results.h"
#include "engine/model/run.h"

namespace SQLite {
class Database;
}

namespace opscope {

/// The calm results of the dozen runs nearest to `run` that had its very set-up. `run` may be among
/// them, and the run `left_out` is not.
Precedents read_precedents(SQLite::Database& database, const RunInfo& run, std::int64_t left_out);

}  // namespace opscope
