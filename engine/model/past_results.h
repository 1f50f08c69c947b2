#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/model/result.h"

namespace opscope {

/// The times that cases had in runs of one set-up, oldest first. By each case's key and then the
/// fill that it was measured with.
using Precedents = std::map<std::pair<std::string, std::string>, std::vector<Timing>>;

/// One run's result for a case, or its total for a network.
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
  std::string commit;
  std::string remark;  ///< Why a total has no time here.
  std::optional<double>
      step;  ///< If a new level begins here: its time over that of the last level.
};

/// What became of an imported run.
enum class ImportOutcome : std::uint8_t {
  added,
  merged,  ///< Into other shards of its selection, or over an earlier state of itself.
  known,
  live,  ///< It, or the run that it belongs in, is being measured. It was left for later.
};

/// How many runs ended in each way.
using ImportSummary = std::map<ImportOutcome, std::int64_t>;

}  // namespace opscope
