#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "engine/base/names.h"
#include "engine/render/drawing/canvas.h"
#include "engine/render/drawing/text_width.h"

namespace opscope {
namespace {

constexpr double text_gap = 5;
constexpr double bar_thickness = 0.8;  ///< Of a row.
constexpr double thickest_bar = 7;     ///< In sizes of the font.
/// A wild interval runs to the edge rather than shrinking all the bars.
constexpr double farthest_whisker = 1.3;

/// A chart's bars go from top to bottom, one to a row. Depths count rows.
struct BarRow {
  const BarGroup* group;
  const Bar* bar;
  double top;
};

/// Without the hidden series, and with gaps between groups of several bars.
std::vector<BarRow> bar_rows(const Chart& chart, const Viewpoint& viewpoint) {
  constexpr double gap = 0.4;
  auto is_hidden = mapped<bool>(
      chart.series, [&](const std::string& name) { return viewpoint.hidden.contains(name); });
  std::vector<BarRow> rows;
  bool has_several = false;
  for (const BarGroup& group : chart.groups) {
    for (const Bar& bar : group.bars) {
      if (!bar.parts.empty() || bar.series >= is_hidden.size() || !is_hidden[bar.series]) {
        has_several = has_several || (!rows.empty() && rows.back().group == &group);
        rows.push_back({&group, &bar, 0});
      }
    }
  }
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const bool has_gap = has_several && rows[i].group != rows[i - 1].group;
    rows[i].top = rows[i - 1].top + 1 + (has_gap ? gap : 0);
  }
  return rows;
}

/// From the top of the first to the bottom of the last.
double height_of(std::span<const BarRow> rows) {
  return rows.empty() ? 1 : rows.back().top + 1 - rows.front().top;
}

/// Pages that are at most `height` high. A group is parted only if it fills a page alone.
std::vector<std::span<const BarRow>> paginate(std::span<const BarRow> rows, double height) {
  std::vector<std::span<const BarRow>> pages;
  while (!rows.empty()) {
    std::size_t fitting = 1;
    while (fitting < rows.size() && height_of(rows.first(fitting + 1)) <= height) {
      ++fitting;
    }
    std::size_t whole = fitting;
    while (whole > 0 && whole < rows.size() && rows[whole].group == rows[whole - 1].group) {
      --whole;
    }
    pages.push_back(rows.first(whole > 0 ? whole : fitting));
    rows = rows.subspan(pages.back().size());
  }
  return pages;
}

class BarLayout {
 public:
  explicit BarLayout(Canvas& canvas)
      : canvas_(canvas),
        scene_(canvas.scene),
        font_(canvas.sheet.font),
        diverges_(canvas.chart.kind == Chart::Kind::speedups),
        rows_(bar_rows(canvas.chart, canvas.viewpoint)) {
    if (canvas.chart.kind == Chart::Kind::waterfall) {
      place_steps();
    }
  }

  void draw() {
    double widest = 0;
    for (const BarGroup& group : canvas_.chart.groups) {
      widest = std::max(widest, text_width(group.label, font_));
    }
    label_width_ = std::min(widest, 0.4 * canvas_.room.width());
    scene_.plot = canvas_.room;
    scene_.plot.left += label_width_ + 2 * text_gap;
    scene_.plot.bottom = std::max(scene_.plot.bottom - canvas_.axis_height(), scene_.plot.top + 1);
    const std::span<const BarRow> shown = canvas_.sheet.is_screen ? scrolled_rows() : page_rows();
    scene_.clip = {0, scene_.plot.top, canvas_.sheet.width, scene_.plot.bottom};
    steps_.empty() ? fit_values() : fit_steps();
    add_axis();
    for (const BarRow& row : shown) {
      add_row(row);
    }
    add_labels(shown);
  }

 private:
  /// From here on the rows have bars whose values are where they end.
  void place_steps() {
    steps_.reserve(rows_.size());
    for (double level = 0; BarRow & row : rows_) {
      Bar& step = steps_.emplace_back(*row.bar);
      step.start = row.group == &canvas_.chart.groups.back() && !step.position ? 0 : level;
      step.value = level = *step.start + step.value.value_or(0);
      row.bar = &step;
    }
  }

  void fit_steps() {
    x_ = {0, 0, false, scene_.plot.left, scene_.plot.right};
    for (const Bar& step : steps_) {
      x_.low = std::min(x_.low, end_of(step));
      x_.high = std::max(x_.high, end_of(step));
    }
    x_.high = x_.high > x_.low ? x_.high : 1;
    make_room_for_texts();
  }

  std::span<const BarRow> scrolled_rows() {
    Box& plot = scene_.plot;
    row_height_ = std::max(plot.height() / height_of(rows_), 1.5 * font_);
    scene_.content_height = row_height_ * height_of(rows_);
    const double scroll =
        std::max(std::min(canvas_.viewpoint.scroll, scene_.content_height - plot.height()), 0.0);
    first_row_y_ = plot.top - scroll;
    const auto from = [&](double y) {
      return std::ranges::lower_bound(rows_, y / row_height_, {}, &BarRow::top);
    };
    return {from(scroll - row_height_), from(scroll + plot.height())};
  }

  std::span<const BarRow> page_rows() {
    Box& plot = scene_.plot;
    const double usual_height = 1.3 * font_;
    const double tight_height = 1.1 * font_;  // If that saves a second page.
    const double least_height =
        tight_height * height_of(rows_) <= plot.height() ? tight_height : usual_height;
    const auto pages = paginate(rows_, plot.height() / least_height);
    scene_.content_height = usual_height * height_of(rows_);
    if (pages.empty()) {
      return {};
    }
    scene_.pages = pages.size();
    const std::span<const BarRow> page = pages.at(canvas_.viewpoint.page);
    row_height_ = std::max(plot.height() / height_of(rows_), least_height);
    const double height = row_height_ * height_of(page);
    if (pages.size() > 1) {
      scene_.frame.emplace_back(canvas_.text(
          {canvas_.room.left, canvas_.room.bottom - 0.75 * font_},
          fmt::format("Page {} of {}", canvas_.viewpoint.page + 1, pages.size()), {}, 0.7));
    }
    plot.bottom = plot.top + height;
    first_row_y_ = plot.top - row_height_ * page.front().top;
    return page;
  }

  /// The bar's value, or where it is cut off.
  double end_of(const Bar& bar) const {
    return std::min(bar.value.value_or(start()), cut_.value_or(INFINITY));
  }
  double start() const {
    if (!steps_.empty()) {
      return 0;
    }
    return diverges_ ? 1 : x_.low;
  }
  bool goes_left(const Bar& bar) const {
    return bar.start ? bar.value < bar.start : diverges_ && bar.value.value_or(1) < 1;
  }

  /// The axis is the same for all rows, so that it stays as they scroll or fill other pages.
  void fit_values() {
    std::vector<double> values;
    for (const BarRow& row : rows_) {
      if (row.bar->value > 0) {
        values.push_back(*row.bar->value);
      }
    }
    const Spread spread = spread_of(values);
    const bool is_logarithmic =
        diverges_ || (!values.empty() && canvas_.chart.log_values.value_or(spread.is_wide));
    cut_ = is_logarithmic ? std::nullopt : spread.cut;
    scene_.has_log_values = is_logarithmic;
    x_ = {0, values.empty() ? 1.0 : 0.0, is_logarithmic, scene_.plot.left, scene_.plot.right};
    if (diverges_) {
      constexpr double least_reach = 1.1;  // Or a change of 1% would fill the chart.
      std::tie(x_.low, x_.high) = std::pair(1 / least_reach, least_reach);
    } else if (is_logarithmic) {
      x_.low = std::ranges::min(values) / 2;
    }
    for (const BarRow& row : rows_) {
      if (const Bar& bar = *row.bar; bar.value > 0) {
        const double end = end_of(bar);
        x_.high = std::max(
            x_.high, end < bar.value ? end : std::clamp(bar.high, end, farthest_whisker * end));
        x_.low =
            diverges_ ? std::min(x_.low, std::clamp(bar.low, end / farthest_whisker, end)) : x_.low;
      }
    }
    make_room_for_texts();
    const double zoom = canvas_.viewpoint.zoom;
    const double anchor = x_.share_of(start());
    x_ = x_.part(anchor * (1 - zoom), anchor + (1 - anchor) * zoom);
  }

  /// Each step widens the range by what the texts still lack, and so moves the bars inwards.
  void make_room_for_texts() {
    constexpr int steps = 4;
    const double width = scene_.plot.width();
    std::vector<std::pair<double, double>> texts;  // Where each starts, and how far it reaches.
    texts.reserve(rows_.size());
    for (const BarRow& row : rows_) {
      const double reach = std::min((text_width(row.bar->text, font_) + 2 * text_gap) / width, 0.4);
      texts.emplace_back(x_.share_of(end_of(*row.bar)), goes_left(*row.bar) ? -reach : reach);
    }
    double first = 0;
    double last = 1;
    for (int step = 0; step < steps; ++step) {
      const double span = last - first;
      for (const auto& [share, reach] : texts) {
        first = std::min(first, share + reach * span);
        last = std::max(last, share + reach * span);
      }
    }
    x_ = x_.part(diverges_ || !steps_.empty() ? first : 0, last);
  }

  void add_axis() {
    std::string title = canvas_.chart.axis;
    title += x_.is_logarithmic && !diverges_ ? ", on a log scale" : "";
    Ticks ticks = diverges_ ? x_.speedup_ticks(7.5 * font_) : x_.ticks(6 * font_);
    std::erase_if(ticks, [&](const auto& tick) {
      const bool is_stacked = !rows_.empty() && !rows_.front().bar->parts.empty();
      return (cut_ && tick.first > *cut_ / 1.1) || (is_stacked && tick.first > 100);
    });
    canvas_.add_bottom_axis(x_, ticks, title, true);
    const double origin = x_(start());
    scene_.frame.emplace_back(
        Path{{{{origin, scene_.plot.top}, {origin, scene_.plot.bottom}}}, canvas_.shade(0.55)});
  }

  Box band_of(const BarRow& row) const {
    const double top = first_row_y_ + row_height_ * row.top;
    return {0, top, canvas_.sheet.width, top + row_height_};
  }

  void add_row(const BarRow& row) {
    const Bar& bar = *row.bar;
    const Box band = band_of(row);
    if (canvas_.viewpoint.has_selected(bar.position)) {
      scene_.data.emplace_back(
          Patch{band, blend(canvas_.sheet.background, canvas_.sheet.highlight, 0.28)});
    }
    const double half = std::min(bar_thickness * row_height_, thickest_bar * font_) / 2;
    const auto [left, right] =
        std::minmax({x_.clamped(bar.start.value_or(start())), x_.clamped(end_of(bar))});
    const Box box{left, band.centre().y - half, right, band.centre().y + half};
    if (!bar.parts.empty()) {
      add_parts(bar, box);
    } else if (bar.value) {
      add_bar(bar, box);
    }
    add_text(bar, box);
    if (canvas_.sheet.is_screen) {
      const bool has_series = bar.parts.empty() && canvas_.chart.series.size() > 1;
      scene_.targets.push_back(
          {{band.left, std::max(band.top, scene_.plot.top), band.right,
            std::min(band.bottom, scene_.plot.bottom)},
           bar.position,
           fmt::format("{}\n{}{}", row.group->label,
                       has_series ? canvas_.chart.series[bar.series] + ": " : "", bar.text),
           "",
           canvas_.chart.is_summary ? row.group->label : ""});
    }
  }

  void add_bar(const Bar& bar, const Box& box) {
    if (bar.disturbed) {
      // It keeps its stripes, which tell apart the series of one colour.
      std::vector<Figure> solid;
      canvas_.fill(solid, box, bar.series);
      if (const auto* const stripes = std::get_if<Path>(&solid.back())) {
        scene_.data.emplace_back(Path{stripes->strokes, canvas_.styles[bar.series].colour, 0.7});
      }
      scene_.data.emplace_back(
          Path{{box.outline()}, canvas_.styles[bar.series].colour, 1.5, true, 0.15});
    } else {
      canvas_.fill(scene_.data, box, bar.series);
    }
    if (end_of(bar) < bar.value) {
      const double x = box.right - 1.2 * font_;  // A gap says that the bar goes on.
      scene_.data.emplace_back(Path{{{{x - 3, box.bottom + 1}, {x + 3, box.top - 1}},
                                     {{x + 3, box.bottom + 1}, {x + 9, box.top - 1}}},
                                    canvas_.sheet.background,
                                    3});
    } else if (bar.high > bar.low) {
      // Along the lower edge, so that the text can stand at the bar's end.
      const double low = x_.clamped(bar.low);
      const double high = x_.clamped(bar.high);
      const double y = box.bottom;
      Path whisker{{{{low, y}, {high, y}}}, canvas_.shade(0.85)};
      for (const double end : {bar.low, bar.high}) {
        if (x_.low <= end && end <= x_.high) {  // One without a cap goes on beyond the chart.
          whisker.strokes.push_back({{x_(end), y - 1}, {x_(end), y + 2}});
        }
      }
      scene_.data.emplace_back(std::move(whisker));
    }
  }

  void add_parts(const Bar& bar, const Box& whole) {
    double before = 0;
    for (std::size_t series = 0; series < bar.parts.size(); before += bar.parts[series++]) {
      const Box box{x_.clamped(before), whole.top, x_.clamped(before + bar.parts[series]),
                    whole.bottom};
      if (canvas_.is_hidden(series) || box.width() <= 0) {
        continue;
      }
      canvas_.fill(scene_.data, box, series);
      const std::string share = fmt::format("{:.0f}%", bar.parts[series]);
      if (const double width = text_width(share, font_) + 4; width < box.width()) {
        const auto [x, y] = box.centre();
        scene_.data.emplace_back(
            Patch{{x - width / 2, y - 0.55 * font_, x + width / 2, y + 0.55 * font_},
                  canvas_.styles[series].colour});  // It hides any stripes.
        Text text = canvas_.text(box.centre(), share, Text::Anchor::middle);
        text.colour = 0x000000;
        scene_.data.emplace_back(std::move(text));
      }
      if (scene_.plot.contains(box.centre())) {
        scene_.targets.push_back({box, {}, canvas_.chart.series[series] + ": " + share});
      }
    }
  }

  void add_text(const Bar& bar, const Box& box) {
    const Box& plot = scene_.plot;
    // The words of a bar that has no value go on the side that has more room, and may reach over.
    const bool is_left = bar.value ? goes_left(bar) : box.left > plot.centre().x;
    const std::string words =
        elided(bar.text, bar.value ? 0.6 * plot.width() : plot.width() - text_gap, font_);
    const double width = text_width(words, font_);
    const double left = std::clamp(is_left ? box.left - text_gap - width : box.right + text_gap,
                                   plot.left, std::max(plot.left, plot.right - width));
    const Pixel place{is_left ? left + width : left, box.centre().y - 0.5};
    Text text = canvas_.text(place, words, is_left ? Text::Anchor::end : Text::Anchor::start,
                             bar.value ? 1 : 0.65);
    text.colour = bar.alarms ? alarm_colour : text.colour;
    scene_.data.emplace_back(std::move(text));
  }

  void add_labels(std::span<const BarRow> shown) {
    while (!shown.empty()) {
      const BarGroup* const group = shown.front().group;
      const auto count = static_cast<std::size_t>(
          std::ranges::find_if(shown, [&](const BarRow& row) { return row.group != group; }) -
          shown.begin());
      const Box band{0, band_of(shown.front()).top, 0, band_of(shown[count - 1]).bottom};
      const double step = 1.25 * font_;
      const std::vector<std::string> lines =
          wrapped(group->label, label_width_, font_, false,
                  static_cast<std::size_t>(std::clamp(band.height() / step, 1.0, 4.0)));
      double y = band.centre().y - 0.5 - step * (static_cast<double>(lines.size()) - 1) / 2;
      for (const std::string& line : lines) {
        scene_.data.emplace_back(
            canvas_.text({scene_.plot.left - 2 * text_gap, y}, line, Text::Anchor::end));
        y += step;
      }
      shown = shown.subspan(count);
    }
  }

  Canvas& canvas_;
  Scene& scene_;
  double font_;
  bool diverges_;
  std::vector<BarRow> rows_;
  std::vector<Bar> steps_;  ///< Of a waterfall.
  double label_width_ = 0;
  double row_height_ = 1;
  double first_row_y_ = 0;  ///< Of the chart's first row, which may be out of sight.
  Scale x_;
  std::optional<double> cut_;
};

}  // namespace

void draw_bars(Canvas& canvas) {
  BarLayout(canvas).draw();
}

std::optional<double> depth_of(const Chart& chart, const Viewpoint& viewpoint,
                               std::size_t position) {
  const std::vector<BarRow> rows = bar_rows(chart, viewpoint);
  const auto row = std::ranges::find_if(
      rows, [&](const BarRow& other) { return other.bar->position == position; });
  return row == rows.end() ? std::nullopt : std::optional((row->top + 0.5) / height_of(rows));
}

}  // namespace opscope
