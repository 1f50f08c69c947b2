#include "engine/render/drawing/captions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/base/names.h"

namespace opscope {
namespace {

/// Distances along a line from its left end, and above it.
struct LineFrame {
  explicit LineFrame(const GuideCaption& line)
      : origin(line.from),
        angle(std::atan2(line.to.y - line.from.y, line.to.x - line.from.x)),
        length(std::hypot(line.to.x - line.from.x, line.to.y - line.from.y)) {}

  Pixel at(double along, double above) const {
    return {origin.x + along * cosine + above * sine, origin.y + along * sine - above * cosine};
  }
  double along(const Pixel& pixel) const {
    return (pixel.x - origin.x) * cosine + (pixel.y - origin.y) * sine;
  }
  double above(const Pixel& pixel) const {
    return (pixel.x - origin.x) * sine - (pixel.y - origin.y) * cosine;
  }

  Pixel origin;
  double angle;
  double length;
  double sine = std::sin(angle);
  double cosine = std::cos(angle);
};

/// Something that a caption should keep clear of.
struct Obstacle {
  Pixel place;
  double radius;
  double cost;
};

/// Covers a stretch that runs parallel to a line.
void add_stretch(const LineFrame& line, double from, double length, double above, Obstacle kind,
                 std::vector<Obstacle>& obstacles) {
  const int steps = static_cast<int>(std::clamp(length / 6, 1.0, 400.0));
  for (int step = 0; step <= steps; ++step) {
    kind.place = line.at(from + length * step / steps, above);
    obstacles.push_back(kind);
  }
}

struct Spot {
  double along = 0;  ///< Of the text's middle, like the next.
  double above = 0;
};

double cost_of(const Spot& spot, const LineFrame& line, double width, const CaptionSpace& space,
               const std::vector<Obstacle>& obstacles) {
  constexpr double cost_of_leaving = 1e6;
  double cost = 0;
  for (const double end : {-width / 2, width / 2}) {
    const Pixel corner = line.at(spot.along + end, 2 * spot.above);
    const bool is_inside = corner.x >= space.top_left.x && corner.x <= space.bottom_right.x &&
                           corner.y >= space.top_left.y && corner.y <= space.bottom_right.y;
    cost += is_inside ? 0 : cost_of_leaving;
  }
  for (const auto& [place, radius, obstacle_cost] : obstacles) {
    const bool is_covered =
        std::abs(line.along(place) - spot.along) < width / 2 + radius &&
        std::abs(line.above(place) - spot.above) < 0.4 * space.text_height + radius;
    cost += is_covered ? obstacle_cost : 0;
  }
  return cost;
}

Spot best_spot(const LineFrame& line, double width, const CaptionSpace& space,
               const std::vector<Obstacle>& obstacles) {
  constexpr int steps = 60;
  const double room = std::max(line.length - width, 0.0);
  Spot best;
  double least = INFINITY;
  for (const double side : {1, -1}) {
    for (int step = 0; step <= steps; ++step) {
      // The open end comes first: a level line's right, and a rising one's left.
      const Spot spot{width / 2 + room * (line.angle == 0 ? steps - step : step) / steps,
                      side * space.text_height / 2};
      if (const double cost = cost_of(spot, line, width, space, obstacles); cost < least) {
        least = cost;
        best = spot;
      }
    }
  }
  return best;
}

}  // namespace

std::vector<CaptionPlace> place_captions(const std::vector<GuideCaption>& captions,
                                         const CaptionSpace& space) {
  auto obstacles =
      mapped<Obstacle>(space.dots, [&](const Pixel& dot) { return Obstacle{dot, 4, 30}; });
  for (const GuideCaption& caption : captions) {
    const LineFrame line(caption);
    add_stretch(line, 0, line.length, 0, {.radius = 0, .cost = 1}, obstacles);
  }
  std::vector<CaptionPlace> places;
  for (const GuideCaption& caption : captions) {
    const LineFrame line(caption);
    const Spot spot = best_spot(line, caption.width, space, obstacles);
    add_stretch(line, spot.along - caption.width / 2, caption.width, spot.above,
                {.radius = space.text_height / 2, .cost = 1000}, obstacles);
    places.push_back({line.at(spot.along, spot.above), line.angle * 180 / std::numbers::pi});
  }
  return places;
}

}  // namespace opscope
