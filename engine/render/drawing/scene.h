#pragma once

// A chart as plain figures, which Qt and the SVG writer only have to paint. Lengths are in pixels,
// with y downwards.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace opscope {

using Colour = std::uint32_t;  ///< 0xRRGGBB.

struct Pixel {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  Pixel centre() const { return {(left + right) / 2, (top + bottom) / 2}; }
  bool contains(const Pixel& pixel) const {
    return pixel.x >= left && pixel.x <= right && pixel.y >= top && pixel.y <= bottom;
  }
  Box grown(double margin) const {
    return {left - margin, top - margin, right + margin, bottom + margin};
  }
  /// The nearest place in it.
  Pixel nearest(const Pixel& pixel) const {
    return {std::min(std::max(pixel.x, left), right), std::min(std::max(pixel.y, top), bottom)};
  }
  std::vector<Pixel> outline() const {
    return {{left, top}, {right, top}, {right, bottom}, {left, bottom}, {left, top}};
  }
  bool overlaps(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

struct Patch {
  Box box;
  Colour colour = 0;
};

struct Path {
  std::vector<std::vector<Pixel>> strokes;
  Colour colour = 0;
  double width = 1;  ///< 0 for only the fill.
  bool is_dashed = false;
  double fill_opacity = 0;
};

struct Text {
  enum class Anchor : std::uint8_t { start, middle, end };

  Pixel place;  ///< Of the anchor, halfway up the capitals.
  std::string words;
  Anchor anchor = Anchor::start;
  Colour colour = 0;
  double size = 0;
  bool is_bold = false;
  double degrees = 0;  ///< Clockwise, about the anchor.

  /// How far the baseline lies below `place`.
  double drop() const { return 0.36 * size; }
};

using Figure = std::variant<Patch, Path, Text>;

/// What the pointer can be over.
struct Target {
  Box box;
  std::optional<std::size_t> position;  ///< Of a case.
  std::string text;                     ///< For a tooltip.
  std::string series;                   ///< If it is an entry of the legend.
  std::string group;                    ///< If it stands for a group of layers.
};

struct Scene {
  Box whole;
  Colour background = 0;
  std::vector<Figure> frame;
  std::vector<Figure> data;  ///< Above the frame. Only a screen needs to clip it.
  Box clip;
  Box plot;  ///< Within the axes.
  std::vector<Target> targets;
  double content_height = 0;  ///< What the rows of bars need. 0 for other charts.
  std::size_t pages = 1;
  bool has_log_values = false;
};

}  // namespace opscope
