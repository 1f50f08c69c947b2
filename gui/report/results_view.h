#pragma once

#include <QStackedWidget>
#include <filesystem>

#include "engine/report/results/details.h"
#include "gui/report/redraw_timer.h"
#include "gui/report/report_panel.h"

namespace opscope::gui {

class DetailsPane;

/// One run as answer, chart, table and details. It keeps only each round's median.
class ResultsView : public QStackedWidget {
  Q_OBJECT

 public:
  /// `hint` is shown while there is no run.
  ResultsView(const QString& hint, std::filesystem::path history);

  /// One that is about to be measured.
  void begin_run(std::shared_ptr<Run> run);
  /// A stored one, which is read off the window's thread.
  void load_run(std::int64_t id);
  void clear();
  /// These are drawn a few times a second at most, to leave the cores to the measuring.
  void set_result(std::size_t position, Result result);
  void set_info(const RunInfo& info);
  /// Null if there is none, and while one is being read. Its results may lag until the panel rests.
  const Run* run() const { return run_.get(); }
  ReportPanel& panel() { return *panel_; }

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void forget_run();
  /// Only while the panel is not reading the run.
  void take_news();
  void refresh();
  ReportPanel::SourceMaker source_maker(std::function<std::shared_ptr<Run>()> get_run);
  void follow_panel();
  void show_details();

  std::filesystem::path history_;
  std::shared_ptr<Run> run_;
  std::shared_ptr<const Run> shown_;  ///< The one that the panel has.
  std::vector<Detail> about_shown_;
  std::vector<std::pair<std::size_t, Result>> new_results_;
  std::optional<RunInfo> new_info_;
  bool is_refresh_due_ = false;
  std::optional<std::size_t> newest_;  ///< A case that has just got its first result.
  DetailsPane* details_;
  ReportPanel* panel_;
  RedrawTimer refresh_timer_;
};

}  // namespace opscope::gui
