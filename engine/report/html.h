#pragma once

#include "engine/report/comparison/comparison_report.h"

// A report as one file that needs no other: summary, charts, table, machine and method.
namespace opscope {

std::string run_html(const Run& run);
std::string comparison_html(const ComparisonReport& report);

}  // namespace opscope
