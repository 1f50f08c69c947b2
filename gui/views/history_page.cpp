#include "gui/views/history_page.h"

#include <algorithm>

#include "engine/base/errors.h"
#include "engine/history/history.h"
#include "engine/report/tables.h"
#include "gui/text.h"
#include "gui/views/results_view.h"
#include "gui/views/table_view.h"

namespace opscope::gui {

HistoryPage::HistoryPage(std::filesystem::path history)
    : QSplitter(Qt::Vertical),
      history_(std::move(history)),
      list_(new TableView("runs")),
      results_(new ResultsView("There are no runs yet. Each run of the Benchmark page, or of the "
                               "command line, is saved in\n" +
                               to_qt(history_.string()))) {
  list_->setAccessibleName("Runs");
  addWidget(list_);
  addWidget(results_);
  setContentsMargins(6, 6, 6, 6);
  setStretchFactor(1, 1);
  setChildrenCollapsible(false);
  setSizes({130, 570});
  connect(list_, &TableView::selection_changed, this, &HistoryPage::open_selected);
}

void HistoryPage::reload() {
  try {
    runs_ = History(history_, History::Access::read).list();
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
    return;
  }
  {
    const QSignalBlocker quiet(list_);
    list_->set_table(runs_table(runs_));
    const std::int64_t shown = results_->run() ? results_->run()->info.id : 0;
    const auto row =
        static_cast<std::size_t>(std::ranges::find(runs_, shown, &RunInfo::id) - runs_.begin());
    if (!runs_.empty()) {
      list_->select_row(row < runs_.size() ? row : 0);
    }
  }
  open_selected();
}

void HistoryPage::open_selected() {
  const std::optional<std::size_t> row = list_->selected_row();
  if (!row) {
    return;
  }
  const std::optional<Run>& shown = results_->run();
  if (shown && shown->info.id == runs_[*row].id && shown->info.state != RunState::running) {
    return;
  }
  try {
    results_->set_run(History(history_, History::Access::read).load(runs_[*row].id));
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

}  // namespace opscope::gui
