#pragma once

#include <QObject>

#include "gui/shell/page.h"
#include "gui/shell/run_worker.h"

namespace opscope::gui {

class BenchmarkPage;
class ComparePage;

/// Starts and stops runs, and takes their results to the pages.
class RunConductor : public QObject {
  Q_OBJECT

 public:
  RunConductor(BenchmarkPage& benchmark, ComparePage& compare);

  bool is_running() const { return worker_.busy(); }
  bool is_stopping() const { return stopping_; }

  /// What the Benchmark page selects, unless a run is going or that is not valid.
  void run_selection();
  void start(const RequestMaker& make_request);
  void start_paired(const PairedRequestMaker& make_request);
  void stop();

 signals:
  void began(opscope::gui::Page* shown_on);
  void progressed(double fraction);
  void said(const QString& status);
  void warned(const QString& message);
  void failed(const QString& message);
  /// Before `ended`, if the results are only in the window.
  void left_unsaved();
  void comparison_completed();
  /// Also after a run that could not start.
  void ended();

 private:
  void connect_plain_runs();
  void connect_sides();
  void begin(Page& shown_on);
  /// `step` is the word for what its `round` counts.
  void tell_progress(const Progress& progress, const char* step, const QString& case_name);
  /// Returns false if it had no trouble.
  bool tell_trouble(const RecordedRun& recorded);
  void end(const QString& status);

  BenchmarkPage* benchmark_;
  ComparePage* compare_;
  bool stopping_ = false;
  bool is_of_selection_ = false;  ///< The run was started by Run or by Watch.
  RunWorker worker_;
};

}  // namespace opscope::gui
