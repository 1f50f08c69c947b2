#include "engine/document/heading.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace opscope {
namespace {

constexpr std::string_view of_all_cases = "Of all cases: ";

/// The foremost so far: the heaviest, and then the highest. A calm one comes before a disturbed
/// one.
class Leader {
 public:
  /// Returns whether that one now leads, and so is to be named.
  bool yields_to(bool is_disturbed, double weight, double value) {
    const Size size(weight, value);
    std::optional<Size>& best = is_disturbed ? disturbed_ : calm_;
    const bool is_best = size > best;
    best = is_best ? size : best;
    ++count_;
    return is_best && !(is_disturbed && calm_);
  }
  void name(std::string subject, std::string figure) {
    subject_ = std::move(subject);
    figure_ = std::move(figure);
  }

  std::string sentence(const std::string& superlative) const {
    return count_ == 0 || superlative.empty()
               ? ""
               : fmt::format("{}{}{}: {}.", subject_, count_ > 1 ? ' ' + superlative : "",
                             calm_ && disturbed_ > calm_ ? " of the undisturbed cases" : "",
                             figure_);
  }

 private:
  using Size = std::pair<double, double>;

  std::size_t count_ = 0;
  std::optional<Size> calm_;
  std::optional<Size> disturbed_;
  std::string subject_;
  std::string figure_;
};

bool is_shown(const Chart& chart, std::size_t series, const std::set<std::string>& hidden) {
  return series >= chart.series.size() || !hidden.contains(chart.series[series]);
}

std::string with_series(const Chart& chart, const std::string& name, std::size_t series) {
  const bool says_more =
      chart.series.size() - chart.guides() > 1 && !contains(split(name, ' '), chart.series[series]);
  return says_more ? name + " (" + chart.series[series] + ')' : name;
}

/// An axis is named like "GB/s" or "Median time in ms".
std::string with_unit(const Chart& chart, const std::string& figure) {
  return figure + ' ' + chart.axis.substr(chart.axis.rfind(' ') + 1);
}

void offer_points(const Chart& chart, std::size_t series, const PlaceTest& is_in_view,
                  Leader& leader) {
  for (const Point& point : chart.lines[series].points) {
    if ((!is_in_view || is_in_view(point.x, point.y)) &&
        leader.yields_to(point.disturbed, point.weight, point.y)) {
      const std::vector<std::string> lines = split(point.text, '\n');
      leader.name(with_series(chart, lines.empty() ? "" : lines[0], series),
                  lines.size() > 1 ? lines[1] : with_unit(chart, format_number(point.y)));
    }
  }
}

std::string leader_words(const Chart& chart, const std::set<std::string>& hidden,
                         const PlaceTest& is_in_view = {}) {
  Leader leader;
  for (const BarGroup& group : chart.groups) {
    for (const Bar& bar : group.bars) {
      if (bar.value && (is_shown(chart, bar.series, hidden) || !bar.parts.empty()) &&
          leader.yields_to(bar.disturbed, 0, *bar.value)) {
        leader.name(with_series(chart, group.label, bar.series), bar.text);
      }
    }
  }
  for (std::size_t series = 0; series < chart.lines.size() - chart.guides(); ++series) {
    if (is_shown(chart, series, hidden) && !chart.lines[series].is_faint) {
      offer_points(chart, series, is_in_view, leader);
    }
  }
  for (const Tile& tile : chart.tiles) {
    const bool is_seen = !is_in_view || is_in_view(static_cast<double>(tile.column) + 0.5,
                                                   static_cast<double>(tile.row) + 0.5);
    if (tile.value && is_seen && leader.yields_to(tile.disturbed, 0, *tile.value)) {
      leader.name(fmt::format("{}={}, {}={}", chart.x_axis, chart.column_names[tile.column],
                              chart.y_axis, chart.row_names[tile.row]),
                  with_unit(chart, tile.text));
    }
  }
  return leader.sentence(chart.superlative);
}

}  // namespace

void head_a_part(Chart& chart, const std::set<std::string>& hidden, const PlaceTest& is_in_view) {
  if (!chart.finding.empty() && !chart.remark.starts_with(of_all_cases) &&
      chart.finding != leader_words(chart, {})) {
    chart.remark = trim(fmt::format("{}{} {}", of_all_cases, chart.finding, chart.remark));
  }
  chart.finding = leader_words(chart, hidden, is_in_view);
}

}  // namespace opscope
