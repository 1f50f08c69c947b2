#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "engine/backends/device.h"
#include "engine/measure/budget.h"
#include "engine/measure/examiner.h"
#include "engine/measure/round_log.h"
#include "engine/measure/tried_algorithms.h"
#include "engine/model/operator.h"
#include "engine/model/result.h"
#include "engine/model/set_up/fill.h"
#include "engine/model/set_up/settings.h"

namespace opscope {

/// One case on its way from a plan to a final result. A failure becomes the result's status,
/// and ends the measurement. Only DeviceLost is thrown.
///
/// A worker that dies may have been damaged by an earlier case, so the step is tried once more in a
/// fresh one before the case is blamed. A case whose worker died of another keeps its rounds.
class Measurement {
 public:
  /// Plans the case, and skips it unless it fits in `room`. Allocates no tensor.
  Measurement(Device& device, const Case& measured, const RunSettings& settings,
              const Footprint& room, const CalmRule& calm = calm_for_times);

  /// Fills, converts, chooses the algorithm and checks. Stopped, it leaves nothing to report.
  /// Does nothing unless it is `active`.
  void prepare(const std::stop_token& stop);
  /// Adds turn `number` of `turns` to the open round, which may take `round_us` in all. `singly` is
  /// as in RoundPlan.
  void take_turn(int number, int turns, double round_us, const std::stop_token& stop,
                 bool singly = false);
  /// Checks some of a plug-in's timed launches. Returns false if the result did not change.
  /// `meeting` and `place` are as in Turns.
  bool end_round(std::int64_t meeting, int place, const std::stop_token& stop = {});
  /// The part of its rounds that an ordinary run has given it, counting those that must be taken
  /// again.
  double share_of_its_rounds() const;
  bool has_its_rounds() const { return share_of_its_rounds() == 1; }
  /// Adds the joules of a launch to the metrics, if a round is long enough for a GPU's counter.
  void count_energy(const std::stop_token& stop);
  /// Checks the output once more, makes the result final, and frees the kernel.
  void finish(const std::stop_token& stop = {});
  /// After a failure in `finish`: prepares the algorithm's reserve or the next best combination, if
  /// there is one. That then needs rounds of its own. Returns whether it is ready for them.
  bool fall_back(const std::stop_token& stop);
  /// Frees the kernel, and keeps the rounds. `prepare` may follow once its device is open again,
  /// and does not repeat the check of an algorithm that has passed.
  void pause();
  void resume_on(Device& device) { device_ = &device; }
  /// Pauses it, even if it has finished, drops its rounds, and has its output checked again. One
  /// that has failed stays as it is.
  void start_again();
  /// The same, for one that cannot get calm samples. The result keeps `waited_share`, which shows
  /// that the CPU was busy.
  void start_again_on(int threads, double waited_share);
  /// In place of sampling: one launch for a profiler to find.
  void launch_in_range();

  /// Whether it has neither failed nor finished.
  bool active() const { return kernel_ != nullptr || is_paused_; }
  /// On a GPU that adds to a launch's time, so the cases that it is compared with must be too.
  bool is_timed_singly() const { return is_plug_in_ && result_.is_from_gpu(); }
  /// The last known time of one launch.
  double launch_us() const { return launch_us_; }
  Footprint footprint() const { return kernel_ ? kernel_->footprint() : Footprint{}; }
  /// What `prepare` takes on top of that.
  const Footprint& preparation() const { return preparation_.footprint; }
  const Result& result() const { return result_; }

 private:
  void attempt(const std::function<void()>& step);
  void attempt_with_any_algorithm(const std::function<void()>& step);
  std::vector<std::string> other_algorithms() const;
  /// Until `step` succeeds with one. If it does with none, the result is left as it was.
  void try_algorithms(const std::vector<std::string>& names, const std::function<void()>& step);

  // These throw.
  void plan();
  void make_ready(const std::stop_token& stop);
  /// Pins the best combination of a kernel that is tuned. Returns false if it has failed with all.
  bool tune(const std::stop_token& stop);
  void load_and_check(const std::stop_token& stop);
  Verdict check(const DataSource& source, const Tensors& inputs, const std::stop_token& stop);
  bool passes_on_unknown_data(const std::stop_token& stop);
  void check_witnesses(bool is_over, const std::stop_token& stop);
  void check_again(const std::stop_token& stop);

  /// The run's fill, unless a faulty kernel would not give itself away on that.
  const Fill& checking_fill() const;
  DataSource source_of(const Fill& fill, std::uint64_t seed, const std::stop_token& stop) const;
  Tensors unknown_inputs(const std::stop_token& stop);

  void fail(Verdict verdict);
  /// After a failure: of the one that is pinned, if there was a search.
  void rule_out_combination();
  /// Those that have not failed, the fastest first.
  std::vector<std::string> combinations_left() const;
  void update_summary();

  Device* device_;
  const Case* case_;
  bool is_plug_in_;
  Examiner examiner_;
  Footprint room_;
  double budget_us_;
  int threads_;  ///< 0 for the device's usual number.
  double least_waited_share_ = 0;
  std::string pinned_algorithm_;  ///< Empty for the library's own choice.
  std::unique_ptr<Kernel> kernel_;
  bool is_ready_ = false;  ///< The kernel is loaded and has passed the check.
  bool is_paused_ = false;
  std::map<std::string, Verdict> passed_;  ///< By algorithm, as of the last pause.
  /// Whether the failure was that of one algorithm, so that another may do.
  bool algorithm_is_to_blame_ = false;
  int deaths_ = 0;
  TriedAlgorithms tried_;
  Preparation preparation_;
  double launch_us_ = 0;
  std::vector<Warning> choice_warnings_;   ///< About the algorithm, and from choosing it.
  std::vector<Warning> failure_warnings_;  ///< About what it has got past.
  RoundLog log_;
  Result result_;
};

}  // namespace opscope
