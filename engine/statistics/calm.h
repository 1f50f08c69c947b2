#pragma once

// Telling calm samples from those in which a thread had to wait for a CPU, or a launch for
// its GPU.

#include <span>

#include "engine/model/result.h"

namespace opscope {

/// What a case's samples must be like to count.
struct CalmRule {
  int recovery = 0;        ///< So many short samples after a wait are set aside with it.
  double least_share = 0;  ///< A round counts if this share of its samples is left.
};

/// The other program empties the caches, which take a few launches to fill again.
inline constexpr CalmRule calm_for_times{2, 0.5};
/// That costs both sides of an A/B comparison alike.
inline constexpr CalmRule calm_for_ratios{0, 0.25};

/// Waking a thread takes a moment even on an idle machine, so a short wait does not count.
bool has_waited(double us, double wait_us);

/// Follows a round's samples, in their order.
class CalmFilter {
 public:
  explicit CalmFilter(int recovery) : recovery_(recovery) {}

  /// Whether the next one counts. Both times are for its whole batch.
  bool admits(double us, double wait_us);

 private:
  int recovery_;
  int left_to_recover_ = 0;
};

/// With only the samples that count, of which there may be none.
Round calm_part(const Round& round, const CalmRule& rule);

/// The calm parts of those rounds that count.
std::vector<Round> calm_rounds(std::span<const Round> rounds, const CalmRule& rule);

/// Whether `calm` rounds are too few for a result that has had `taken`.
constexpr bool are_too_few(std::size_t calm, std::size_t taken) {
  return calm < least_calm_rounds && calm < taken;
}

/// The share of the rounds' time that went into samples that waited.
double waited_share(std::span<const Round> rounds);

/// Tells another program from a brief stall, such as a redraw of the window.
class BusyWatch {
 public:
  /// Takes a run's results as they come. Returns true once one has ended disturbed, or if a tenth
  /// of them have met a busy device.
  bool is_busy_after(const Result& result);

 private:
  int results_ = 0;
  int busy_ = 0;
};

}  // namespace opscope
