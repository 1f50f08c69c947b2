#pragma once

#include <span>

#include "engine/document/table.h"
#include "engine/import/preset.h"
#include "engine/model/run.h"

// Lists of devices, presets, layers, cases, runs and verifications.
namespace opscope {

/// A table for a terminal, and below it what the devices lack.
std::string devices_report(std::span<const DeviceInfo> devices);
Table presets_table(std::span<const Preset> presets);
/// A layer that is impossible has the reason in place of its sizes.
Table layers_table(const Preset& preset);
Table cases_table(std::span<const Case> cases);
Table runs_table(std::span<const RunInfo> runs);
/// With a picture of the last wrong output of each implementation.
std::string verifications_report(std::span<const Verification> rows);

}  // namespace opscope
