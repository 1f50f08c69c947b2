#pragma once

// What programs read. Names here are released: add to them, never change them.

#include <cstdint>
#include <span>
#include <string>

#include "engine/catalog/preset.h"
#include "engine/measure/run.h"
#include "engine/measure/verify.h"

namespace opscope {

enum class Encoding : std::uint8_t { json, csv };

std::string encode_devices(std::span<const DeviceInfo> devices, Encoding encoding);
std::string encode_presets(std::span<const Preset> presets, Encoding encoding);
std::string encode_cases(std::span<const Case> cases, Encoding encoding);
std::string encode_run_list(std::span<const RunInfo> runs, Encoding encoding);
std::string encode_verifications(std::span<const Verification> rows, Encoding encoding);
std::string encode_run(const Run& run, Encoding encoding);
/// Several runs. The JSON also has every sample.
std::string encode_export(std::span<const Run> runs, Encoding encoding);

}  // namespace opscope
