#pragma once

#include "engine/base/units.h"
#include "engine/model/result.h"
#include "engine/report/table.h"

// The usual kinds of a table's cells.
namespace opscope::cells {

inline Cell words(std::string_view text) {
  return {std::string(text)};
}

inline Cell figure(double value) {
  return {format_number(value), value};
}

inline Cell count(std::int64_t value) {
  return {std::to_string(value), static_cast<double>(value)};
}

/// Empty for null.
inline Cell time_of(const Result* timed) {
  return timed != nullptr ? Cell{format_time(timed->timing->median_us), timed->timing->median_us}
                          : Cell{};
}

}  // namespace opscope::cells
