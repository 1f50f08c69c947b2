#include "gui/charts/chart_export.h"

#include <fmt/format.h>

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/render/svg.h"
#include "gui/charts/scene_painter.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// At least a slide in both directions, so a tall image has room for more rows.
Scene page_scene(const ChartExport& wanted, std::size_t page) {
  Sheet sheet;
  const double scale =
      std::min(wanted.size.width() / sheet.width, wanted.size.height() / sheet.height);
  sheet.width = wanted.size.width() / scale;
  sheet.height = wanted.size.height() / scale;
  Viewpoint viewpoint = wanted.viewpoint;
  viewpoint.page = page;
  viewpoint.selected.clear();
  return lay_out(*wanted.chart, sheet, viewpoint);
}

QImage image_of(const Scene& scene, QSize size) {
  QImage image(size, QImage::Format_RGB32);
  if (image.isNull()) {
    throw InputError("there is no memory for an image of that size");
  }
  image.fill(Qt::white);
  QPainter painter(&image);
  const double scale = size.width() / scene.whole.width();
  painter.scale(scale, scale);
  paint_scene(painter, scene);
  return image;
}

std::string png_of(const Scene& scene, QSize size) {
  QBuffer buffer;
  image_of(scene, size).save(&buffer, "PNG");
  return buffer.data().toStdString();
}

std::string pdf_of(const ChartExport& wanted, std::size_t pages) {
  const Box whole = page_scene(wanted, 0).whole;
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  QPdfWriter pdf(&buffer);
  pdf.setTitle(to_qt(wanted.chart->title));
  pdf.setCreator("opscope");
  pdf.setResolution(72);
  pdf.setPageSize(QPageSize(QSizeF(whole.width(), whole.height()), QPageSize::Point, {},
                            QPageSize::ExactMatch));
  pdf.setPageMargins({0, 0, 0, 0});
  QPainter painter(&pdf);
  for (std::size_t page = 0; page < pages; ++page) {
    if (page > 0) {
      pdf.newPage();
    }
    paint_scene(painter, page_scene(wanted, page));
  }
  painter.end();
  return buffer.data().toStdString();
}

}  // namespace

QImage first_page_image(const ChartExport& wanted) {
  return image_of(page_scene(wanted, 0), wanted.size);
}

std::filesystem::path page_path(const std::filesystem::path& first, std::size_t page) {
  return page == 0 ? first
                   : first.parent_path() / fmt::format("{}-page{}{}", first.stem().string(),
                                                       page + 1, first.extension().string());
}

std::size_t write_chart(ChartExport wanted, const std::filesystem::path& path) {
  if (wanted.heading) {
    Chart headed = *wanted.chart;
    headed.finding = *wanted.heading == headed.title ? "" : *wanted.heading;
    wanted.chart = std::make_shared<const Chart>(std::move(headed));
  }
  const std::size_t pages = page_scene(wanted, 0).pages;
  const std::size_t written = std::min(pages, max_exported_pages);
  const std::string suffix = path.extension().string();
  if (to_lower(suffix) == ".pdf") {
    write_file(path, pdf_of(wanted, written));
    return pages;
  }
  for (std::size_t page = 0; page < written; ++page) {
    const Scene scene = page_scene(wanted, page);
    write_file(page_path(path, page), to_lower(suffix) == ".png"
                                          ? png_of(scene, wanted.size)
                                          : to_svg(scene, wanted.chart->title));
  }
  return pages;
}

}  // namespace opscope::gui
