#include "gui/views/results_view.h"

#include <QEvent>
#include <QSplitter>

#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/report/details.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "engine/report/tables.h"
#include "engine/report/trend_report.h"
#include "gui/charts/chart_view.h"
#include "gui/text.h"
#include "gui/views/details_pane.h"
#include "gui/views/table_view.h"

namespace opscope::gui {

ResultsView::ResultsView(const QString& hint, std::filesystem::path history)
    : history_(std::move(history)),
      panel_(new ReportPanel(*this, "results")),
      details_(new DetailsPane) {
  addWidget(make_hint(hint));

  auto* const across = new QSplitter;
  across->addWidget(panel_);
  across->addWidget(details_);
  across->setStretchFactor(0, 1);
  across->setCollapsible(0, false);
  across->setSizes({760, 240});
  addWidget(across);
  panel_->table().setAccessibleName("Results");

  connect(&refresh_timer_, &QTimer::timeout, this, &ResultsView::refresh);
  connect(&panel_->table(), &TableView::selection_changed, this, &ResultsView::show_selection);
  connect(details_, &DetailsPane::trend_wanted, this,
          [this] { panel_->choose_chart(offers_.size()); });
}

void ResultsView::set_run(Run run) {
  panel_->table().select_row(std::nullopt);
  panel_->table().set_table({});
  run_ = std::move(run);
  newest_ = 0;
  offers_ = offer_charts(*run_);
  std::vector<std::string> names = names_of(offers_, &ChartOffer::name);
  names.emplace_back("Trend of the selected case");
  panel_->offer_charts(names, headline_of(offers_));
  setCurrentIndex(1);
  refresh();
  emit run_changed();
}

void ResultsView::clear() {
  panel_->table().select_row(std::nullopt);
  panel_->offer_charts({}, 0);
  run_.reset();
  setCurrentIndex(0);
  emit run_changed();
}

void ResultsView::set_result(std::size_t position, const Result& result) {
  const bool is_first = run_->info.results == 0;
  if (!run_->results[position]) {
    newest_ = position;
  }
  run_->set_result(position, result);
  if (is_first) {
    refresh_timer_.request_at_once();
  } else {
    refresh_timer_.request();
  }
}

void ResultsView::set_info(const RunInfo& info) {
  run_->info = info;
  refresh();
}

void ResultsView::refresh() {
  refresh_timer_.stop();
  if (!run_) {
    return;
  }
  TableView& table = panel_->table();
  panel_->redraw_chart();
  table.set_table(results_table(*run_));
  details_->show_details(*run_, table.selected_row());
  // Follows new bars down a long chart, unless the user is looking at something.
  if (newest_ && !table.selected_row() && !panel_->chart_view().underMouse()) {
    panel_->chart_view().reveal(*newest_);
  }
  newest_.reset();
}

void ResultsView::show_selection() {
  details_->show_details(*run_, panel_->table().selected_row());
  if (panel_->chosen_chart() == offers_.size()) {
    panel_->redraw_chart();
  }
}

void ResultsView::changeEvent(QEvent* event) {
  QStackedWidget::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) {
    refresh_timer_.start(0);  // By then the children have the new palette too.
  }
}

Chart ResultsView::chart(std::size_t index, std::optional<std::size_t> selected) const {
  if (index < offers_.size()) {
    return offers_[index].make(*run_);
  }
  const Case& one = run_->cases.at(selected.value_or(0));
  try {
    return trend_chart(one, History(history_, History::Access::read).trend(one.key()));
  } catch (const InputError& error) {
    return {.id = "trend", .title = "There is no trend", .subtitle = error.what()};
  }
}

std::string ResultsView::describe_row(std::size_t position) const {
  constexpr std::size_t lines = 4;
  const std::vector<Detail> details = case_details(*run_, position);
  std::string text = run_->cases[position].name;
  for (const Detail& detail : std::span(details).first(std::min(lines, details.size()))) {
    text += '\n' + detail.label + ": " + detail.text;
  }
  return text;
}

std::string ResultsView::csv() const {
  return encode_run(*run_, Encoding::csv);
}

std::string ResultsView::html() const {
  return run_html(*run_);
}

std::string ResultsView::file_stem() const {
  return "opscope-run" + std::to_string(run_->info.id);
}

}  // namespace opscope::gui
