#pragma once

#include <QWidget>
#include <functional>
#include <optional>

#include "engine/report/chart.h"

class QCheckBox;
class QComboBox;

namespace opscope::gui {

class ChartView;
class TableView;

/// What a panel shows. It is asked anew for each part, when that is needed.
class ReportSource {
 public:
  virtual ~ReportSource() = default;

  /// `selected` is the table's selected row.
  virtual Chart chart(std::size_t index, std::optional<std::size_t> selected) const = 0;
  virtual std::string describe_row(std::size_t position) const = 0;
  virtual std::string csv() const = 0;
  virtual std::string html() const = 0;
  /// "opscope-run3".
  virtual std::string file_stem() const = 0;
};

/// A choice of charts above a table, with one selection between them, and their exports.
class ReportPanel : public QWidget {
  Q_OBJECT

 public:
  /// `source` must outlive it.
  ReportPanel(const ReportSource& source, const char* table_name);

  /// Until there are some, the source is not asked for anything.
  void offer_charts(const std::vector<std::string>& names, std::size_t chosen);
  bool has_report() const;
  std::size_t chosen_chart() const;
  void choose_chart(std::size_t index);
  void redraw_chart();
  ChartView& chart_view() { return *chart_; }
  TableView& table() { return *table_; }

  /// Writes the chart (.png, .svg, .pdf), the table (.csv) or the report (.html). Emits `exported`
  /// or `export_failed`.
  bool export_to(const QString& path, std::optional<QSize> png_size = std::nullopt);
  static bool can_export_to(const QString& path);
  void ask_and_export_chart();
  void ask_and_export_table();
  void ask_and_export_report();
  void copy_chart();
  void toggle_log_scale();

 signals:
  void exported(const QString& path);
  void export_failed(const QString& message);

 private:
  const ReportSource& source_;
  QComboBox* chart_choice_;
  QCheckBox* log_scale_;
  ChartView* chart_;
  TableView* table_;
};

}  // namespace opscope::gui
