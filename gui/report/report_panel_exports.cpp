#include <fmt/format.h>

#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QMessageBox>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/document/heading.h"
#include "gui/charts/chart_view.h"
#include "gui/charts/slide_dialog.h"
#include "gui/report/report_panel.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

QString suffix_of(const QString& path) {
  return QFileInfo(path).suffix().toLower();
}

/// It is headed by what it shows.
ChartExport slide_of(const ChartView& view, const Viewpoint& viewpoint,
                     std::optional<std::string> title = {}) {
  ChartExport slide{view.shared_chart(), viewpoint, std::move(title)};
  const std::optional<Ranges>& ranges = viewpoint.ranges;
  if (!viewpoint.hidden.empty() || ranges) {
    Chart part = *slide.chart;
    head_a_part(part, viewpoint.hidden,
                [&](double x, double y) { return !ranges || ranges->hold(x, y); });
    slide.chart = std::make_shared<const Chart>(std::move(part));
  }
  return slide;
}

/// Returns what there is to say of its pages.
std::string write_export(const ReportSource& source, const ChartExport& chart,
                         const QString& path) {
  if (!ReportPanel::can_export_to(path)) {
    throw InputError(path.toStdString() + " must end in .png, .svg, .pdf, .csv, .json or .html");
  }
  const QMap<QString, std::function<std::string()>> texts{
      {"csv", source.csv}, {"json", source.json}, {"html", source.html}};
  if (texts.contains(suffix_of(path))) {
    write_file(path.toStdString(), texts[suffix_of(path)]());
    return "";
  }
  if (chart.chart->item_count() == 0) {
    throw InputError("the chart is empty, so " + path.toStdString() + " was not written");
  }
  const std::size_t pages = write_chart(chart, path.toStdString());
  if (pages > max_exported_pages) {
    return fmt::format("the first {} of {} pages to ", max_exported_pages, pages);
  }
  return pages > 1 ? fmt::format("{} pages to ", pages) : "";
}

/// The file dialog has asked about the first page alone.
bool may_replace_pages(QWidget* parent, const QString& path) {
  const QFileInfo second(to_qt(page_path(path.toStdString(), 1).string()));
  if (suffix_of(path) == "pdf" || !second.exists()) {
    return true;
  }
  QMessageBox box(
      QMessageBox::Question, "Export chart",
      second.fileName() +
          " exists. If this chart has several pages, they replace such files. Export it?",
      QMessageBox::Yes | QMessageBox::No, parent);
  box.setTextFormat(Qt::PlainText);
  return box.exec() == QMessageBox::Yes;
}

}  // namespace

bool ReportPanel::can_export_to(const QString& path) {
  return QStringList{"png", "svg", "pdf", "csv", "json", "html"}.contains(suffix_of(path));
}

void ReportPanel::export_to(const QString& path, const std::optional<std::string>& title) {
  write(path, slide_of(*chart_, chart_->viewpoint(), title));
}

void ReportPanel::write(const QString& path, const ChartExport& chart) {
  if (!has_report()) {
    emit failed("Export failed: the report is no longer shown");
    return;
  }
  tasks_.add([this, source = source_, chart, path](const std::stop_token&) {
    return [this, path, pages = to_qt(write_export(*source, chart, path))] {
      emit exported("Exported " + pages + path, !pages.isEmpty());
    };
  });
}

void ReportPanel::copy_chart() {
  tasks_.add([chart = slide_of(*chart_, chart_->viewpoint())](const std::stop_token&) {
    return [image = first_page_image(chart)] { QGuiApplication::clipboard()->setImage(image); };
  });
}

void ReportPanel::ask_and_export_chart() {
  const QString path =
      ask_for_file(this, "Export chart", to_qt(source_->file_stem + '-' + chart_->chart().id),
                   {"PNG image (*.png)", "SVG drawing (*.svg)", "PDF document (*.pdf)"});
  if (path.isEmpty() || !may_replace_pages(this, path)) {
    return;
  }
  if (const std::optional<ChartExport> slide = ask_about_slide(
          this, slide_of(*chart_, chart_->viewpoint()),
          slide_of(*chart_, {.hidden = chart_->viewpoint().hidden}), suffix_of(path) == "png")) {
    write(path, *slide);
  }
}

void ReportPanel::ask_and_export(const char* title, const QStringList& filters) {
  const QString path = ask_for_file(this, title, to_qt(source_->file_stem), filters);
  if (!path.isEmpty()) {
    export_to(path);
  }
}

}  // namespace opscope::gui
