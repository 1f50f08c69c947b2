#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/render/drawing/captions.h"
#include "engine/render/drawing/plane.h"
#include "engine/render/drawing/text_width.h"

// What lies over the data of a chart of lines.
namespace opscope {
namespace {

class Annotator {
 public:
  Annotator(Canvas& canvas, const Ranges& axes, std::size_t points)
      : canvas_(canvas),
        chart_(canvas.chart),
        scene_(canvas.scene),
        plot_(canvas.scene.plot),
        axes_(axes),
        font_(canvas.sheet.font),
        points_(points),
        taken_(plot_, 4) {}

  void draw() {
    find_dots();
    add_marks();
    add_arrows();
    ring_the_selected();
    name_points();
    add_guides();
  }

 private:
  /// A point that is in view.
  struct Dot {
    const Point* point;
    Pixel place;
  };

  Pixel place_of(const Point& point) const { return {axes_.x(point.x), axes_.y(point.y)}; }

  void find_dots() {
    for (std::size_t series = 0; series < chart_.lines.size(); ++series) {
      const Line& line = chart_.lines[series];
      if (line.style == Line::Style::guide) {
        joins_.push_back({place_of(line.points.front()), place_of(line.points.back())});
      }
      if (canvas_.is_hidden(series) || line.style == Line::Style::guide ||
          line.style == Line::Style::area) {
        continue;
      }
      const bool is_joined = line.style == Line::Style::joined && points_ <= most_detailed_points;
      for (const Point& point : line.points) {
        if (!is_joined && !axes_.hold(point.x, point.y)) {
          continue;
        }
        const Pixel place = place_of(point);
        if (is_joined && joins_.size() < most_detailed_points && &point != line.points.data() &&
            !point.follows_a_gap) {
          joins_.push_back({place_of(*(&point - 1)), place});
        }
        if (plot_.contains(place)) {
          dots_.push_back({&point, place});
          taken_.admits(place);
        }
      }
    }
  }

  void add_marks() {
    constexpr std::size_t most_dashed = 300;
    const std::vector<std::string>& notes = canvas_.footnotes;
    Path lines{.colour = canvas_.shade(0.5), .is_dashed = chart_.marks.size() < most_dashed};
    double last = -1;
    double free_from = 0;
    for (const Mark& mark : chart_.marks) {
      const double x = axes_.x(mark.x);
      if (x < std::max(plot_.left, last + 3) || x > plot_.right) {
        continue;
      }
      last = x;
      lines.strokes.push_back({{x, plot_.top}, {x, plot_.bottom}});
      scene_.targets.push_back({{x - 4, plot_.top - font_, x + 4, plot_.bottom}, {}, mark.text});
      if (const auto note = std::ranges::find(notes, mark.text);
          note != notes.end() && x >= free_from) {
        scene_.frame.emplace_back(canvas_.text({x, plot_.top - 0.7 * font_},
                                               fmt::format("[{}]", note - notes.begin() + 1),
                                               Text::Anchor::middle, 0.8));
        free_from = x + 2 * font_;
      }
    }
    scene_.data.emplace_back(std::move(lines));
  }

  /// Up is faster. Of a crowd, only some get theirs.
  void add_arrows() {
    std::array arrows{Path{.colour = styles_for(std::array<std::string, 1>{"faster"})[0].colour},
                      Path{.colour = styles_for(std::array<std::string, 1>{"slower"})[0].colour}};
    Crowd crowd(plot_, points_ > most_detailed_points ? 24 : 1);
    for (const auto& [point, place] : dots_) {
      if (!point->from || !crowd.admits(place)) {
        continue;
      }
      const Pixel start{axes_.x((*point->from)[0]), axes_.y((*point->from)[1])};
      const double angle = std::atan2(start.y - place.y, start.x - place.x);
      const auto back = [](Pixel from, double length, double way) {
        return Pixel{from.x + length * std::cos(way), from.y + length * std::sin(way)};
      };
      const Pixel tip = back(place, marker_radius(*point, points_, font_), angle);
      Path& path = arrows[start.y > place.y ? 0 : 1];
      path.width = points_ > most_detailed_points ? 1 : 1.6;
      path.strokes.push_back(clipped(start, tip, plot_));
      path.strokes.push_back(
          {back(tip, 0.6 * font_, angle - 0.45), tip, back(tip, 0.6 * font_, angle + 0.45)});
    }
    scene_.data.insert(scene_.data.end(), arrows.begin(), arrows.end());
  }

  void ring_the_selected() {
    Path rings{.colour = canvas_.sheet.ink};
    Crowd crowd(plot_, points_ > most_detailed_points ? 9 : 1);
    for (const auto& [point, place] : dots_) {
      if (canvas_.viewpoint.has_selected(point->position) && crowd.admits(place)) {
        const double reach = 1.3 * marker_radius(*point, points_, font_) + 2;
        rings.strokes.push_back(Box{place.x, place.y, place.x, place.y}.grown(reach).outline());
      }
    }
    scene_.data.emplace_back(std::move(rings));
  }

  /// The heaviest first. A closer look has room for more, and also names those without a label.
  void name_points() {
    constexpr std::size_t most_of_the_whole = 6;
    constexpr std::size_t most_of_a_part = 24;
    const bool is_close = canvas_.viewpoint.ranges.has_value();
    std::vector<Dot> named;
    std::ranges::copy_if(dots_, std::back_inserter(named), [&](const Dot& dot) {
      return !dot.point->label.empty() ||
             (is_close && !dot.point->text.empty() && dots_.size() <= 2 * most_of_a_part);
    });
    const auto tried = std::span(named).first(std::min(named.size(), 4 * most_of_a_part));
    std::ranges::partial_sort(named, named.begin() + std::ssize(tried), std::greater(),
                              [](const Dot& dot) { return dot.point->weight; });
    std::set<std::string> said;
    for (const Dot& dot : tried) {
      const Point& point = *dot.point;
      const std::string name =
          point.label.empty() ? point.text.substr(0, point.text.find('\n')) : point.label;
      if (labels_.size() < (is_close || point.weight == 0 ? most_of_a_part : most_of_the_whole) &&
          (said.insert(name).second || point.weight == 0)) {
        add_label(dot, elided(name, plot_.width() / 2, font_));
      }
    }
  }

  double cost_of(const Box& label) const {
    const bool is_crossed = std::ranges::any_of(
        joins_, [&](const auto& ends) { return !clipped(ends[0], ends[1], label).empty(); });
    const bool is_free =
        plot_.contains({label.left, label.top}) && plot_.contains({label.right, label.bottom}) &&
        std::ranges::none_of(labels_, [&](const Box& other) { return other.overlaps(label); });
    return is_free ? (is_crossed ? 0.8 : 0) + taken_.count_in(label.grown(1)) : HUGE_VAL;
  }

  /// Beside its point, where it covers the fewest others, and no line if it can. A thin line leads
  /// to it.
  void add_label(const Dot& dot, const std::string& words) {
    const Pixel& place = dot.place;
    const double radius = marker_radius(*dot.point, points_, font_);
    const double gap = radius + 0.6 * font_;
    const double width = text_width(words, font_);
    std::optional<Box> best;
    double least = INFINITY;
    for (const double rise : {0, 1, -1, 2, -2, 3, -3, 4, -4}) {
      for (const double left : {place.x + gap, place.x - gap - width}) {
        const double y = place.y - 1.2 * rise * font_;
        const Box box{left, y - 0.6 * font_, left + width, y + 0.6 * font_};
        const double distance = 0.3 * std::abs(rise);
        if (const double cost = distance < least ? distance + cost_of(box) : least; cost < least) {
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
      if (taken_.count_in(best->grown(0.3 * font_)) > 0) {  // The points show faintly through.
        scene_.data.emplace_back(
            Path{{best->grown(1).outline()}, scene_.background, 0, false, 0.8});
      }
      scene_.data.emplace_back(
          canvas_.text(end, words, is_right ? Text::Anchor::start : Text::Anchor::end));
    }
  }

  void add_guides() {
    CaptionSpace space{{plot_.left, plot_.top}, {plot_.right, plot_.bottom}, 1.3 * font_};
    Crowd sparse(plot_, points_ > most_detailed_points ? 30 : 12);
    for (const Dot& dot : dots_) {
      if (sparse.admits(dot.place)) {
        space.dots.push_back(dot.place);
      }
    }
    for (const Box& label : labels_) {
      for (int step = 0; step * 12 < label.width(); ++step) {
        space.dots.push_back({label.left + step * 12, label.centre().y});
      }
    }
    std::vector<GuideCaption> guides;
    std::vector<std::string> names;
    for (std::size_t i = chart_.lines.size() - chart_.guides(); i < chart_.lines.size(); ++i) {
      const std::vector<Point>& ends = chart_.lines[i].points;
      const std::vector<Pixel> part = clipped(place_of(ends.front()), place_of(ends.back()), plot_);
      const double width = text_width(chart_.series[i], font_) + 4;
      scene_.data.emplace_back(Path{{part}, canvas_.shade(0.6), 1, true});
      if (!part.empty() && std::hypot(part[1].x - part[0].x, part[1].y - part[0].y) > width) {
        guides.push_back({part[0], part[1], width});
        names.push_back(chart_.series[i]);
      }
    }
    for (std::size_t i = 0; const auto& [centre, degrees] : place_captions(guides, space)) {
      Text caption = canvas_.text(centre, names[i++], Text::Anchor::middle, 0.7);
      caption.degrees = degrees;
      scene_.data.emplace_back(std::move(caption));
    }
  }

  Canvas& canvas_;
  const Chart& chart_;
  Scene& scene_;
  Box plot_;
  Ranges axes_;
  double font_;
  std::size_t points_;
  Crowd taken_;
  std::vector<Dot> dots_;
  std::vector<std::array<Pixel, 2>> joins_;  ///< And the guides.
  std::vector<Box> labels_;
};

}  // namespace

void annotate_lines(Canvas& canvas, const Ranges& axes, std::size_t points) {
  Annotator(canvas, axes, points).draw();
}

}  // namespace opscope
