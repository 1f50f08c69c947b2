#pragma once

#include <QPointF>
#include "engine/render/drawing/scene.h"

class QPainter;

namespace opscope::gui {

/// On any thread.
void paint_scene(QPainter& painter, const Scene& scene);
/// Without its background.
void paint_figures(QPainter& painter, const Scene& scene);

/// The smallest one there, such as a part of a bar, and of equals the nearest. It may be null.
const Target* target_at(const Scene& scene, QPointF point);

}  // namespace opscope::gui
