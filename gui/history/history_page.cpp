#include "gui/history/history_page.h"

#include <QAction>
#include <QFileDialog>
#include <QInputDialog>
#include <QToolBar>

#include "engine/base/text.h"
#include "engine/history/history.h"
#include "engine/wording/labels.h"
#include "gui/benchmark/kernel_dialogs.h"
#include "gui/history/run_list.h"
#include "gui/report/results_view.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/table_view.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

HistoryPage::HistoryPage(std::filesystem::path history)
    : Page(Qt::Horizontal),
      history_(std::move(history)),
      list_(new RunList("runs", history_)),
      results_(new ResultsView("There is no run to show. Each run of the Benchmark page, or of the "
                               "command line, is saved in\n" +
                                   to_qt(history_.string()),
                               history_)) {
  set_panes(make_list_pane(), results_, {360, 900});
  connect(list_, &RunList::failed, this, &Page::failed);
  connect(list_, &RunList::selection_changed, this, &HistoryPage::show_selected);
  connect(&tasks_, &TaskQueue::failed, this, &Page::failed);
  connect(&tasks_, &TaskQueue::failed, this, [this] { emit said({}); });
  update_actions();
}

QWidget* HistoryPage::make_list_pane() {
  const std::array bars{new QToolBar, new QToolBar};
  QToolBar* bar = bars[0];
  const auto add = [&](const char* name, const char* text, const char* help, auto slot) {
    QAction* const action = bar->addAction(text, this, slot);
    action->setObjectName(name);
    action->setToolTip(help);
    bar->widgetForAction(action)->setFocusPolicy(Qt::TabFocus);
    list_->table().addAction(action);
    return action;
  };
  add("compare", "Compare", "The selected runs with each other, or one with the baseline",
      [this] { emit comparison_wanted(ids_of(list_->selected())); });
  add("repeat", "Repeat", "Measure the same cases again, with the same settings",
      [this] { ask_to_measure(list_->selected().at(0), request_to_repeat); });
  add("resume", "Resume", "Measure what a stopped or interrupted run left",
      [this] { ask_to_measure(list_->selected().at(0), request_to_resume); });
  bar = bars[1];
  QAction* const rename =
      add("rename", "Rename…", "Set the run's label (F2)", &HistoryPage::ask_for_label);
  add("notes", "Notes…", "Write notes on the run", &HistoryPage::ask_for_notes);
  add("pin", "Baseline", "Pin the run as the one that others are compared with",
      &HistoryPage::toggle_baseline)
      ->setCheckable(true);
  QAction* const remove =
      add("delete", "Delete…", "Delete the selected runs (Del)", &HistoryPage::ask_and_delete);
  for (const auto& [action, key] : {std::pair{rename, Qt::Key_F2}, {remove, Qt::Key_Delete}}) {
    action->setShortcut(key);
    action->setShortcutContext(Qt::WidgetShortcut);
  }
  list_->table().setContextMenuPolicy(Qt::ActionsContextMenu);
  return make_pane(make_column({list_, bars[0], bars[1]}, 0));
}

ReportPanel& HistoryPage::panel() {
  return results_->panel();
}

void HistoryPage::reload() {
  list_->reload();
}

void HistoryPage::finish_work() {
  tasks_.finish();
  list_->finish();
  panel().finish();
}

void HistoryPage::set_busy(bool busy) {
  busy_ = busy;
  list_->set_busy(busy);
  update_actions();
}

void HistoryPage::show_selected() {
  const std::vector<RunInfo> selected = list_->selected();
  if (selected.empty() && !list_->shown().empty()) {
    list_->select({list_->shown().front().id});
    return;
  }
  update_actions();
  if (selected.empty()) {
    results_->clear();
    emit report_changed();
    return;
  }
  const RunInfo& info = selected.front();
  const Run* const shown = results_->run();
  if (shown != nullptr && shown->info.uuid == info.uuid &&
      shown->info.state == RunState::finished && shown->info.ended_at == info.ended_at) {
    results_->set_info(info);
  } else {
    results_->load_run(info.id);
  }
}

void HistoryPage::update_actions() {
  const std::vector<RunInfo> selected = list_->selected();
  const bool one = selected.size() == 1;
  const bool unfinished =
      one && (selected[0].state == RunState::stopped || selected[0].state == RunState::interrupted);
  for (const auto& [name, enabled] : {std::pair{"compare", !selected.empty()},
                                      {"repeat", one && !busy_},
                                      {"resume", unfinished && !selected[0].pairing && !busy_},
                                      {"rename", one},
                                      {"notes", one},
                                      {"pin", one},
                                      {"delete", !selected.empty()}}) {
    findChild<QAction*>(name)->setEnabled(enabled);
  }
  findChild<QAction*>("pin")->setChecked(one && selected[0].is_baseline);
}

void HistoryPage::edit(std::function<void(History&)> change) {
  tasks_.add([this, change = std::move(change)](const std::stop_token&) {
    History history(history_, History::Access::write);
    change(history);
    return [this] { reload(); };
  });
}

void HistoryPage::ask_to_measure(RunInfo info,
                                 RunRequest (*make)(const Run&, const std::filesystem::path&,
                                                    const std::stop_token&)) {
  if (allows_kernels(this, info)) {
    emit run_wanted([make, info, path = history_](const std::stop_token& stop) {
      Run run = History(path, History::Access::read).load(info.id);
      run.info.kernels_allowed = info.kernels_allowed;
      run.info.settings = info.settings;
      return make(run, path, stop);
    });
  }
}

void HistoryPage::ask_for_label() {
  const RunInfo info = list_->selected().at(0);
  bool accepted = false;
  const QString label =
      QInputDialog::getText(this, "Rename", QString("Label of run %1").arg(info.id),
                            QLineEdit::Normal, to_qt(info.label), &accepted);
  if (accepted) {
    edit([=](History& history) { history.rename(info.id, label.toStdString()); });
  }
}

void HistoryPage::ask_for_notes() {
  const RunInfo info = list_->selected().at(0);
  bool accepted = false;
  const QString notes = QInputDialog::getMultiLineText(
      this, "Notes", QString("Notes on run %1").arg(info.id), to_qt(info.notes), &accepted);
  if (accepted) {
    edit([=](History& history) { history.set_notes(info.id, notes.toStdString()); });
  }
}

void HistoryPage::toggle_baseline() {
  const RunInfo info = list_->selected().at(0);
  edit([=](History& history) { history.pin_baseline(info.is_baseline ? 0 : info.id); });
}

void HistoryPage::ask_and_delete() {
  const std::vector<RunInfo> runs = list_->selected();
  const std::string which = runs.size() == 1 ? run_title(runs[0]) : counted(runs.size(), "run");
  if (confirm(this, "Delete", to_qt("Delete " + which + "? This cannot be undone."))) {
    edit([ids = ids_of(runs)](History& history) { history.remove(ids); });
  }
}

void HistoryPage::ask_and_import() {
  import(QFileDialog::getOpenFileNames(this, "Import history", {},
                                       "Histories (*.db *.sqlite);;All files (*)"));
}

void HistoryPage::import(const QStringList& files) {
  for (const QString& file : files) {
    emit said("Importing " + file + "…");
    tasks_.add([this, file](const std::stop_token& stop) {
      return [this, file, summary = import_history(file.toStdString(), history_, stop)] {
        emit said("Imported " + file + ": " + to_qt(describe_import(summary)));
        reload();
      };
    });
  }
}

}  // namespace opscope::gui
