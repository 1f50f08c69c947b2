#include "gui/charts/scene_painter.h"

#include <QPainter>

#include <cmath>
#include "engine/render/drawing/text_width.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

QRectF rectangle_of(const Box& box) {
  return {box.left, box.top, box.width(), box.height()};
}

void paint_figure(QPainter& painter, const Patch& patch) {
  painter.setRenderHint(QPainter::Antialiasing, false);
  painter.fillRect(rectangle_of(patch.box), QColor(patch.colour));
}

void paint_figure(QPainter& painter, const Path& path) {
  QPen pen(QColor(path.colour), path.width, Qt::SolidLine, Qt::FlatCap, Qt::RoundJoin);
  if (path.is_dashed) {
    pen.setDashPattern({5 / path.width, 3 / path.width});
  }
  QColor fill(path.colour);
  fill.setAlphaF(static_cast<float>(path.fill_opacity));
  painter.setBrush(fill);
  for (const std::vector<Pixel>& stroke : path.strokes) {
    QPolygonF points;
    for (const auto& [x, y] : stroke) {
      points.append({x, y});
    }
    // A level or upright line is sharper without smoothing, but of uneven width if it is scaled.
    const QRectF bounds = points.boundingRect();
    painter.setRenderHint(QPainter::Antialiasing, painter.worldTransform().isScaling() ||
                                                      (bounds.width() > 0 && bounds.height() > 0));
    if (path.fill_opacity > 0) {
      painter.setPen(Qt::NoPen);
      painter.drawPolygon(points);
    }
    if (path.width > 0) {
      painter.setPen(pen);
      painter.drawPolyline(points);
    }
  }
}

void paint_figure(QPainter& painter, const Text& text) {
  QFont font(chart_font);
  font.setPixelSize(static_cast<int>(text.size));
  font.setBold(text.is_bold);
  font.setHintingPreference(QFont::PreferVerticalHinting);  // It keeps the widths.
  const QString words = to_qt(text.words);
  const double width = QFontMetricsF(font, painter.device()).horizontalAdvance(words);
  painter.save();
  painter.setFont(font);
  painter.setPen(QColor(text.colour));
  painter.translate(text.place.x, text.place.y);
  painter.rotate(text.degrees);
  painter.drawText(QPointF(-width * static_cast<int>(text.anchor) / 2, text.drop()), words);
  painter.restore();
}

}  // namespace

void paint_figures(QPainter& painter, const Scene& scene) {
  const auto paint = [&](const std::vector<Figure>& layer) {
    for (const Figure& figure : layer) {
      std::visit([&](const auto& drawn) { paint_figure(painter, drawn); }, figure);
    }
  };
  painter.save();
  paint(scene.frame);
  painter.setClipRect(rectangle_of(scene.clip).adjusted(-1, -1, 1, 1));
  paint(scene.data);
  painter.restore();
}

void paint_scene(QPainter& painter, const Scene& scene) {
  painter.fillRect(rectangle_of(scene.whole), QColor(scene.background));
  paint_figures(painter, scene);
}

const Target* target_at(const Scene& scene, QPointF point) {
  const auto rank = [&](const Target& target) {
    const auto [x, y] = target.box.centre();
    return std::pair(std::round(target.box.width() * target.box.height()),
                     std::hypot(x - point.x(), y - point.y()));
  };
  const Target* best = nullptr;
  for (const Target& target : scene.targets) {
    if (target.box.contains({point.x(), point.y()}) &&
        (best == nullptr || rank(target) < rank(*best))) {
      best = &target;
    }
  }
  return best;
}

}  // namespace opscope::gui
