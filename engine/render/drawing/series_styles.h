#pragma once

#include <span>

#include "engine/render/drawing/scene.h"

namespace opscope {

/// For the words of a failure. It can be read on white and on black.
inline constexpr Colour alarm_colour = 0xE0402F;

struct SeriesStyle {
  Colour colour = 0;
  std::size_t pattern = 0;  ///< Counts the earlier series of the same colour. 0 is solid.
  std::size_t marker = 0;
};

/// No two are alike. A name with a dtype in it has that dtype's colour in every chart. Failing
/// that, an implementation, a layout or a verdict in it decides.
std::vector<SeriesStyle> styles_for(std::span<const std::string> series);

/// `share` of the way from one to the other.
Colour blend(Colour from, Colour to, double share);

}  // namespace opscope
