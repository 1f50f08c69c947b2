#include "gui/views/results_view.h"

#include <QComboBox>
#include <QEvent>
#include <QFileInfo>
#include <QHBoxLayout>
#include <QPushButton>
#include <QSplitter>
#include <QVBoxLayout>
#include <algorithm>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/report/details.h"
#include "engine/report/records.h"
#include "engine/report/tables.h"
#include "gui/charts/chart_export.h"
#include "gui/charts/chart_view.h"
#include "gui/text.h"
#include "gui/views/details_pane.h"
#include "gui/views/export_dialogs.h"
#include "gui/views/table_view.h"

namespace opscope::gui {
namespace {

constexpr int refresh_interval_ms = 400;

QString suffix_of(const QString& path) {
  return QFileInfo(path).suffix().toLower();
}

}  // namespace

ResultsView::ResultsView(const QString& hint)
    : chart_choice_(new QComboBox),
      chart_(new ChartView([this](std::size_t position) { return tooltip(position); })),
      table_(new TableView("results")),
      details_(new DetailsPane) {
  QLabel* const empty = make_plain_label("hint");
  empty->setText(hint);
  empty->setAlignment(Qt::AlignCenter);
  addWidget(empty);

  auto* const across = new QSplitter;
  across->addWidget(make_centre());
  across->addWidget(details_);
  across->setStretchFactor(0, 1);
  across->setCollapsible(0, false);
  across->setSizes({760, 240});
  addWidget(across);

  refresh_timer_.setSingleShot(true);
  refresh_timer_.setInterval(refresh_interval_ms);
  connect(&refresh_timer_, &QTimer::timeout, this, &ResultsView::refresh);
  connect(chart_choice_, &QComboBox::currentIndexChanged, this, &ResultsView::refresh);
  connect(chart_, &ChartView::clicked, this, [this](std::size_t position) {
    table_->select_row(table_->selected_row() == position ? std::nullopt : std::optional(position));
  });
  connect(table_, &TableView::selection_changed, this, &ResultsView::show_selection);
}

QWidget* ResultsView::make_centre() {
  chart_choice_->setObjectName("chart_choice");
  chart_choice_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  auto* const label = new QLabel("&Chart");
  label->setBuddy(chart_choice_);
  auto* const bar = new QHBoxLayout;
  bar->addWidget(label);
  bar->addWidget(chart_choice_);
  bar->addStretch();
  const auto add_button = [&](const char* text, const char* name, void (ResultsView::*action)()) {
    auto* const button = new QPushButton(text);
    button->setObjectName(name);
    connect(button, &QPushButton::clicked, this, action);
    bar->addWidget(button);
  };
  add_button("Export chart…", "export_chart", &ResultsView::ask_and_export_chart);
  add_button("Export table…", "export_table", &ResultsView::ask_and_export_table);

  auto* const down = new QSplitter(Qt::Vertical);
  down->addWidget(chart_);
  down->addWidget(table_);
  down->setStretchFactor(0, 3);
  down->setStretchFactor(1, 2);
  down->setSizes({420, 240});
  table_->setAccessibleName("Results");

  auto* const centre = new QWidget;
  auto* const layout = new QVBoxLayout(centre);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addLayout(bar);
  layout->addWidget(down);
  return centre;
}

void ResultsView::set_run(Run run) {
  table_->select_row(std::nullopt);
  table_->set_table({});
  run_ = std::move(run);
  newest_ = 0;
  {
    const QSignalBlocker quiet(chart_choice_);
    const std::vector<Chart> charts = make_charts(*run_);
    chart_choice_->clear();
    for (const Chart& chart : charts) {
      chart_choice_->addItem(to_qt(chart.name));
    }
    chart_choice_->setCurrentIndex(static_cast<int>(&headline_chart(charts) - charts.data()));
  }
  setCurrentIndex(1);
  refresh();
  emit run_changed();
}

void ResultsView::set_result(std::size_t position, const Result& result) {
  if (!run_->results[position]) {
    newest_ = position;
  }
  run_->set_result(position, result);
  if (!refresh_timer_.isActive()) {
    refresh_timer_.start(run_->info.results == 1 ? 0 : refresh_interval_ms);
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
  chart_->set_chart(std::move(make_charts(*run_).at(chart_choice_->currentIndex())));
  table_->set_table(results_table(*run_));
  details_->show_details(*run_, table_->selected_row());
  // Follows new bars down a long chart, unless the user is looking at something.
  if (newest_ && !table_->selected_row() && !chart_->underMouse()) {
    chart_->reveal(*newest_);
  }
  newest_.reset();
}

void ResultsView::show_selection() {
  chart_->select(table_->selected_row());
  details_->show_details(*run_, table_->selected_row());
}

void ResultsView::changeEvent(QEvent* event) {
  QStackedWidget::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) {
    refresh_timer_.start(0);  // By then the children have the new palette too.
  }
}

QString ResultsView::tooltip(std::size_t position) const {
  constexpr std::size_t lines = 4;
  const std::vector<Detail> details = case_details(*run_, position);
  std::string text = run_->cases[position].name;
  for (const Detail& detail : std::span(details).first(std::min(lines, details.size()))) {
    text += '\n' + detail.label + ": " + detail.text;
  }
  return to_qt(text);
}

bool ResultsView::can_export_to(const QString& path) {
  return QStringList{"png", "svg", "pdf", "csv"}.contains(suffix_of(path));
}

bool ResultsView::export_to(const QString& path, std::optional<QSize> png_size) {
  refresh();
  const QString suffix = suffix_of(path);
  const Chart& chart = chart_->chart();
  try {
    std::string content;
    if (suffix == "png") {
      content = chart_png(chart, png_size ? *png_size : suggested_png_size(chart)).toStdString();
    } else if (suffix == "svg" || suffix == "pdf") {
      content = (suffix == "svg" ? chart_svg(chart) : chart_pdf(chart)).toStdString();
    } else if (suffix == "csv") {
      content = encode_run(*run_, Encoding::csv);
    } else {
      throw InputError(path.toStdString() + " must end in .png, .svg, .pdf or .csv");
    }
    write_file(path.toStdString(), content);
  } catch (const InputError& error) {
    emit export_failed("Export failed: " + to_qt(error.what()));
    return false;
  }
  emit exported(path);
  return true;
}

void ResultsView::ask_and_export_chart() {
  const QString path =
      ask_for_file(this, "Export chart",
                   QString("opscope-run%1-%2").arg(run_->info.id).arg(to_qt(chart_->chart().id)),
                   {"PNG image (*.png)", "SVG drawing (*.svg)", "PDF document (*.pdf)"});
  if (suffix_of(path) == "png") {
    if (const auto size = ask_for_png_size(this, suggested_png_size(chart_->chart()))) {
      export_to(path, size);
    }
  } else if (!path.isEmpty()) {
    export_to(path);
  }
}

void ResultsView::ask_and_export_table() {
  const QString path = ask_for_file(
      this, "Export table", QString("opscope-run%1").arg(run_->info.id), {"CSV table (*.csv)"});
  if (!path.isEmpty()) {
    export_to(path);
  }
}

}  // namespace opscope::gui
