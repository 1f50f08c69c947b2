#pragma once

// One short visit to a GPU that is to show whether opscope works on it. docs/self-test.md has the
// steps. On the CPU, the same steps are a rehearsal.

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/model/set_up/device_info.h"
#include "engine/report/records.h"

namespace opscope {

inline constexpr double default_self_test_minutes = 8;
inline constexpr double least_self_test_minutes = 0.1;
inline constexpr double most_self_test_minutes = 600;

struct SelfTestRequest {
  /// Empty for the first usable GPU, or for the CPU on a machine without a sign of one.
  std::string device;
  double minutes = default_self_test_minutes;
  std::string python;  ///< Empty for python3.
  std::filesystem::path archive;
  std::vector<std::string> steps;  ///< The names of those to take. Empty for all.
};

/// From the best to the worst. A step that has several gets the worst.
enum class StepVerdict : std::uint8_t {
  not_reached,
  left_out,  ///< The machine lacks something that it needs.
  passed,
  cut_short,  ///< Its time ran out, and nothing had failed until then.
  missed,     ///< A time is not what it should be.
  failed,     ///< A result is wrong, or something does not work.
};

std::string_view name_of(StepVerdict verdict);

struct StepReport {
  std::string name;  ///< One word, for --step.
  std::string title;
  StepVerdict verdict = StepVerdict::not_reached;
  double seconds = 0;
  std::string finding;  ///< One line, about its verdict.
  std::vector<std::string> details;
};

struct SelfTestReport {
  DeviceInfo device;
  double seconds = 0;
  std::vector<StepReport> steps;
  std::string current;  ///< The name of the step that is under way. Empty at the end.

  bool has_failed() const;
  /// "Passed on cuda:0 (NVIDIA H100) in 7 min 40 s. Steps: 17 passed, 2 missed."
  std::string summary() const;
};

/// opscope-self-test-DATE-TIME.tar.gz, so that no earlier one is replaced.
std::string usual_archive_name();

/// Calls `on_change` on this thread before and after each step. The archive is written anew after
/// each, so that it is there however the visit ends. Throws an InputError if the request is
/// impossible, or the archive cannot be written.
SelfTestReport run_self_test(const SelfTestRequest& request,
                             const std::function<void(const SelfTestReport&)>& on_change,
                             const std::stop_token& stop);

/// The summary, and a line for each step.
std::string verdicts_text(const SelfTestReport& report);
/// That, the machine and each step's details.
std::string verdicts_page(const SelfTestReport& report);
std::string encode_self_test(const SelfTestReport& report, Encoding encoding);

}  // namespace opscope
