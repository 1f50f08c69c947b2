#pragma once

#include <QMainWindow>

#include "engine/app/options.h"
#include "gui/benchmark/run_plan.h"
#include "gui/shell/remembered.h"
#include "gui/shell/run_conductor.h"

class QLabel;
class QProgressBar;
class QTabWidget;

namespace opscope::gui {

class Banner;
class BenchmarkPage;
class ComparePage;
class HistoryPage;
class Page;
class ResultsView;

/// The pages, the menus and the toolbar.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  /// If `options` selects nothing, the window comes back as it was left: with its shapes and ticks,
  /// and if `keeps_settings` also with its kernels and settings. `devices` are those of the machine
  /// in `options`, if the caller has listed them already.
  explicit MainWindow(const RunOptions& options, const std::vector<DeviceInfo>& devices = {},
                      bool keeps_settings = false);

  /// Does nothing if a run is going or the selection is not valid.
  void start_run() { conductor_.run_selection(); }
  /// Ticks Watch.
  void watch_kernels();
  bool running() const { return conductor_.is_running(); }
  /// Of the History page if that is in front, else of the Benchmark page.
  ResultsView& results();
  Page& page();
  /// Waits until the pages show all that was asked of them. For a script or a test.
  void finish_work();
  void show_history();
  /// With no ids, the page picks.
  void show_comparison(const std::vector<std::int64_t>& ids = {});
  void compare_named(const std::vector<std::string>& names);

 signals:
  /// Also after a run that could not start.
  void run_ended();
  void error_shown(const QString& message);

 protected:
  /// During a run: stops it, and closes once its results are stored.
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  // These are in main_window_menus.cpp.
  template <class Slot>
  QAction* add_action(QMenu* menu, const char* name, const char* text, const QKeySequence& keys,
                      Slot slot);
  void make_file_menu();
  void make_run_menu();
  void make_view_menu();
  void make_toolbar();
  void connect_conductor();
  void connect_pages();
  void update_actions();
  void remember_work() const;
  /// Of the selected case. Without one, of those that the answer offers, or else of what is ticked.
  void study_layer(Study kind, bool takes_the_offer);
  void show_warning(const QString& message);
  void show_error(const QString& message);

  bool remembers_ticks_;
  bool keeps_settings_;
  bool runnable_ = false;
  bool closing_ = false;
  BenchmarkPage* benchmark_;
  HistoryPage* history_;
  ComparePage* compare_;
  QTabWidget* pages_;
  Banner* banner_ = nullptr;
  QLabel* status_;
  QProgressBar* progress_;
  QAction* progress_action_ = nullptr;
  QAction* run_ = nullptr;
  QAction* stop_ = nullptr;
  QAction* ab_ = nullptr;
  QAction* self_test_ = nullptr;
  QList<QAction*> for_reports_;  ///< These need something on the page.
  QList<QAction*> studies_;
  std::optional<WindowLayout> layout_;
  RunConductor conductor_;
};

}  // namespace opscope::gui
