#pragma once

#include <QStackedWidget>
#include <filesystem>
#include <optional>

#include "engine/model/run.h"
#include "gui/views/redraw_timer.h"
#include "gui/views/report_panel.h"

namespace opscope::gui {

class DetailsPane;

/// One run as chart, table and details, with one selection among them.
class ResultsView : public QStackedWidget, private ReportSource {
  Q_OBJECT

 public:
  /// `hint` is shown while there is no run. Trends come from `history`.
  ResultsView(const QString& hint, std::filesystem::path history);

  void set_run(Run run);
  void clear();
  /// These are drawn a few times a second at most, to leave the cores to the measuring.
  void set_result(std::size_t position, const Result& result);
  void set_info(const RunInfo& info);
  const std::optional<Run>& run() const { return run_; }
  ReportPanel& panel() { return *panel_; }

 signals:
  void run_changed();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  Chart chart(std::size_t index, std::optional<std::size_t> selected) const override;
  std::string describe_row(std::size_t position) const override;
  std::string csv() const override;
  std::string html() const override;
  std::string file_stem() const override;

  void refresh();
  void show_selection();

  std::filesystem::path history_;
  std::optional<Run> run_;
  std::vector<ChartOffer> offers_;  ///< The trend follows them.
  ReportPanel* panel_;
  DetailsPane* details_;
  RedrawTimer refresh_timer_;
  std::optional<std::size_t> newest_;  ///< A case that has just got its first result.
};

}  // namespace opscope::gui
