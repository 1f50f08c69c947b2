#pragma once

#include "engine/render/drawing/scene.h"

class QPainter;

namespace opscope::gui {

/// On any thread.
void paint_scene(QPainter& painter, const Scene& scene);

}  // namespace opscope::gui
