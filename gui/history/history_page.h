#pragma once

#include <filesystem>

#include "gui/shell/page.h"
#include "gui/widgets/task_queue.h"

namespace opscope {
class History;
}

namespace opscope::gui {

class ResultsView;
class RunList;

/// The stored runs, what can be done with them, and the selected one's results.
class HistoryPage : public Page {
  Q_OBJECT

 public:
  explicit HistoryPage(std::filesystem::path history);

  ReportPanel& panel() override;
  /// The selected runs stay so; at first, it is the newest.
  void reload() override;
  void finish_work() override;
  void set_busy(bool busy) override;
  ResultsView& results() { return *results_; }

  /// Asks for what `make` makes of a stored run.
  void ask_to_measure(RunInfo info, RunRequest (*make)(const Run&, const std::filesystem::path&,
                                                       const std::stop_token&));
  void ask_and_import();
  void import(const QStringList& files);

 signals:
  void comparison_wanted(const std::vector<std::int64_t>& ids);

 private:
  QWidget* make_list_pane();
  void show_selected();
  void update_actions();
  void edit(std::function<void(History&)> change);
  void ask_for_label();
  void ask_for_notes();
  void toggle_baseline();
  void ask_and_delete();

  std::filesystem::path history_;
  bool busy_ = false;
  RunList* list_;
  ResultsView* results_;
  TaskQueue tasks_;
};

}  // namespace opscope::gui
