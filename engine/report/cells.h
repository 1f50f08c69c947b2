#pragma once

#include "engine/base/units.h"
#include "engine/document/prose.h"
#include "engine/document/table.h"
#include "engine/model/result.h"

// A result's marks, and the usual kinds of a table's cells.
namespace opscope {

inline std::string marked(std::string text, const Result& result) {
  return marked(std::move(text), result.is_inexact(), result.disturbed);
}

/// "disturbed", or its status.
inline std::string why_untrusted(const Result& result) {
  return std::string(result.disturbed ? "disturbed" : name_of(result.verdict.status));
}

}  // namespace opscope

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
