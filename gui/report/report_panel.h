#pragma once

#include <QWidget>
#include <chrono>

#include "gui/charts/chart_export.h"
#include "gui/report/report_source.h"
#include "gui/widgets/task_queue.h"

class QCheckBox;
class QComboBox;

namespace opscope::gui {

class AnswerView;
class ArrangementBar;
class ChartView;
class TableView;

/// The answer, and below it a choice of charts above a table, with one arrangement and one
/// selection between them. All of it is worked out off the window's thread, so a large report
/// freezes nothing.
class ReportPanel : public QWidget {
  Q_OBJECT

 public:
  /// It may throw an InputError.
  using SourceMaker = std::function<ReportSource()>;

  /// `beside` stands to the right of the table.
  ReportPanel(const char* table_name, QWidget* beside, int beside_width);

  /// Another report, which opens on its headline.
  void show_new(SourceMaker make);
  /// The same one with more results. The reader's choices stay.
  void show_newer(SourceMaker make);
  /// Another run of the same cases. The reader's choices stay too.
  void show_again(SourceMaker make);
  void clear();
  bool has_report() const { return source_ != nullptr; }
  /// While it is, the source's run must not be changed.
  bool is_working() const { return !tasks_.is_idle(); }
  /// What the last report took to work out.
  std::chrono::milliseconds last_work() const { return last_work_; }
  /// Waits until all that was asked for is shown and written. For a script or a test.
  void finish() { tasks_.finish(); }

  void choose_chart(std::size_t index);
  void choose_case_chart(const std::string& id);
  /// While a run is going on, no other can start.
  void set_busy(bool busy);
  /// Whether the reader has asked for more than the first figures.
  bool is_unfolded() const;
  void toggle_log_scale();
  std::optional<std::size_t> selected_case() const;
  /// The selected case, or else those that the answer offers to try.
  std::vector<Case> cases_to_study() const;
  /// Null unless one run is shown.
  const RunInfo* shown_run() const { return has_report() ? source_->run : nullptr; }
  ChartView& chart_view() { return *chart_; }
  TableView& table() { return *table_; }

  // These are in report_panel_exports.cpp.
  /// Writes the chart (.png, .svg, .pdf), the table (.csv) or the report (.html), and then emits
  /// `exported` or `failed`.
  void export_to(const QString& path, const std::optional<std::string>& title = {});
  static bool can_export_to(const QString& path);
  void ask_and_export_chart();
  void ask_and_export_table() {
    ask_and_export("Export table", {"CSV table (*.csv)", "JSON document (*.json)"});
  }
  void ask_and_export_report() { ask_and_export("Export report", {"HTML page (*.html)"}); }
  void copy_chart();

 signals:
  void shown();
  /// It has stopped working.
  void rested();
  void case_selected();
  void neighbours_wanted();
  void algorithms_wanted();
  void retake_wanted();
  void unfolded();
  void exported(const QString& message, bool has_pages);
  void failed(const QString& message);

 private:
  /// What the reader has chosen.
  struct Choices {
    Arrangement arrangement;
    std::string chart;  ///< Its name, since more results may bring more charts.
    std::optional<bool> log_values;
    std::size_t position = 0;  ///< For the chart of a case.
  };
  struct Prepared {
    std::shared_ptr<const ReportSource> source;
    std::shared_ptr<const Listing> listing;
    std::shared_ptr<const Chart> chart;
    std::chrono::milliseconds work{};
    QString failure;
  };

  static Prepared prepared_from(const SourceMaker& make, std::shared_ptr<const ReportSource> source,
                                const std::optional<Choices>& choices);
  QLayout* make_export_buttons();
  bool shows_groups() const { return listing_ && listing_->arrangement.is_summary(); }
  void connect_views();
  void prepare();
  void take_prepared(const Prepared& prepared, bool is_new);
  void offer_charts(const ReportSource& source, const std::string& chosen);
  std::string chosen_chart() const;
  void show_listing(const std::shared_ptr<const Listing>& listing, bool is_new);
  void pick_cases(const std::vector<std::size_t>& positions);
  void mark_selection();
  void follow_selection();
  void open_row(std::size_t row);
  void write(const QString& path, const ChartExport& chart);
  void ask_and_export(const char* title, const QStringList& filters);

  AnswerView* answer_;
  QComboBox* chart_choice_;
  QCheckBox* log_scale_;
  ArrangementBar* bar_;
  ChartView* chart_;
  TableView* table_;

  std::shared_ptr<const ReportSource> source_;
  std::shared_ptr<const Listing> listing_;
  std::string wanted_chart_;  ///< The reader's choice, which a run may not offer yet.
  std::optional<bool> log_values_;
  SourceMaker next_source_;
  bool next_is_new_ = false;
  int report_number_ = 0;  ///< What was prepared for an earlier report is dropped.
  bool is_busy_ = false;
  bool has_grown_ = false;  ///< Results have come in, for which columns may have widened.
  bool is_preparing_ = false;
  bool is_stale_ = false;  ///< Something has changed while it was preparing.
  std::chrono::milliseconds last_work_{};
  TaskQueue tasks_;
};

}  // namespace opscope::gui
