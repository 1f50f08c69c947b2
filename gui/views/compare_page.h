#pragma once

#include <filesystem>
#include <optional>

#include "engine/report/comparison_report.h"
#include "gui/models/follow_ups.h"
#include "gui/views/page.h"
#include "gui/views/redraw_timer.h"
#include "gui/views/report_panel.h"

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QPlainTextEdit;
class QPushButton;
class QStackedWidget;
class QTabWidget;

namespace opscope::gui {

class CodeView;
class RunList;

/// Runs to pick, what differs between them, and their verdicts.
class ComparePage : public Page, private ReportSource {
  Q_OBJECT

 public:
  static constexpr std::size_t max_runs = 8;

  explicit ComparePage(std::filesystem::path history);

  ReportPanel& panel() override { return *panel_; }
  /// At first it picks the newest run, and the baseline or else the one before.
  void reload() override;
  void set_busy(bool busy) override;
  /// A lone run is compared with the baseline.
  void pick(const std::vector<std::int64_t>& ids);
  /// If this page asked for the run, its results take the place of the unclear ones in the run
  /// that had them, whenever that is picked. Returns whether it is picked now.
  bool take_repetition(const Run& run);
  /// When a run has ended or could not start.
  void await_nothing();

  // An A/B comparison is shown as it is measured. One that settles unclear cases fills in those.
  void begin_sides(const Sides<Run>& sides);
  void set_side_result(std::size_t side, std::size_t position, const Result& result);
  void end_sides(const Sides<Run>& sides);

 private:
  Chart chart(std::size_t index, std::optional<std::size_t> selected) const override;
  std::string describe_row(std::size_t position) const override;
  std::string csv() const override;
  std::string html() const override;
  std::string file_stem() const override;

  QWidget* make_summary();
  void load_picked();
  void show_sides();
  void compare();
  void show_hint(const QString& text);
  void show_diff(const QString& diff);
  void show_samples();
  std::vector<Case> unclear_cases() const;
  void ask_to_measure_again();
  void ask_to_settle();

  std::filesystem::path history_;
  std::vector<Run> runs_;  ///< The picked ones, oldest first.
  /// What the set-up of the run with this id did in the history, without each other picked run.
  std::pair<std::int64_t, std::vector<Precedents>> precedents_;
  std::size_t stored_runs_ = 0;
  std::optional<std::int64_t> baseline_;
  std::optional<std::int64_t> pinned_when_loaded_;  ///< A new baseline overrides the chosen base.
  std::optional<ComparisonReport> report_;
  FollowUps follow_ups_;
  std::string joined_;  ///< A line for each follow-up that has given results to a picked run.
  std::optional<Sides<Run>> sides_;  ///< Those that are being measured.
  RedrawTimer redraw_;
  bool busy_ = false;

  RunList* list_;
  QComboBox* reference_;
  QDoubleSpinBox* threshold_;
  QPushButton* settle_;
  QPushButton* again_;
  QPlainTextEdit* summary_;
  QStackedWidget* below_;
  QLabel* hint_;
  ReportPanel* panel_;
  ChartView* samples_;
  QTabWidget* beside_;
  CodeView* diff_;
};

}  // namespace opscope::gui
