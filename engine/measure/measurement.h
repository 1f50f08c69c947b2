#pragma once

#include <memory>
#include <stop_token>

#include "engine/backends/device.h"
#include "engine/measure/budget.h"
#include "engine/measure/result.h"
#include "engine/measure/settings.h"

namespace opscope {

/// One case on its way from a plan to a final result. No step throws: a failure becomes the
/// result's status, and ends the measurement.
class Measurement {
 public:
  /// Plans the case, and skips it unless it fits in `room`. Allocates no tensor.
  Measurement(Device& device, const Case& measured, const RunSettings& settings,
              const Footprint& room);

  /// Fills, converts, chooses the algorithm and checks. Stopped, it leaves nothing to report.
  void prepare(const std::stop_token& stop);
  /// Adds a round. Returns false if the result did not change.
  bool sample(const std::stop_token& stop);
  /// In place of sampling: one launch for a profiler to find.
  void launch_in_range();

  /// Whether it holds a kernel and wants more rounds.
  bool active() const { return kernel_ != nullptr; }
  Footprint footprint() const { return kernel_ ? kernel_->footprint() : Footprint{}; }
  /// What `prepare` takes on top of that.
  const Footprint& preparation() const { return preparation_.footprint; }
  const Result& result() const { return result_; }

 private:
  void fail(Verdict verdict);
  void update_summary();

  Device* device_;
  const Case* case_;
  double budget_us_;
  std::unique_ptr<Kernel> kernel_;
  Preparation preparation_;
  double launch_us_ = 0;
  std::vector<std::string> choice_warnings_;  ///< From choosing the algorithm.
  Result result_;
};

}  // namespace opscope
