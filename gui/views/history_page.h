#pragma once

#include <QSplitter>
#include <filesystem>
#include <vector>

#include "engine/measure/run.h"

namespace opscope::gui {

class ResultsView;
class TableView;

/// The stored runs, and the selected one's results.
class HistoryPage : public QSplitter {
  Q_OBJECT

 public:
  explicit HistoryPage(std::filesystem::path history);

  /// Reads the list again. The selected run stays so; at first, it is the newest.
  void reload();
  ResultsView& results() { return *results_; }

 signals:
  void failed(const QString& message);

 private:
  void open_selected();

  std::filesystem::path history_;
  std::vector<RunInfo> runs_;
  TableView* list_;
  ResultsView* results_;
};

}  // namespace opscope::gui
