#pragma once

#include "engine/model/run.h"

namespace opscope {

/// The positions whose final result is disturbed.
inline std::vector<std::size_t> disturbed_cases(const Run& run) {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < run.results.size(); ++position) {
    if (const Result* const result = run.timed(position);
        result && result->disturbed && !result->provisional) {
      positions.push_back(position);
    }
  }
  return positions;
}

}  // namespace opscope
