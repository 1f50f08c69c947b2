#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backends/device.h"
#include "engine/measure/result.h"
#include "engine/measure/settings.h"

namespace opscope {

enum class RunState : std::uint8_t {
  running,
  finished,
  stopped,      ///< By the user.
  interrupted,  ///< Its process ended without finishing it.
};

std::string_view name_of(RunState state);
RunState parse_run_state(std::string_view name);

/// This build's version.
std::string_view opscope_version();

struct RunInfo {
  std::int64_t id = 0;  ///< Within its history.
  std::string uuid;     ///< Across histories.
  std::string label;
  RunState state = RunState::running;
  std::string started_at;  ///< UTC, "2026-01-31T09:30:00Z".
  std::string ended_at;    ///< Empty until it finishes or is stopped.
  std::string device;
  std::string device_name;
  std::vector<std::string> presets;
  int method = method_version;
  RunSettings settings;
  MachineRecord machine;
  std::int64_t cases = 0;
  std::int64_t results = 0;
  std::int64_t failures = 0;  ///< Results that are `wrong` or `error`.
};

/// A run as far as it has got.
struct Run {
  RunInfo info;
  std::vector<Case> cases;
  std::vector<std::optional<Result>> results;  ///< One place for each case.

  /// Replaces the result at `position`, and keeps the counts in `info` right.
  void set_result(std::size_t position, Result result);
};

/// A run that is about to start, with the record of this machine.
Run make_run(const Device& device, std::vector<Case> cases, const RunSettings& settings,
             std::string label);

/// The time now, as in `RunInfo::started_at`.
std::string utc_now();

}  // namespace opscope
