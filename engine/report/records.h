#pragma once

// What programs read. Names here are released: add to them, never change them.

#include <span>
#include <string>

#include "engine/import/preset.h"
#include "engine/model/past_results.h"
#include "engine/model/run.h"
#include "engine/render/encoding.h"

namespace opscope {

struct RunComparisons;

std::string encode_devices(std::span<const DeviceInfo> devices, Encoding encoding);
std::string encode_presets(std::span<const Preset> presets, Encoding encoding);
std::string encode_cases(std::span<const Case> cases, Encoding encoding,
                         const std::vector<std::string>& left_out = {});
std::string encode_run_list(std::span<const RunInfo> runs, Encoding encoding);
std::string encode_verifications(std::span<const Verification> rows, Encoding encoding);
std::string encode_run(const Run& run, Encoding encoding);
/// Several runs. The JSON also has every sample.
std::string encode_export(std::span<const Run> runs, Encoding encoding);
/// For Google Benchmark's compare.py: a row for each sample of each valid case.
std::string encode_gbench(std::span<const Run> runs);
std::string encode_comparisons(const RunComparisons& compared, Encoding encoding);
std::string encode_trend(std::span<const TrendPoint> points, Encoding encoding);
std::string encode_import(const ImportSummary& summary, Encoding encoding);

}  // namespace opscope
