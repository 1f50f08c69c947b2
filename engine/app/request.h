#pragma once

#include <filesystem>
#include <stop_token>

#include "engine/analysis/comparing/comparison.h"
#include "engine/catalog/selection.h"
#include "engine/history/shards.h"
#include "engine/measure/paired_runner.h"
#include "engine/model/run.h"

namespace opscope {

/// What to measure, and where to store it.
struct RunRequest {
  DeviceInfo device;
  std::vector<Case> cases;
  RunSettings settings;
  std::string label;
  std::filesystem::path history;
  std::optional<ShardChoice> shard;
  /// If not 0, the stored run to go on with, in place of a new one with `cases`.
  std::int64_t resumes = 0;
  /// In place of each case, one for each algorithm that its implementation has.
  bool explores = false;
  std::vector<WholeModel> whole_models;
  /// If empty, that of the folder of the first kernel, if git has it.
  std::optional<std::string> commit;
  bool retakes_disturbed = false;  ///< Of the run that it resumes.

  /// The cases of its run that it is to measure.
  std::vector<std::size_t> positions_in(const Run& run) const;
};

/// What the selection's quick version would take, if the whole takes long and that is far less.
std::optional<double> quick_seconds(Selection selection, const DeviceInfo& device,
                                    RunSettings settings, double whole_seconds);

/// An A/B comparison, and where to store it.
struct PairedRequest {
  PairedPlan plan;
  Sides<std::string> labels;
  std::filesystem::path history;
  std::size_t left_out = 0;  ///< Cases that only one side has.
};

/// What the user has chosen for one side.
struct SideChoice {
  std::string device;  ///< Empty for the default.
  RunSettings settings;
  Choices choices;  ///< Its dtypes, layouts and implementations, in place of the selection's.
  std::string label;
};

/// "A", or "nightly A" where both sides share the label "nightly".
std::string side_label(const std::string& shared, std::size_t side);

/// Both sides are on `host`. Asks it for each side's device, which takes a while. Throws an
/// InputError, and Stopped.
PairedRequest request_for_sides(const Selection& selection, const std::string& host,
                                const Sides<SideChoice>& sides, const Question& question,
                                const std::filesystem::path& history, const std::stop_token& stop);

/// What to ask before a run's stored kernels are run, after which `kernels_allowed` may be set.
/// Empty if there is nothing to ask.
std::string question_before_kernels(const RunInfo& run);

/// Empty if the user gives up.
using AskForValue = std::function<std::optional<std::string>(const std::string& question)>;

/// Puts back the run's concealed variables that this process's environment lacks. A run that gets
/// them is for a request alone, and must not be shown. Returns false if the user gives up.
bool ask_for_variables(RunInfo& run, const AskForValue& ask);

// These look at the run's device, which for a server takes a while. They throw an InputError if it
// cannot be had or is not as it was, and Stopped.
/// A new run of the same cases with the same settings.
RunRequest request_to_repeat(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop = {});
/// Some of its cases, for twice as long.
RunRequest request_to_measure_again(const Run& run, std::vector<Case> cases,
                                    const std::filesystem::path& history,
                                    const std::stop_token& stop = {});
/// The open rows of their comparison, with the two set-ups taking turns.
PairedRequest request_to_settle(const Run& a, const Run& b, const Comparison& comparison,
                                const std::filesystem::path& history,
                                const std::stop_token& stop = {}, const Question& question = {});
/// The rest of a stopped or interrupted run.
RunRequest request_to_resume(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop = {});

/// A stored run's disturbed cases, whose new results replace the old ones.
RunRequest request_to_retake(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop = {});

}  // namespace opscope
