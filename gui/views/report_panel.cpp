#include "gui/views/report_panel.h"

#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QFileInfo>
#include <QGuiApplication>
#include <QHBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "gui/charts/chart_export.h"
#include "gui/charts/chart_view.h"
#include "gui/text.h"
#include "gui/views/dialogs.h"
#include "gui/views/table_view.h"

namespace opscope::gui {
namespace {

QString suffix_of(const QString& path) {
  return QFileInfo(path).suffix().toLower();
}

}  // namespace

ReportPanel::ReportPanel(const ReportSource& source, const char* table_name)
    : source_(source),
      chart_choice_(new QComboBox),
      log_scale_(new QCheckBox("Lo&g scale")),
      chart_(new ChartView(
          [this](std::size_t position) { return to_qt(source_.describe_row(position)); })),
      table_(new TableView(table_name)) {
  chart_choice_->setObjectName("chart_choice");
  chart_choice_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  chart_choice_->setMinimumContentsLength(18);
  auto* const bar = new QHBoxLayout;
  bar->addWidget(make_buddy("&Chart", chart_choice_));
  chart_choice_->setAccessibleName("Kind of chart");
  bar->addWidget(chart_choice_);
  bar->addWidget(log_scale_);
  bar->addStretch();
  const auto add_button = [&](const char* text, const char* name, void (ReportPanel::*action)()) {
    auto* const button = new QPushButton(text);
    button->setObjectName(name);
    connect(button, &QPushButton::clicked, this, action);
    bar->addWidget(button);
  };
  add_button("Export chart…", "export_chart", &ReportPanel::ask_and_export_chart);
  add_button("Export table…", "export_table", &ReportPanel::ask_and_export_table);
  add_button("Report…", "export_report", &ReportPanel::ask_and_export_report);

  auto* const down = new QSplitter(Qt::Vertical);
  down->addWidget(chart_);
  down->addWidget(table_);
  down->setStretchFactor(0, 3);
  down->setStretchFactor(1, 2);
  down->setSizes({420, 240});

  auto* const layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addLayout(bar);
  layout->addWidget(down);

  connect(chart_choice_, &QComboBox::currentIndexChanged, this, &ReportPanel::redraw_chart);
  connect(log_scale_, &QCheckBox::toggled, this, &ReportPanel::redraw_chart);
  connect(chart_, &ChartView::clicked, this, [this](std::size_t position) {
    table_->select_row(table_->selected_row() == position ? std::nullopt : std::optional(position));
  });
  connect(table_, &TableView::selection_changed, this,
          [this] { chart_->select(table_->selected_row()); });
}

void ReportPanel::offer_charts(const std::vector<std::string>& names, std::size_t chosen) {
  const QSignalBlocker quiet(chart_choice_);
  chart_choice_->clear();
  for (const std::string& name : names) {
    chart_choice_->addItem(to_qt(name));
  }
  choose_chart(chosen);
}

bool ReportPanel::has_report() const {
  return chart_choice_->count() > 0;
}

std::size_t ReportPanel::chosen_chart() const {
  return chart_choice_->currentIndex();
}

void ReportPanel::choose_chart(std::size_t index) {
  chart_choice_->setCurrentIndex(static_cast<int>(index));
}

void ReportPanel::redraw_chart() {
  Chart chart = source_.chart(chosen_chart(), table_->selected_row());
  log_scale_->setVisible(!chart.log_values);
  chart.log_values = chart.log_values || log_scale_->isChecked();
  chart_->set_chart(std::move(chart));
}

void ReportPanel::toggle_log_scale() {
  log_scale_->toggle();
}

void ReportPanel::copy_chart() {
  const Chart& chart = chart_->chart();
  QGuiApplication::clipboard()->setImage(
      QImage::fromData(chart_png(chart, suggested_png_size(chart))));
}

void ReportPanel::ask_and_export_report() {
  const QString path =
      ask_for_file(this, "Export report", to_qt(source_.file_stem()), {"HTML page (*.html)"});
  if (!path.isEmpty()) {
    export_to(path);
  }
}

bool ReportPanel::can_export_to(const QString& path) {
  return QStringList{"png", "svg", "pdf", "csv", "html"}.contains(suffix_of(path));
}

bool ReportPanel::export_to(const QString& path, std::optional<QSize> png_size) {
  redraw_chart();
  const QString suffix = suffix_of(path);
  const Chart& chart = chart_->chart();
  try {
    std::string content;
    if (suffix == "png") {
      content = chart_png(chart, png_size ? *png_size : suggested_png_size(chart)).toStdString();
    } else if (suffix == "svg" || suffix == "pdf") {
      content = (suffix == "svg" ? chart_svg(chart) : chart_pdf(chart)).toStdString();
    } else if (suffix == "csv" || suffix == "html") {
      content = suffix == "csv" ? source_.csv() : source_.html();
    } else {
      throw InputError(path.toStdString() + " must end in .png, .svg, .pdf, .csv or .html");
    }
    write_file(path.toStdString(), content);
  } catch (const InputError& error) {
    emit export_failed("Export failed: " + to_qt(error.what()));
    return false;
  }
  emit exported(path);
  return true;
}

void ReportPanel::ask_and_export_chart() {
  const QString path =
      ask_for_file(this, "Export chart", to_qt(source_.file_stem() + '-' + chart_->chart().id),
                   {"PNG image (*.png)", "SVG drawing (*.svg)", "PDF document (*.pdf)"});
  if (suffix_of(path) == "png") {
    if (const auto size = ask_for_png_size(this, suggested_png_size(chart_->chart()))) {
      export_to(path, size);
    }
  } else if (!path.isEmpty()) {
    export_to(path);
  }
}

void ReportPanel::ask_and_export_table() {
  const QString path =
      ask_for_file(this, "Export table", to_qt(source_.file_stem()), {"CSV table (*.csv)"});
  if (!path.isEmpty()) {
    export_to(path);
  }
}

}  // namespace opscope::gui
