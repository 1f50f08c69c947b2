#pragma once

#include <QObject>
#include <thread>

#include "gui/shell/page.h"

namespace opscope::gui {

class BenchmarkPage;
class ComparePage;

/// Starts and stops runs, and takes their results to the pages. The engine runs on a thread of its
/// own, and the signals arrive on the window's.
class RunConductor : public QObject {
  Q_OBJECT

 public:
  RunConductor(BenchmarkPage& benchmark, ComparePage& compare);

  bool is_running() const { return thread_.joinable(); }
  bool is_stopping() const { return stopping_; }

  /// What the Benchmark page selects, unless a run is going or that is not valid.
  void run_selection();
  void start(const RequestMaker& make_request);
  void start_paired(const PairedRequestMaker& make_request);
  void stop();

 signals:
  void began(opscope::gui::Page* shown_on);
  void progressed(double fraction, const QString& status);
  void said(const QString& status);
  void warned(const QString& message);
  void failed(const QString& message);
  /// Before `ended`, if the results are only in the window.
  void left_unsaved();
  void comparison_completed();
  /// Also after a run that could not start.
  void ended();

 private:
  using Call = std::function<void()>;

  /// `work` runs on the thread, and returns how to tell of its end.
  void begin(Page& shown_on, std::function<Call(const std::stop_token&)> work);
  // These are called on the thread.
  Call measure(RunRequest request, bool is_for_comparison, const std::stop_token& stop);
  Call measure_sides(const PairedRequest& request, const std::stop_token& stop);
  void warn(std::string_view warning);

  void finish(const RecordedRun& recorded);
  void finish_sides(const Sides<RecordedRun>& recorded);
  /// `step` is the word for what its `round` counts.
  void tell_progress(const Progress& progress, const char* step, const QString& case_name);
  /// Returns false if it had no trouble.
  bool tell_trouble(const RecordedRun& recorded);
  void end(const QString& status);

  BenchmarkPage* benchmark_;
  ComparePage* compare_;
  bool stopping_ = false;
  bool is_of_selection_ = false;  ///< The run was started by Run or by Watch.
  std::jthread thread_;
};

}  // namespace opscope::gui
