#pragma once

// Between the engine's structs and the history's rows. The caller owns the transaction.

#include <SQLiteCpp/SQLiteCpp.h>

#include "engine/history/history.h"
#include "engine/model/past_results.h"
#include "engine/model/run.h"

namespace opscope::rows {

/// With its cases and any results. Returns the new id.
std::int64_t insert_run(SQLite::Database& database, const Run& run);
/// In place of all that is stored under its id.
void replace_run(SQLite::Database& database, const Run& run);
/// The parts that change while it runs: state, end, counts and ceilings.
void update_run(SQLite::Database& database, const RunInfo& info);
void replace_result(SQLite::Database& database, std::int64_t run, std::size_t position,
                    const Result& result);

/// From a row of `SELECT * FROM runs`.
RunInfo read_run_info(const SQLite::Statement& row);
/// From a row with the columns of `results`.
std::optional<Timing> read_timing(const SQLite::Statement& row);
/// Fills in the cases and results of the run that `run.info` names.
void read_cases_and_results(SQLite::Database& database, Run& run, bool with_samples);
/// Of one result. Empty if there is none.
std::vector<Round> read_rounds(SQLite::Database& database, const std::string& uuid,
                               std::size_t position);

// What cases have done over many runs.

std::vector<CaseTime> read_case_times(SQLite::Database& database, std::int64_t run);

/// Oldest first, one point for each run.
std::vector<TrendPoint> read_trend(SQLite::Database& database, const std::string& key);

/// The calm results of the dozen runs nearest to `run` that had its very set-up. `run` may be among
/// them, and the run `left_out` is not.
Precedents read_precedents(SQLite::Database& database, const RunInfo& run, std::int64_t left_out);

}  // namespace opscope::rows
