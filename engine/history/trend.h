#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/model/result.h"

namespace SQLite {
class Database;
}

namespace opscope {

/// One run's result for a case.
struct TrendPoint {
  std::int64_t run = 0;
  std::string started_at;
  std::string label;
  std::string device_name;
  Status status = Status::ok;
  std::optional<Timing> timing;
  std::string algorithm;
  bool disturbed = false;
  /// What is not as at the last timed or failed point: "onednn 2.6.3 → 3.1.1".
  std::vector<std::string> changes;
};

/// Oldest first, one point for each run.
std::vector<TrendPoint> read_trend(SQLite::Database& database, const std::string& key);

}  // namespace opscope
