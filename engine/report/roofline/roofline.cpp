#include <fmt/format.h>

#include <cmath>
#include <set>

#include "engine/analysis/roofline.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/codec/json.h"
#include "engine/report/plotting.h"
#include "engine/report/results/case_charts.h"
#include "engine/report/roofline/roof_words.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// The part of the plane that the chart shows.
struct Window {
  double left = INFINITY;
  double right = 0;
  double bottom = INFINITY;
  double top = 0;
};

void add_roofs(const Ceilings& ceilings, const Window& window, Chart& chart) {
  double highest = 0;
  for (const auto& [dtype, gflops] : ceilings.gflops) {
    highest = std::max(highest, gflops);
  }
  const double fastest = std::ranges::max(ceilings.levels, {}, &MemoryLevel::gbps).gbps;
  // A stub at the edge would have no room for its name.
  const double shortest = std::pow(window.right / window.left, 0.08);
  const auto add = [&](const std::string& name, double left, double right, const auto& height) {
    if (right > shortest * left) {
      chart.series.push_back(name);
      chart.lines.push_back({{{left, height(left)}, {right, height(right)}}, Line::Style::guide});
    }
  };
  for (const auto& [dtype, gflops] : ceilings.gflops) {
    if (gflops >= window.bottom && gflops <= window.top) {
      add(fmt::format("{} {} GFLOP/s", dtype, format_number(gflops)),
          std::max(window.left, gflops / fastest), window.right,
          [rate = gflops](double) { return rate; });
    }
  }
  for (const MemoryLevel& level : ceilings.levels) {
    add(fmt::format("{} {} GB/s", level.name, format_number(level.gbps)),
        std::max(window.left, window.bottom / level.gbps),
        std::min(window.right, std::min(highest, window.top) / level.gbps),
        [&](double intensity) { return intensity * level.gbps; });
  }
}

void name_the_costliest(const Run& run, Chart& chart) {
  constexpr std::size_t most_named = 5;
  std::vector<Point*> points;
  for (Line& line : chart.lines) {
    std::ranges::transform(line.points, std::back_inserter(points),
                           [](Point& point) { return &point; });
  }
  std::ranges::stable_sort(points, std::greater(), [&](const Point* point) {
    return counted_time_us(run, *point->position);
  });
  std::set<std::string> named;
  for (Point* point : points) {
    if (named.size() < most_named && named.insert(point->text).second) {
      point->label = point->text;
    }
  }
}

/// Rate against intensity, around the run's points and under the ceilings that reach there.
Chart roofline_chart(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  constexpr double margin = 1.5;
  const std::vector<std::string> names = series_names(run);
  Chart chart{
      .kind = Chart::Kind::lines,
      .id = "roofline",
      .name = "Roofline",
      .title = "Roofline",
      .subtitle = "The lines are measured ceilings. The layers that take the most time are named",
      .axis = "GFLOP/s",
      .x_axis = "FLOPs per byte, each tensor counted once",
      .log_x = true,
      .log_values = true};
  Window window;
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const Problem& problem = run.cases[i].problem;
    const std::optional<RoofPosition> roof =
        run.results[i] ? roof_position(run.info, problem, *run.results[i]) : std::nullopt;
    if (!roof) {
      continue;
    }
    const Timing& timing = *run.results[i]->timing;
    const std::string name = names[i] + (run.results[i]->is_inexact() ? ", inexact" : "") +
                             (roof->is_effective ? ", effective rate" : "");
    const Point& point =
        points_of(chart, name, Line::Style::dots)
            .emplace_back(Point{problem.flops() / static_cast<double>(problem.touched_bytes()),
                                gflops(problem, timing.median_us), gflops(problem, timing.high_us),
                                gflops(problem, timing.low_us), run.cases[i].name, i});
    window = {std::min(window.left, point.x / margin), std::max(window.right, point.x * margin),
              std::min(window.bottom, std::min(point.y, point.y / roof->share) / margin),
              std::max(window.top, std::max(point.y, point.y / roof->share) * margin)};
  }
  sort_points(chart);
  if (!chart.lines.empty()) {
    name_the_costliest(run, chart);
    add_roofs(run.info.ceilings, window, chart);
  }
  return chart;
}

void offer_roofline(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  if (const Ceilings& ceilings = analysis.run.info.ceilings;
      !ceilings.levels.empty() && !ceilings.gflops.empty()) {
    offers.push_back({"Roofline", roofline_chart});
  }
}

void add_ceilings(const RunAnalysis& analysis, std::vector<Section>& out) {
  if (const std::string ceilings = describe_ceilings(analysis.run.info.ceilings);
      !ceilings.empty()) {
    out.push_back({.above = "Ceilings: " + printable(ceilings) + '\n'});
  }
}

void add_ceilings_record(const RunAnalysis& analysis, Json& document) {
  document["ceilings"] = analysis.run.info.ceilings;
}

}  // namespace

Topic roofline_topic() {
  return {.sections = add_ceilings, .charts = offer_roofline, .json = add_ceilings_record};
}

}  // namespace opscope
