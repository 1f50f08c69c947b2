#pragma once

#include <algorithm>

namespace opscope {

/// How long a run still takes. A case that is prepared counts by its real launch and its real
/// check, and those to come are taken to be as far from their estimates as the earlier ones were.
class Forecast {
 public:
  void expect(double estimate_s) { unprepared_s_ += estimate_s; }
  void prepared(double estimate_s, double spent_s, double to_go_s) {
    unprepared_s_ -= estimate_s;
    // A case that was skipped says nothing of the others.
    estimated_s_ += spent_s + to_go_s > 0 ? estimate_s : 0;
    found_s_ += spent_s + to_go_s;
    to_go_s_ += to_go_s;
  }
  /// So much of what prepared cases had to go is done.
  void passed(double seconds) { to_go_s_ -= seconds; }

  double seconds_left(double elapsed_s) const {
    // The estimates weigh as much as this much of the run.
    constexpr double prior_s = 1;
    const double unforeseen = (elapsed_s + prior_s) / (found_s_ - to_go_s_ + prior_s);
    return std::max(
        unforeseen * (to_go_s_ + unprepared_s_ * (found_s_ + prior_s) / (estimated_s_ + prior_s)),
        0.0);
  }

 private:
  double unprepared_s_ = 0;
  // Of the prepared cases.
  double estimated_s_ = 0;
  double found_s_ = 0;
  double to_go_s_ = 0;
};

}  // namespace opscope
