#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/model/past_results.h"
#include "engine/model/result.h"

namespace SQLite {
class Database;
}

namespace opscope {

/// Oldest first, one point for each run.
std::vector<TrendPoint> read_trend(SQLite::Database& database, const std::string& key);

}  // namespace opscope
