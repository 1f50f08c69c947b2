#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/clocks.h"
#include "engine/model/problem.h"
#include "engine/model/warning.h"

namespace opscope {

enum class Status : std::uint8_t {
  ok,
  inexact,      ///< Lossy by design, and proved to be no more than that. Timed and marked.
  wrong,        ///< Failed a check. It has no time.
  unsupported,  ///< The implementation does not take the problem.
  skipped,      ///< It would not fit in memory.
  error,
};

std::string_view name_of(Status status);
Status parse_status(std::string_view name);

/// Valid results are ranked and compared.
constexpr bool is_valid(Status status) {
  return status == Status::ok || status == Status::inexact;
}
constexpr bool is_failure(Status status) {
  return status == Status::wrong || status == Status::error;
}

/// The check that an output got.
struct Check {
  std::string kind;           ///< "full", "sampled", or that "+projected" or "+rows". Or empty.
  std::int64_t elements = 0;  ///< How many were compared with the reference.
  double error = 0;           ///< ‖got − want‖ / ‖want‖ over those.
  /// It chose the elements, and a plug-in's data and checked launches. 0 in older histories.
  std::int64_t seed = 0;
};

/// An output seen along two of its axes, with the others folded together.
struct ErrorPicture {
  static constexpr char not_compared = ' ';
  static constexpr char right = '.';
  /// A cell in which some elements are wrong, and one in which most are.
  static constexpr char partly_wrong = '+';
  static constexpr char mostly_wrong = '#';

  std::string title;              ///< "c[*, 0–99 down, 0–127 across]".
  std::vector<std::string> rows;  ///< One of those four letters for each cell.
};

/// Where a wrong output is wrong.
struct ErrorMap {
  std::int64_t wrong = 0;
  std::int64_t compared = 0;
  std::int64_t elements = 0;
  std::string region;                 ///< The smallest box that holds them: "c[0, 96–99, 0–127]".
  std::vector<std::string> examples;  ///< "c[0, 96, 0] is 0, not 1.25 ± 2e-05".
  std::vector<ErrorPicture> pictures;
};

struct Verdict {
  Status status = Status::ok;
  std::string reason;  ///< Given for all but `ok`.
  Check check;
  std::optional<ErrorMap> errors;  ///< Of a wrong output, if a wrong element was found.
};

/// How a round was taken in short turns with the rounds of other cases.
struct Turns {
  std::int64_t meeting = 0;  ///< The same in all of those rounds. 0 if it was taken alone.
  int place = 0;             ///< In the order in which those cases allocated their memory.
  /// The median of each turn's calm samples; 0 where it had none.
  std::vector<float> times_us;
};

/// The samples of one visit to a case.
struct Round {
  std::int64_t launches = 1;     ///< Per sample.
  std::vector<float> times_us;   ///< Per launch.
  std::vector<float> probes_us;  ///< The pace probe after each sample. Empty on a GPU.
  std::string stop;              ///< "precision", "time", "count" or "stopped".
  std::optional<Clocks> clocks;  ///< The worst that a GPU reported during it.
  /// The part of each time in which a thread was kept from its CPU, or others had the GPU.
  std::vector<float> waits_us;
  Turns turns;

  /// For one that was read back. Throws std::runtime_error unless its lists fit each other.
  void require_whole() const;
};

struct Timing {
  double median_us = 0;  ///< Of all raw samples.
  double low_us = 0;     ///< The lowest and highest round medians; after one round, its quartiles.
  double high_us = 0;
  std::optional<double> paced;  ///< The median of sample time over probe time.
  std::int64_t samples = 0;
};

/// How one combination of a kernel's parameters fared in the search for the best.
struct Trial {
  std::string combination;
  Status status = Status::ok;
  std::string reason;
  double us = 0;  ///< From short visits, and so only fit to be set against the others'.
  int visits = 0;
};

/// Among a result's metrics, where it was measured.
inline constexpr const char* energy_metric = "joules_per_launch";

/// What became of one case.
struct Result {
  Verdict verdict;
  std::string algorithm;
  std::int64_t workspace_bytes = 0;
  bool is_transformed =
      false;  ///< By Winograd or an FFT, so it does less arithmetic than is counted.
  std::vector<Warning> warnings;
  Metrics metrics;
  std::vector<Trial> trials;  ///< Of a kernel that was tuned, the best first.

  // What was really used.
  int threads = 0;
  std::string fill;
  std::int64_t seed = 0;
  std::string cache = "hot";

  std::vector<Round> rounds;
  std::optional<Timing> timing;  ///< There if, and only if, the result is valid.
  bool provisional = false;      ///< More rounds were due.
  /// Another program left it too few calm samples. Its time is shown, and nothing is drawn from it.
  bool disturbed = false;
  double waited_share = 0;  ///< Of its sampling time, in samples that waited.

  bool is_from_gpu() const { return threads == 0; }
  bool is_inexact() const { return verdict.status == Status::inexact; }
  /// The worst of all its rounds.
  std::optional<Clocks> clocks() const;
};

/// Fewer leave a result disturbed.
inline constexpr std::size_t least_calm_rounds = 3;

/// A greater `Result::waited_share` shows that another program is using the device.
inline constexpr double busy_waited_share = 0.3;

/// Whether it is final, or has rounds enough to tell a busy device from a brief stall.
bool has_lasted(const Result& result);
/// Whether it shows that another program is using the device, even if it has got its calm samples.
bool met_busy_device(const Result& result);

struct Verification {
  std::string name;
  std::string impl;
  Verdict verdict;
};

}  // namespace opscope
