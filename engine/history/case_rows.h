#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include "engine/base/json.h"
#include "engine/model/problem.h"

namespace opscope::rows {

/// What a run's row holds of its cases.
nlohmann::json networks_of(const std::vector<Case>& cases);
void insert_cases(SQLite::Database& database, std::int64_t run, const std::vector<Case>& cases);
/// A case that this build cannot compute gets a stand-in for its operator.
std::vector<Case> read_cases(SQLite::Database& database, std::int64_t run);

}  // namespace opscope::rows
