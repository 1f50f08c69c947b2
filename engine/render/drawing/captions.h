#pragma once

#include <vector>

#include "engine/render/drawing/scene.h"

// Where the names of a chart's guide lines go, in pixels, with y downwards.
namespace opscope {

struct GuideCaption {
  Pixel from;  ///< The line's left end.
  Pixel to;
  double width = 0;  ///< Of the text.
};

struct CaptionPlace {
  Pixel centre;
  double degrees = 0;  ///< Clockwise.
};

struct CaptionSpace {
  Pixel top_left;
  Pixel bottom_right;
  double text_height = 0;
  std::vector<Pixel> dots;  ///< The data.
};

/// Lays each caption along its line, where it covers the least of the other captions, the data and
/// the other lines, in that order.
std::vector<CaptionPlace> place_captions(const std::vector<GuideCaption>& captions,
                                         const CaptionSpace& space);

}  // namespace opscope
