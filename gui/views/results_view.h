#pragma once

#include <QSize>
#include <QStackedWidget>
#include <QTimer>
#include <optional>

#include "engine/report/chart.h"

class QComboBox;

namespace opscope::gui {

class ChartView;
class DetailsPane;
class TableView;

/// One run as chart, table and details, with one selection among them.
class ResultsView : public QStackedWidget {
  Q_OBJECT

 public:
  /// `hint` is shown until there is a run.
  explicit ResultsView(const QString& hint);

  void set_run(Run run);
  /// These are drawn a few times a second at most, to leave the cores to the measuring.
  void set_result(std::size_t position, const Result& result);
  void set_info(const RunInfo& info);

  const std::optional<Run>& run() const { return run_; }

  /// Writes the chart (.png, .svg, .pdf) or the table (.csv). Emits `exported` or `export_failed`.
  bool export_to(const QString& path, std::optional<QSize> png_size = std::nullopt);
  static bool can_export_to(const QString& path);

  void ask_and_export_chart();
  void ask_and_export_table();

 signals:
  void run_changed();
  void exported(const QString& path);
  void export_failed(const QString& message);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  QWidget* make_centre();
  void refresh();
  void show_selection();
  QString tooltip(std::size_t position) const;

  std::optional<Run> run_;
  QComboBox* chart_choice_;
  ChartView* chart_;
  TableView* table_;
  DetailsPane* details_;
  QTimer refresh_timer_;
  std::optional<std::size_t> newest_;  ///< A case that has just got its first result.
};

}  // namespace opscope::gui
