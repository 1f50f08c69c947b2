#pragma once

#include <span>

#include "engine/analysis/passes.h"
#include "engine/analysis/speedup.h"
#include "engine/import/preset.h"
#include "engine/measure/verify.h"
#include "engine/model/run.h"
#include "engine/report/table.h"

namespace opscope {

Table devices_table(std::span<const DeviceInfo> devices);
/// That table for a terminal, and below it what the devices lack.
std::string devices_report(std::span<const DeviceInfo> devices);
Table presets_table(std::span<const Preset> presets);
/// A layer that is impossible has the reason in place of its sizes.
Table layers_table(const Preset& preset);
Table cases_table(std::span<const Case> cases);
Table runs_table(std::span<const RunInfo> runs);
/// With a picture of the last wrong output of each implementation.
std::string verifications_report(std::span<const Verification> rows);

/// One row for each case, measured or not, in the run's order.
Table results_table(const Run& run);
Table speedup_table(const Run& run, const Speedup& speedup);

Table passes_table(const Passes& passes);

/// Each distinct one once, with the numbers of the rows that it holds for.
std::string reasons_and_warnings(const Run& run);

/// A run for a terminal: heading, results, the reasons and warnings, the passes and the speed-ups.
std::string run_report(const Run& run);

}  // namespace opscope
