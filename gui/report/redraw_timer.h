#pragma once

#include <QTimer>
#include <algorithm>
#include <chrono>
#include <ctime>
#include <utility>

namespace opscope::gui {

/// Spaces the redraws during a run. Drawing takes a CPU from the kernels, and samples that wait for
/// it are lost, so a view that is costly to draw is drawn less often.
class RedrawTimer : public QTimer {
 public:
  using Milliseconds = std::chrono::milliseconds;

  RedrawTimer() { setSingleShot(true); }

  /// Keeps drawing to a twentieth of the time, with a redraw every 20 s at least.
  static constexpr Milliseconds pause_after(Milliseconds drawing) {
    return std::clamp(20 * drawing, Milliseconds(400), Milliseconds(20000));
  }

  /// Times out after a pause, unless it is about to already, and for the first result of a run at
  /// once. `work` is what the last redraw took on other threads.
  void request(Milliseconds work, bool is_first) {
    if (is_first || !isActive()) {
      const Milliseconds used = thread_time();
      const Milliseconds pause = pause_after(work + used - std::exchange(used_, used));
      start(is_first ? Milliseconds(0) : pause);
    }
  }

 private:
  /// Qt paints after a redraw has returned, so all of this thread's CPU time counts.
  static Milliseconds thread_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::round<Milliseconds>(std::chrono::seconds(time.tv_sec) +
                                            std::chrono::nanoseconds(time.tv_nsec));
  }

  Milliseconds used_{};
};

}  // namespace opscope::gui
