#include "gui/charts/chart_export.h"

#include <QBuffer>
#include <QPdfWriter>
#include <QSvgGenerator>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "gui/charts/chart_plot.h"
#include "gui/text.h"

namespace opscope::gui {
namespace {

constexpr int page_width = 900;

/// A chart off the screen. Its font is in pixels, so it has one size on every kind of device.
class Sheet {
 public:
  explicit Sheet(const Chart& chart) : plot_(ChartPlot::make(chart)) {
    QFont font = plot_->font();
    font.setPixelSize(13);
    plot_->setFont(font);
    constexpr int trial_height = 2000;
    arrange({page_width, trial_height});
    const int frame = trial_height - plot_->visible_height();
    size_ = {page_width,
             frame + std::max(plot_->content_height() * 6 / 5, chart.x_axis.empty() ? 60 : 420)};
  }

  /// With room for every row.
  QSize size() const { return size_; }

  void paint(QPaintDevice& device, QSize size, double scale, bool vectors) {
    arrange(size);
    QCPPainter painter(&device);
    painter.setMode(QCPPainter::pmVectorized, vectors);
    painter.setMode(QCPPainter::pmNonCosmetic);
    painter.scale(scale, scale);
    plot_->toPainter(&painter, size.width(), size.height());
  }

 private:
  void arrange(QSize size) {
    plot_->setViewport({{0, 0}, size});
    plot_->arrange(Theme::paper(), 0, std::nullopt);
  }

  std::unique_ptr<ChartPlot> plot_;
  QSize size_;
};

}  // namespace

QSize suggested_png_size(const Chart& chart) {
  const QSize size = 2 * Sheet(chart).size();
  const QSize largest(max_png_side, max_png_side);
  return (size.height() > max_png_side ? size.scaled(largest, Qt::KeepAspectRatio) : size)
      .expandedTo({min_png_side, min_png_side});
}

QByteArray chart_png(const Chart& chart, QSize size) {
  Sheet sheet(chart);
  const double scale = std::min(static_cast<double>(size.width()) / sheet.size().width(),
                                static_cast<double>(size.height()) / sheet.size().height());
  QImage image(size, QImage::Format_RGB32);
  if (image.isNull()) {
    throw InputError("there is no memory for an image of that size");
  }
  image.fill(Qt::white);
  sheet.paint(image, size / scale, scale, false);
  QBuffer buffer;
  image.save(&buffer, "PNG");
  return buffer.data();
}

QByteArray chart_svg(const Chart& chart) {
  Sheet sheet(chart);
  QBuffer buffer;
  QSvgGenerator svg;
  svg.setOutputDevice(&buffer);
  svg.setTitle(to_qt(chart.name).toHtmlEscaped());
  svg.setDescription("Drawn by opscope");
  svg.setSize(sheet.size());
  svg.setViewBox(QRect({0, 0}, sheet.size()));
  sheet.paint(svg, sheet.size(), 1, true);
  // Qt passes on characters that XML forbids.
  return QByteArray::fromStdString(printable_lines(buffer.data().toStdString()));
}

QByteArray chart_pdf(const Chart& chart) {
  Sheet sheet(chart);
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  QPdfWriter pdf(&buffer);
  pdf.setTitle(to_qt(chart.title));
  pdf.setCreator("opscope");
  pdf.setResolution(72);
  pdf.setPageSize(QPageSize(sheet.size(), QPageSize::Point, {}, QPageSize::ExactMatch));
  pdf.setPageMargins({0, 0, 0, 0});
  sheet.paint(pdf, sheet.size(), 1, true);
  return buffer.data();
}

}  // namespace opscope::gui
