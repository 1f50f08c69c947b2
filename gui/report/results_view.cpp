#include "gui/report/results_view.h"

#include <QEvent>

#include "engine/base/errors.h"
#include "engine/history/history.h"
#include "engine/statistics/statistics.h"
#include "gui/charts/chart_view.h"
#include "gui/report/details_pane.h"
#include "gui/widgets/table_view.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// Quicker than their keys, and enough to tell that a row still means the same.
bool are_alike(const Case& one, const Case& other) {
  return one.name == other.name && one.impl == other.impl &&
         one.problem.shape == other.problem.shape &&
         one.problem.types.input == other.problem.types.input &&
         one.problem.layout == other.problem.layout;
}

}  // namespace

ResultsView::ResultsView(const QString& hint, std::filesystem::path history)
    : history_(std::move(history)),
      details_(new DetailsPane),
      panel_(new ReportPanel("results", details_, 390)) {
  addWidget(make_hint(hint));
  addWidget(panel_);
  panel_->table().setAccessibleName("Results");

  connect(&refresh_timer_, &QTimer::timeout, this, &ResultsView::refresh);
  connect(panel_, &ReportPanel::shown, this, &ResultsView::follow_panel);
  connect(panel_, &ReportPanel::case_selected, this, &ResultsView::show_details);
  connect(panel_, &ReportPanel::unfolded, this, &ResultsView::show_details);
  connect(panel_, &ReportPanel::rested, this, [this] {
    if (is_refresh_due_) {
      refresh();
    }
  });
  connect(details_, &DetailsPane::chart_wanted, panel_, &ReportPanel::choose_case_chart);
}

void ResultsView::forget_run() {
  refresh_timer_.stop();
  run_.reset();
  new_results_.clear();
  new_info_.reset();
  newest_.reset();
  is_refresh_due_ = false;
}

void ResultsView::begin_run(std::shared_ptr<Run> run) {
  // Cases that are measured again, as after a save, keep the reader's view.
  const bool is_again = shown_ && std::ranges::equal(shown_->cases, run->cases, are_alike);
  forget_run();
  run_ = freed_elsewhere(std::move(run));
  ReportPanel::SourceMaker make = source_maker([run = run_] { return run; });
  is_again ? panel_->show_again(std::move(make)) : panel_->show_new(std::move(make));
}

void ResultsView::load_run(std::int64_t id) {
  forget_run();
  panel_->show_new(source_maker([id, path = history_] {
    return freed_elsewhere(std::make_shared<Run>(
        History(path, History::Access::read).load(id, History::Samples::medians)));
  }));
}

void ResultsView::clear() {
  forget_run();
  panel_->clear();
  follow_panel();
}

ReportPanel::SourceMaker ResultsView::source_maker(std::function<std::shared_ptr<Run>()> get_run) {
  return [this, get_run = std::move(get_run), path = history_] {
    const std::shared_ptr<Run> run = get_run();
    ReportSource source = source_of(run, path);
    source.on_shown = [this, run, about = source.contents.details] {
      shown_ = run_ = run;
      about_shown_ = about;
    };
    return source;
  };
}

void ResultsView::set_result(std::size_t position, Result result) {
  if (!run_) {
    return;
  }
  const bool is_first = run_->info.results == 0 && new_results_.empty();
  if (!run_->results[position]) {
    newest_ = position;
  }
  std::ranges::for_each(result.rounds, keep_only_median);
  new_results_.emplace_back(position, std::move(result));
  refresh_timer_.request(panel_->last_work(), is_first);
}

void ResultsView::set_info(const RunInfo& info) {
  new_info_ = info;
  refresh();
}

void ResultsView::take_news() {
  if (panel_->is_working()) {
    return;
  }
  for (auto& [position, result] : std::exchange(new_results_, {})) {
    run_->set_result(position, std::move(result));
  }
  run_->info = std::exchange(new_info_, std::nullopt).value_or(run_->info);
}

void ResultsView::refresh() {
  refresh_timer_.stop();
  is_refresh_due_ = panel_->is_working();
  if (run_ && !is_refresh_due_) {
    take_news();
    panel_->show_newer(source_maker([run = run_] { return run; }));
  }
}

void ResultsView::follow_panel() {
  setCurrentIndex(panel_->has_report() ? 1 : 0);
  if (!panel_->has_report()) {
    shown_.reset();
    return;
  }
  show_details();
  // Follows new bars down a long chart, and at the end goes back.
  const bool is_running = shown_->info.state == RunState::running;
  if (newest_) {
    panel_->chart_view().follow(is_running ? newest_ : std::nullopt);
  }
  newest_ = is_running ? newest_ : std::nullopt;
}

void ResultsView::show_details() {
  details_->setVisible(panel_->selected_case() || panel_->is_unfolded());
  if (const std::optional<std::size_t> position = panel_->selected_case(); shown_ && position) {
    details_->show_case(*shown_, *position);
  } else if (shown_) {
    details_->show_run(shown_->info, about_shown_);
  }
}

void ResultsView::changeEvent(QEvent* event) {
  QStackedWidget::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) {
    QTimer::singleShot(0, this, &ResultsView::show_details);  // By then the children have it too.
  }
}

}  // namespace opscope::gui
