#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/ceilings.h"
#include "engine/model/pairing.h"
#include "engine/model/result.h"
#include "engine/model/set_up/device_info.h"
#include "engine/model/set_up/settings.h"
#include "engine/model/whole_model.h"

namespace opscope {

enum class RunState : std::uint8_t {
  running,
  finished,
  stopped,      ///< By the user.
  interrupted,  ///< Its process ended without finishing it, or the link to its server broke.
};

std::string_view name_of(RunState state);
RunState parse_run_state(std::string_view name);

/// This build's version.
std::string_view opscope_version();

/// One machine's part of a selection that was split.
struct Shard {
  int number = 1;
  std::string uuid;  ///< Of the run that measured it.
  MachineRecord machine;
  std::vector<std::int64_t> places;  ///< Of its cases in the whole selection, ascending.
};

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
  std::string notes;
  bool is_baseline = false;
  Ceilings ceilings;
  std::string host;  ///< The server that measured it, as ssh names it. Empty for this machine.
  std::map<std::string, std::string> versions;  ///< Of each implementation's library.
  bool is_imported = false;                     ///< From another history.
  std::string commit;                           ///< Of the code that was measured. It may be empty.
  std::vector<WholeModel> whole_models;
  std::optional<Pairing> pairing;  ///< If it is a side of an A/B comparison.

  // For shards only.
  std::string selection_id;   ///< The same for all shards of one selection.
  int shard_count = 0;        ///< Into how many it was split.
  std::vector<Shard> shards;  ///< Those that this run holds.

  /// The user has agreed to run an imported run's kernels. This is never stored.
  bool kernels_allowed = false;
};

/// A run as far as it has got.
struct Run {
  RunInfo info;
  std::vector<Case> cases;
  std::vector<std::optional<Result>> results;  ///< One place for each case.

  /// With no results.
  void set_cases(std::vector<Case> planned);
  /// Replaces the result at `position`, and keeps the counts in `info` right.
  void set_result(std::size_t position, Result result);
  /// For each of its cases that `other` has a result for, that result in place of its own.
  void take_results_of(const Run& other);
  /// Null if there is none.
  const Result* result_at(std::optional<std::size_t> position) const {
    return position && results[*position] ? &*results[*position] : nullptr;
  }
  /// The name of its status, or "not measured".
  std::string_view status_at(std::optional<std::size_t> position) const;
  /// The result at `position`, if there is one and it has a time. Otherwise null.
  const Result* timed(std::optional<std::size_t> position) const;
  /// The same, but also null if it is disturbed, or holds only beside its A/B partner.
  const Result* trusted(std::optional<std::size_t> position) const;
  /// Whether the result at `position` is `wrong` or an `error`.
  bool failed(std::optional<std::size_t> position) const;
  std::vector<Case> cases_at(std::span<const std::size_t> positions) const;
  /// The positions that have no result, or one with rounds to go.
  std::vector<std::size_t> unfinished() const;
};

/// This machine's name and system, and opscope's version.
MachineRecord machine_facts();

/// A run that is about to start. `threads` compute for it; 0 on a GPU.
Run make_run(const DeviceInfo& device, int threads, std::vector<Case> cases,
             const RunSettings& settings, std::string label);

/// The time now, as in `RunInfo::started_at`.
std::string utc_now();

/// The places of its cases in the whole selection, if it is made of shards.
std::vector<std::int64_t> sorted_places(const Run& run);
/// The shard that measured the case at `position`, if the run is made of several.
const Shard* shard_of(const Run& run, std::size_t position);

}  // namespace opscope
