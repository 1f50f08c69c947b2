#include "gui/charts/plot_view.h"

#include "engine/base/text.h"
#include "engine/render/drawing/plane.h"
#include "engine/render/drawing/text_width.h"
#include "gui/charts/scene_painter.h"
#include "gui/charts/theme.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// Paints anything, in its turn among a plot's layers.
class Painting : public QCPLayerable {
 public:
  Painting(QCustomPlot* plot, const char* layer, std::function<void(QPainter&)> paint)
      : QCPLayerable(plot, layer), paint_(std::move(paint)) {}

 protected:
  void applyDefaultAntialiasingHint(QCPPainter* /*painter*/) const override {}
  void draw(QCPPainter* painter) override { paint_(*painter); }

 private:
  std::function<void(QPainter&)> paint_;
};

/// The same ticks as an export has.
class SharedTicker : public QCPAxisTicker {
 public:
  explicit SharedTicker(std::function<Ticks()> make) : make_(std::move(make)) {}

  void generate(const QCPRange& /*range*/, const QLocale& /*locale*/, QChar /*format*/,
                int /*precision*/, QVector<double>& ticks, QVector<double>* /*between*/,
                QVector<QString>* labels) override {
    const Ticks made = make_();
    ticks.clear();
    QStringList texts;
    for (const auto& [value, words] : made) {
      ticks << value;
      texts << to_qt(printable_lines(words));
    }
    if (labels != nullptr) {
      *labels = texts;
    }
  }

 private:
  std::function<Ticks()> make_;
};

Scale scale_of(const QCPAxis& axis, double from, double to) {
  return {axis.range().lower, axis.range().upper, axis.scaleType() == QCPAxis::stLogarithmic, from,
          to};
}

}  // namespace

PlotView::PlotView(Viewpoint& viewpoint) : viewpoint_(viewpoint) {
  setAccessibleName("Chart to pan and zoom");
  setFocusPolicy(Qt::StrongFocus);
  setPlottingHint(QCP::phFastPolylines);  // Without it, a thick line takes seconds.
  plotLayout()->setAutoMargins(QCP::msNone);
  axisRect()->setMinimumMargins({1, 1, 8, 1});
  axisRect()->setMinimumSize(20, 20);
  // The axes get their places only after their ticks, so the room has to do.
  xAxis->setTicker(QSharedPointer<SharedTicker>::create([this] {
    return bottom_ticks(*chart_, scale_of(*xAxis, 0, canvas_->room.width() - 5 * sheet_.font),
                        sheet_.font);
  }));
  yAxis->setTicker(QSharedPointer<SharedTicker>::create([this] {
    return left_ticks(*chart_, scale_of(*yAxis, 0, canvas_->room.height() - 3 * sheet_.font),
                      sheet_.font);
  }));
  connect(this, &QCustomPlot::beforeReplot, this, [this] {
    points_ = points_in_view(*canvas_, axes());
    for (int i = 0; i < graphCount(); ++i) {
      graph(i)->setVisible(points_ <= most_detailed_points);
    }
  });
  // The plot owns these.
  new Painting(this, "legend", [this](QPainter& painter) { paint_over_data(painter); });
  new Painting(this, "overlay", [this](QPainter& painter) { paint_crosshair(painter); });
  connect_input();
  redraw();
}

void PlotView::show_chart(std::shared_ptr<const Chart> chart, bool is_another) {
  canvas_.reset();
  chart_ = std::move(chart);
  if (is_another) {
    earlier_.clear();
  }
  redraw();
  emit moved();
}

void PlotView::redraw() {
  sheet_ = sheet_of(*this, size());
  canvas_.emplace(*chart_, sheet_, viewpoint_);
  clearPlottables();
  if (chart_->kind == Chart::Kind::heat_map) {
    add_colour_key(*canvas_);
    add_colour_map();
  }
  for (std::size_t series = 0; series < chart_->lines.size(); ++series) {
    add_graph(series);
  }
  frame_ = canvas_->scene;
  const Box& room = canvas_->room;
  plotLayout()->setMargins(
      QMarginsF(room.left, room.top, sheet_.width - room.right, sheet_.height - room.bottom)
          .toMargins());
  style_axes();
  whole_ = whole_ranges(*chart_, viewpoint_);
  apply_viewpoint();
}

void PlotView::style_axes() {
  const Theme theme = Theme::of(palette());
  const bool is_map = chart_->kind == Chart::Kind::heat_map;
  QFont letters(chart_font);
  letters.setPixelSize(static_cast<int>(sheet_.font));
  setBackground(theme.background);
  selectionRect()->setPen(theme.highlight);
  for (QCPAxis* axis : {xAxis, yAxis}) {
    axis->setBasePen(theme.shade(0.45));
    axis->setTickPen(theme.shade(0.45));
    axis->setTickLength(0, 3);
    axis->setSubTicks(false);
    axis->setNumberFormat("g");
    axis->setTickLabelPadding(2);
    axis->setTickLabelColor(theme.text);
    axis->setTickLabelFont(letters);
    axis->setLabelPadding(2);
    axis->setLabelColor(theme.shade(0.7));
    axis->setLabelFont(letters);
    axis->grid()->setPen(theme.shade(0.12));
    axis->grid()->setZeroLinePen(Qt::NoPen);
    axis->grid()->setVisible(!is_map);
  }
  const Box& room = canvas_->room;
  xAxis->setLabel(to_qt(elided(printable(chart_->x_axis), room.width(), sheet_.font)));
  yAxis->setLabel(
      to_qt(elided(printable(is_map ? chart_->y_axis : chart_->axis), room.height(), sheet_.font)));
}

void PlotView::add_graph(std::size_t series) {
  const Line& line = chart_->lines[series];
  const bool is_area = line.style == Line::Style::area;
  if (canvas_->is_hidden(series) || (line.style != Line::Style::joined && !is_area)) {
    return;
  }
  QVector<QCPGraphData> points;
  for (const Point& point : line.points) {
    if (point.follows_a_gap) {
      points.append({point.x, qQNaN()});
    }
    points.append({point.x, point.y});
  }
  const SeriesStyle& style = canvas_->styles[series];
  QCPGraph* const added = addGraph();
  added->data()->set(points, true);
  added->setSelectable(QCP::stNone);
  added->setPen(QPen(QColor(style.colour), line.points.size() > 100 ? 1 : 2,
                     style.pattern % 2 == 1 ? Qt::DashLine : Qt::SolidLine));
  if (is_area) {
    QColor fill(style.colour);
    fill.setAlphaF(0.25F);
    added->setLineStyle(QCPGraph::lsStepCenter);
    added->setBrush(fill);
  }
}

void PlotView::add_colour_map() {
  const auto columns = static_cast<int>(chart_->column_names.size());
  const auto rows = static_cast<int>(chart_->row_names.size());
  auto* const map = new QCPColorMap(xAxis, yAxis);
  map->data()->setSize(columns, rows);
  map->data()->setRange({0.5, columns - 0.5}, {0.5, rows - 0.5});
  map->data()->fill(qQNaN());
  for (const Tile& tile : chart_->tiles) {
    map->data()->setCell(static_cast<int>(tile.column), static_cast<int>(tile.row),
                         tile.value.value_or(qQNaN()));
  }
  QCPColorGradient gradient;
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    gradient.setColorStopAt(share, QColor(heat_colour(share)));
  }
  gradient.setNanHandling(QCPColorGradient::nhNanColor);
  gradient.setNanColor(QColor(canvas_->shade(0.1)));
  const Scale heat = heat_scale(*chart_);
  map->setGradient(gradient);
  map->setDataRange({heat.low, heat.high});
  map->setInterpolate(false);
}

void PlotView::apply_viewpoint() {
  const QScopedValueRollback applying(is_applying_, true);
  const Ranges wanted = viewpoint_.ranges.value_or(whole_);
  for (const auto& [axis, scale] : {std::pair{xAxis, wanted.x}, {yAxis, wanted.y}}) {
    axis->setScaleType(scale.is_logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    axis->setRange(scale.low, scale.high);
  }
  replot(rpQueuedReplot);
}

Ranges PlotView::axes() const {
  const QRect area = axisRect()->rect();
  return {scale_of(*xAxis, area.left(), area.left() + area.width()),
          scale_of(*yAxis, area.bottom(), area.bottom() - area.height())};
}

void PlotView::paint_over_data(QPainter& painter) {
  const Ranges now = axes();
  Scene& scene = canvas_->scene = frame_;
  scene.plot = scene.clip = {now.x.from, now.y.to, now.x.to, now.y.from};
  if (chart_->kind == Chart::Kind::heat_map) {
    annotate_tiles(*canvas_, now);
  } else {
    draw_points(*canvas_, now, points_);
    annotate_lines(*canvas_, now, points_);
  }
  paint_figures(painter, scene);
}

void PlotView::resizeEvent(QResizeEvent* event) {
  setBufferDevicePixelRatio(devicePixelRatioF());
  redraw();
  QCustomPlot::resizeEvent(event);
}

void PlotView::changeEvent(QEvent* event) {
  QCustomPlot::changeEvent(event);
  if (canvas_ && (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange)) {
    redraw();
  }
}

}  // namespace opscope::gui
