#pragma once

#include <QSplitter>
#include <QTimer>
#include <optional>

#include "engine/cli/options.h"
#include "engine/history/recorder.h"

class QLabel;

namespace opscope::gui {

class PresetTree;
class ResultsView;
class SettingsForm;

/// What to run on the left, and its results on the right.
class BenchmarkPage : public QSplitter {
  Q_OBJECT

 public:
  explicit BenchmarkPage(const RunOptions& options);

  /// What Run would do now. Empty if the page says instead why it cannot.
  std::optional<RunRequest> request();
  Selection ticked() const;
  ResultsView& results() { return *results_; }
  void set_editable(bool editable);

 signals:
  void runnable_changed(bool runnable);

 private:
  PresetTree* tree_;
  SettingsForm* form_;
  QLabel* estimate_;
  ResultsView* results_;
  QTimer estimate_timer_;
};

}  // namespace opscope::gui
