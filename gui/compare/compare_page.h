#pragma once

#include <filesystem>
#include <optional>

#include "gui/compare/comparison_job.h"
#include "gui/report/redraw_timer.h"
#include "gui/report/report_panel.h"
#include "gui/shell/page.h"

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QPlainTextEdit;
class QPushButton;
class QSplitter;
class QStackedWidget;
class QTabWidget;

namespace opscope::gui {

class ChartView;
class CodeView;
class RunList;

/// Runs to pick, what differs between them, and their verdicts.
class ComparePage : public Page {
  Q_OBJECT

 public:
  static constexpr std::size_t max_runs = 8;

  explicit ComparePage(std::filesystem::path history);

  ReportPanel& panel() override { return *panel_; }
  /// At first it picks the newest two runs that share a case, or the newest and the baseline.
  void reload() override;
  void finish_work() override;
  void set_busy(bool busy) override;
  /// A lone run is compared with the baseline.
  void pick(const std::vector<std::int64_t>& ids);
  /// As the command line names them.
  void pick_named(const std::vector<std::string>& names);
  /// If this page asked for the run, its results take the place of the unclear ones in the run
  /// that had them, whenever that is picked. Returns whether it is picked now.
  bool take_repetition(const Run& run);
  bool awaits_a_run() const { return follow_ups_.expects(1); }
  /// When a run has ended or could not start.
  void await_nothing();

  // An A/B comparison is shown as it is measured. One that settles unclear cases fills in those.
  void begin_sides(const Sides<Run>& sides);
  void set_side_result(std::size_t side, std::size_t position, const Result& result);
  void end_sides(const Sides<Run>& sides);

 private:
  QWidget* make_summary();
  void follow_list();
  void load_picked();
  void show_sides();
  void compare();
  void show_outcome(const ComparisonJob::Outcome& outcome);
  void show_hint(const QString& text);
  void show_diff(const QString& diff);
  void show_samples();
  void ask_to_measure_again();
  void ask_to_settle();

  std::filesystem::path history_;
  std::vector<RunInfo> runs_;             ///< The picked ones, oldest first.
  std::vector<std::string> shown_uuids_;  ///< Of the comparison that the panel has, or is making.
  std::optional<RunInfo> baseline_;
  std::int64_t pinned_when_loaded_ = 0;  ///< A new baseline overrides the chosen base.
  std::shared_ptr<const ComparisonReport> report_;
  FollowUps follow_ups_;
  std::optional<Sides<Run>> sides_;  ///< Those that are being measured.
  int listings_since_sides_ = 0;     ///< Since they ended.
  RedrawTimer redraw_;
  bool busy_ = false;
  bool has_users_split_ = false;  ///< Between the list and the summary.

  RunList* list_;
  QComboBox* reference_;
  QDoubleSpinBox* threshold_;
  QPushButton* settle_;
  QPushButton* again_;
  QPlainTextEdit* summary_;
  QStackedWidget* below_;
  QLabel* hint_;
  ChartView* samples_;
  QTabWidget* beside_;
  ReportPanel* panel_;
  CodeView* diff_;
  QSplitter* left_;
};

}  // namespace opscope::gui
