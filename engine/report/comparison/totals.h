#pragma once

#include "engine/analysis/comparing/comparison.h"
#include "engine/document/chart.h"
#include "engine/render/json.h"

namespace opscope {

// What is said of the networks' totals in a comparison.

/// "+1.20 ms" or "−35.0 µs".
std::string format_change(double us);
/// "49.0 ms → 50.5 ms", and for s8 the same with or without quantizing.
std::string times_text(const TotalChange& total);
/// "inexact, 12% borrowed". It may be empty.
std::string marks_of(const TotalChange& total);
/// "resnet50 f32 on oneDNN: 49.0 ms → 50.5 ms, 1.03× slower (1.02 – 1.04× slower): slower".
std::string describe_total(const TotalChange& total);

Table totals_table(const RunComparisons& compared);
/// From A's total to B's, the largest change first. `row_of` gives the table's row of B's case.
Chart waterfall_chart(const TotalChange& total,
                      const std::function<std::optional<std::size_t>(std::size_t)>& row_of);
records::Json total_record(const TotalChange& total);

}  // namespace opscope
