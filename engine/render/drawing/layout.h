#pragma once

// The one layout of charts, for the window, for images and for HTML.

#include <set>

#include "engine/document/chart.h"
#include "engine/render/drawing/scene.h"

namespace opscope {

/// What a chart is drawn on. By default it is a slide, which at 1.5 times the size is 1920×1080.
struct Sheet {
  double width = 1280;
  double height = 720;
  double font = 15;
  Colour background = 0xFFFFFF;
  Colour ink = 0x1A1A1A;
  Colour highlight = 0x3080E0;
  /// Rows that do not fit scroll on a screen. Elsewhere they go on further pages.
  bool is_screen = false;
};

/// A part of the whole ranges, in shares from their lower ends.
struct Zoom {
  double x = 0;
  double y = 0;
  double size = 1;
};

/// How the reader looks at a chart.
struct Viewpoint {
  std::size_t page = 0;
  std::set<std::string> hidden;  ///< Series.
  double scroll = 0;
  Zoom zoom;
  std::optional<std::size_t> selected;  ///< The position of a case.
};

Scene lay_out(const Chart& chart, const Sheet& sheet, const Viewpoint& viewpoint = {});

/// How far down its rows a chart of bars has a case, as a share of their height.
std::optional<double> depth_of(const Chart& chart, const Viewpoint& viewpoint,
                               std::size_t position);

}  // namespace opscope
