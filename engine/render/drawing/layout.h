#pragma once

// The layout of charts for images and for HTML, and of bars for the window.

#include <set>

#include <algorithm>
#include "engine/document/chart.h"
#include "engine/render/drawing/scale.h"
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

/// The two axes of a chart that is a plane.
struct Ranges {
  Scale x;
  Scale y;

  bool hold(double across, double up) const {
    return across >= x.low && across <= x.high && up >= y.low && up <= y.high;
  }
};

/// How the reader looks at a chart.
struct Viewpoint {
  std::size_t page = 0;
  std::set<std::string> hidden;  ///< Series.
  double scroll = 0;
  double zoom = 1;                    ///< Of bars: the share of their axis that is in view.
  std::optional<Ranges> ranges;       ///< Of a plane, unless all of it is in view.
  std::vector<std::size_t> selected;  ///< The positions of cases, ascending.

  bool is_zoomed() const { return ranges || zoom < 1; }
  bool has_selected(std::optional<std::size_t> position) const {
    return position && std::ranges::binary_search(selected, *position);
  }
};

Scene lay_out(const Chart& chart, const Sheet& sheet, const Viewpoint& viewpoint = {});

/// How far down its rows a chart of bars has a case, as a share of their height.
std::optional<double> depth_of(const Chart& chart, const Viewpoint& viewpoint,
                               std::size_t position);

}  // namespace opscope
