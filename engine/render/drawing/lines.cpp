#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "engine/base/names.h"
#include "engine/render/drawing/canvas.h"
#include "engine/render/drawing/captions.h"
#include "engine/render/drawing/text_width.h"

namespace opscope {
namespace {

/// Beyond these many points, they are small squares without intervals, which paint quickly.
constexpr std::size_t most_detailed_points = 1000;
constexpr std::size_t most_marks = 300;

/// With some room at both ends.
Scale scale_for(const std::vector<double>& values, bool is_logarithmic) {
  if (values.empty()) {
    return {1, 2, is_logarithmic};
  }
  const auto [low, high] = std::ranges::minmax(values);
  if (high > low) {
    return Scale{low, high, is_logarithmic}.part(-0.05, 1.05);
  }
  return is_logarithmic ? Scale{low / 2, 2 * low, true} : Scale{low - 1, low + 1};
}

/// Remembers which cells of a grid have a point, since more would not show.
class Crowd {
 public:
  Crowd(const Box& area, double cell)
      : area_(area),
        cell_(cell),
        columns_(static_cast<std::size_t>(area.width() / cell) + 1),
        taken_(columns_ * (static_cast<std::size_t>(area.height() / cell) + 1)) {}

  /// Returns whether it is in the area, and the first in its cell.
  bool admits(const Pixel& place) {
    if (!area_.contains(place)) {
      return false;
    }
    const auto column = static_cast<std::size_t>((place.x - area_.left) / cell_);
    const auto row = static_cast<std::size_t>((place.y - area_.top) / cell_);
    return std::exchange(taken_[row * columns_ + column], 1) == 0;
  }

 private:
  Box area_;
  double cell_;
  std::size_t columns_;
  std::vector<char> taken_;
};

class LineLayout {
 public:
  explicit LineLayout(Canvas& canvas)
      : canvas_(canvas), chart_(canvas.chart), scene_(canvas.scene), font_(canvas.sheet.font) {}

  void draw() {
    add_footnotes();
    fit_ranges();
    add_axes();
    add_marks();
    Crowd crowd(scene_.plot, 3);
    for (std::size_t series = 0; series < chart_.lines.size(); ++series) {
      if (!canvas_.is_hidden(series)) {
        add_line(series);
        add_points(series, crowd);
      }
    }
    add_point_labels();
    name_guides();
  }

 private:
  Pixel place_of(const Point& point) const { return {x_(point.x), y_(point.y)}; }

  /// Marks with one text share a number. The rest of many are left to the tooltips.
  void add_footnotes() {
    const auto most = static_cast<std::size_t>(std::max(canvas_.room.height() / font_ / 6, 1.0));
    for (const Mark& mark : std::views::reverse(chart_.marks)) {
      if (footnotes_.size() < most) {
        add_once(footnotes_, mark.text);
      }
    }
    std::ranges::reverse(footnotes_);
    for (std::size_t number = footnotes_.size(); number > 0; --number) {
      canvas_.add_footnote(fmt::format("[{}] {}", number, footnotes_[number - 1]), 2);
    }
    canvas_.room.top += chart_.marks.empty() ? 0 : 1.2 * font_;
  }

  /// A wild interval runs to the edge rather than flattening the lines.
  void fit_ranges() {
    std::vector<double> across;
    std::vector<double> values;
    std::vector<double> up;
    for (std::size_t series = 0; series < chart_.lines.size(); ++series) {
      for (const Point& point : chart_.lines[series].points) {
        across.push_back(point.x);
        if (point.y > 0 && !canvas_.is_hidden(series)) {
          values.push_back(point.y);
          up.insert(up.end(), {point.y, std::clamp(point.high, point.y, 1.5 * point.y)});
        }
      }
    }
    std::ranges::copy(std::views::keys(chart_.x_ticks), std::back_inserter(across));
    is_crowded_ = values.size() > most_detailed_points;
    const Spread spread = spread_of(values);
    scene_.has_log_values = chart_.log_values.value_or(spread.is_wide || spread.cut.has_value());
    x_ = scale_for(across, chart_.log_x);
    y_ = scene_.has_log_values ? scale_for(up, true).part(0, 1.04)
                               : Scale{0, up.empty() ? 1 : 1.08 * std::ranges::max(up)};
    const Zoom& zoom = canvas_.viewpoint.zoom;
    x_ = x_.part(zoom.x, zoom.x + zoom.size);
    y_ = y_.part(zoom.y, zoom.y + zoom.size);
  }

  void add_axes() {
    std::ptrdiff_t breaks = 0;
    for (const auto& [x, words] : chart_.x_ticks) {
      breaks = std::max(breaks, std::ranges::count(words, '\n'));
    }
    Box& plot = scene_.plot = canvas_.room;
    plot.bottom = std::max(plot.bottom - canvas_.axis_height(breaks + 1), plot.top + 1);
    std::tie(y_.from, y_.to) = std::pair(plot.bottom, plot.top);
    const Ticks up = y_.ticks(3 * font_);
    plot.left = std::min(plot.left + canvas_.axis_width(up), plot.right - 1);
    std::tie(x_.from, x_.to) = std::pair(plot.left, plot.right);
    scene_.clip = plot;
    canvas_.add_left_axis(y_, up, chart_.axis, true);
    canvas_.add_bottom_axis(x_, chart_.x_ticks.empty() ? x_.ticks(6 * font_) : chart_.x_ticks,
                            chart_.x_axis, true);
  }

  void add_marks() {
    const Box& plot = scene_.plot;
    Path lines{.colour = canvas_.shade(0.5), .is_dashed = chart_.marks.size() < most_marks};
    double last = -1;
    double free_from = 0;
    for (const Mark& mark : chart_.marks) {
      const double x = x_(mark.x);
      if (x < std::max(plot.left, last + 3) || x > plot.right) {
        continue;
      }
      last = x;
      lines.strokes.push_back({{x, plot.top}, {x, plot.bottom}});
      scene_.targets.push_back({{x - 4, plot.top - font_, x + 4, plot.bottom}, {}, mark.text});
      if (const auto note = std::ranges::find(footnotes_, mark.text);
          note != footnotes_.end() && x >= free_from) {
        scene_.frame.emplace_back(canvas_.text({x, plot.top - 0.7 * font_},
                                               fmt::format("[{}]", note - footnotes_.begin() + 1),
                                               Text::Anchor::middle, 0.8));
        free_from = x + 2 * font_;
      }
    }
    scene_.data.emplace_back(std::move(lines));
  }

  void add_line(std::size_t series) {
    const Line& line = chart_.lines[series];
    const SeriesStyle& style = canvas_.styles[series];
    // Among so many points, lines would only hide them.
    if (line.style == Line::Style::dots || (is_crowded_ && line.style == Line::Style::joined)) {
      return;
    }
    std::vector<Pixel> stroke;
    for (const Point& point : line.points) {
      const Pixel place = place_of(point);
      if (line.style == Line::Style::area && !stroke.empty()) {
        const Pixel step{(stroke.back().x + place.x) / 2, stroke.back().y};
        stroke.insert(stroke.end(), {step, {step.x, place.y}});
      }
      stroke.push_back(place);
    }
    if (line.style == Line::Style::guide) {
      scene_.data.emplace_back(Path{{stroke}, canvas_.shade(0.6), 1, true});
    } else {
      strokes_.push_back(stroke);
      scene_.data.emplace_back(Path{{stroke},
                                    style.colour,
                                    line.points.size() > 100 ? 1.0 : 2.0,
                                    style.pattern % 2 == 1,
                                    line.style == Line::Style::area ? 0.3 : 0});
    }
  }

  void add_points(std::size_t series, Crowd& crowd) {
    const Line& line = chart_.lines[series];
    if (line.style == Line::Style::guide || line.style == Line::Style::area) {
      return;
    }
    const Colour colour = canvas_.styles[series].colour;
    Path intervals{.colour = colour};
    std::vector<Pixel> places;
    for (const Point& point : line.points) {
      const auto [x, y] = place_of(point);
      if (point.position && point.position == canvas_.viewpoint.selected) {
        scene_.data.emplace_back(
            Patch{{x - 9, y - 9, x + 9, y + 9},
                  blend(canvas_.sheet.background, canvas_.sheet.highlight, 0.5)});
      }
      if (is_crowded_ ? !crowd.admits({x, y}) : !scene_.plot.contains({x, y})) {
        continue;
      }
      scene_.targets.push_back({{x - 8, y - 8, x + 8, y + 8}, point.position, point.text});
      dots_.push_back({x, y});
      if (is_crowded_) {
        scene_.data.emplace_back(Patch{{x - 1.5, y - 1.5, x + 1.5, y + 1.5}, colour});
        continue;
      }
      places.push_back({x, y});
      if (point.high > point.low) {
        intervals.strokes.push_back({{x, y_.clamped(point.low)}, {x, y_.clamped(point.high)}});
      }
    }
    scene_.data.emplace_back(std::move(intervals));
    scene_.data.emplace_back(
        canvas_.markers(places, series, (places.size() > 100 ? 0.18 : 0.32) * font_));
  }

  bool is_crossed(const Box& box) const {
    return std::ranges::any_of(strokes_, [&](const std::vector<Pixel>& stroke) {
      return std::ranges::adjacent_find(stroke, [&](const Pixel& from, const Pixel& to) {
               const double left = std::max(box.left, from.x);
               const double right = std::min(box.right, to.x);
               const double slope = (to.y - from.y) / (to.x - from.x);
               const auto [top, bottom] = std::minmax(
                   {from.y + slope * (left - from.x), from.y + slope * (right - from.x)});
               return left < right && top < box.bottom && bottom > box.top;
             }) != stroke.end();
    });
  }

  /// Beside its point, where it covers the fewest others, and no line if it can. A thin line leads
  /// to one that is farther.
  void add_point_label(const Point& point) {
    const Pixel place = place_of(point);
    const std::string words = elided(point.label, scene_.plot.width() / 2, font_);
    const double width = text_width(words, font_);
    std::optional<Box> best;
    double least = INFINITY;
    for (const double rise : {0, 1, -1, 2, -2, 3, -3, 4, -4}) {
      for (const double left : {place.x + 0.7 * font_, place.x - 0.7 * font_ - width}) {
        const double y = place.y - 1.2 * rise * font_;
        const Box box{left, y - 0.6 * font_, left + width, y + 0.6 * font_};
        const Box around{box.left - 3, box.top - 3, box.right + 3, box.bottom + 3};
        const double cost = 0.3 * std::abs(rise) + (is_crossed(box) ? 0.8 : 0) +
                            static_cast<double>(std::ranges::count_if(
                                dots_, [&](const Pixel& dot) { return around.contains(dot); }));
        if (cost < least && scene_.plot.contains({box.left, box.top}) &&
            scene_.plot.contains({box.right, box.bottom}) &&
            std::ranges::none_of(labels_, [&](const Box& other) { return other.overlaps(box); })) {
          std::tie(least, best) = std::pair(cost, box);
        }
      }
    }
    if (best) {
      labels_.push_back(*best);
      const bool is_right = best->left > place.x;
      const Pixel end{is_right ? best->left : best->right, best->centre().y};
      scene_.data.emplace_back(
          Path{{{place, {end.x + (is_right ? -2 : 2), end.y}}}, canvas_.shade(0.45)});
      scene_.data.emplace_back(
          canvas_.text(end, words, is_right ? Text::Anchor::start : Text::Anchor::end));
    }
  }

  void add_point_labels() {
    for (std::size_t series = 0; series < chart_.lines.size(); ++series) {
      for (const Point& point : chart_.lines[series].points) {
        if (!point.label.empty() && !canvas_.is_hidden(series) &&
            scene_.plot.contains(place_of(point))) {
          add_point_label(point);
        }
      }
    }
  }

  void name_guides() {
    const Box& plot = scene_.plot;
    CaptionSpace space{{plot.left, plot.top}, {plot.right, plot.bottom}, 1.3 * font_};
    Crowd sparse(plot, 12);
    std::ranges::copy_if(dots_, std::back_inserter(space.dots),
                         [&](const Pixel& dot) { return sparse.admits(dot); });
    for (const Box& label : labels_) {
      for (int step = 0; step * 8 < label.width(); ++step) {
        space.dots.push_back({label.left + step * 8, label.centre().y});
      }
    }
    const std::size_t first = chart_.lines.size() - chart_.guides();
    std::vector<GuideCaption> guides;
    for (std::size_t series = first; series < chart_.lines.size(); ++series) {
      const std::vector<Point>& ends = chart_.lines[series].points;
      guides.push_back({place_of(ends.front()), place_of(ends.back()),
                        text_width(chart_.series[series], font_) + 4});
    }
    for (std::size_t series = first;
         const auto& [centre, degrees] : place_captions(guides, space)) {
      Text caption = canvas_.text(centre, chart_.series[series++], Text::Anchor::middle, 0.7);
      caption.degrees = degrees;
      scene_.data.emplace_back(std::move(caption));
    }
  }

  Canvas& canvas_;
  const Chart& chart_;
  Scene& scene_;
  double font_;
  Scale x_;
  Scale y_;
  bool is_crowded_ = false;
  std::vector<std::string> footnotes_;
  std::vector<Pixel> dots_;
  std::vector<std::vector<Pixel>> strokes_;  ///< Of the data, each from left to right.
  std::vector<Box> labels_;
};

}  // namespace

void draw_lines(Canvas& canvas) {
  LineLayout(canvas).draw();
}

}  // namespace opscope
