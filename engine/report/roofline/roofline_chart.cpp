#include "engine/report/roofline/roofline_chart.h"

#include <fmt/format.h>

#include <cmath>

#include <limits>
#include <ranges>
#include "engine/analysis/roofline.h"
#include "engine/analysis/shares.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "engine/report/plotting.h"
#include "engine/report/roofline/roof_words.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// They reach so far that nobody pans to their ends.
void add_roofs(const Ceilings& ceilings, const std::string& suffix, Chart& chart) {
  constexpr double far = 1e9;
  const double highest = std::ranges::max(std::views::values(ceilings.gflops));
  const double fastest = std::ranges::max(ceilings.levels, {}, &MemoryLevel::gbps).gbps;
  for (const auto& [dtype, gflops] : ceilings.gflops) {
    chart.series.push_back(fmt::format("{} {} GFLOP/s{}", dtype, format_number(gflops), suffix));
    chart.lines.push_back({{{gflops / fastest, gflops}, {far, gflops}}, Line::Style::guide});
  }
  for (const auto& [name, bytes, gbps] : ceilings.levels) {
    chart.series.push_back(fmt::format("{} {} GB/s{}", name, format_number(gbps), suffix));
    chart.lines.push_back({{{1 / far, gbps / far}, {highest / gbps, highest}}, Line::Style::guide});
  }
}

/// Roofs that are nearly alike would only hide each other's names.
bool has_other_roofs(const Run& one, const Run& other) {
  constexpr double least_ratio = 1.25;
  const auto peak = [](const Run& run) {
    return std::ranges::max(std::views::values(run.info.ceilings.gflops));
  };
  return std::abs(std::log(peak(one) / peak(other))) > std::log(least_ratio);
}

/// Empty without a time, or without arithmetic.
std::optional<Point> point_of(const Run& run, std::size_t position) {
  const Case& one = run.cases[position];
  const Problem& problem = one.problem;
  const Result* const result = run.timed(position);
  if (result == nullptr || !problem.has_cost() || problem.flops() <= 0) {
    return std::nullopt;
  }
  const Timing& timing = *result->timing;
  return Point{.x = problem.flops() / static_cast<double>(problem.touched_bytes()),
               .y = gflops(problem, timing.median_us),
               .low = gflops(problem, timing.high_us),
               .high = gflops(problem, timing.low_us),
               .text = with_count(one.name, one.count) + '\n' + format_time(timing.median_us),
               .weight = counted_time_us(run, position),
               .disturbed = result->disturbed};
}

/// Each case's op, and what tells it from the others of that op.
std::vector<std::string> names_by_op(const Run& run) {
  std::map<const Operator*, std::vector<std::size_t>> by_op;
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    by_op[run.cases[i].problem.op].push_back(i);
  }
  std::vector<std::string> names(run.cases.size());
  for (const auto& [op, positions] : by_op) {
    const std::vector<std::string> variants = short_variants(run.cases_at(positions));
    for (std::size_t i = 0; i < positions.size(); ++i) {
      names[positions[i]] = trim(op->name + ' ' + variants[i]);
    }
  }
  return names;
}

void size_points(Chart& chart) {
  constexpr double smallest = 0.8;
  constexpr double largest = 2.8;
  double heaviest = std::numeric_limits<double>::min();
  for (const Line& line : chart.lines) {
    for (const Point& point : line.points) {
      heaviest = std::max(heaviest, point.weight);
    }
  }
  for (Line& line : chart.lines) {
    for (Point& point : line.points) {
      point.size = std::max(largest * std::sqrt(point.weight / heaviest), smallest);
    }
  }
}

/// The points of the earlier run come first, so that they lie under the others.
void add_earlier_points(const Run& earlier, std::span<const RoofedCase> cases, Chart& chart) {
  points_of(chart, run_title(earlier.info), Line::Style::dots);
  Line& line = chart.lines.back();
  line.is_faint = true;
  for (const RoofedCase& one : cases) {
    if (std::optional<Point> point = one.earlier ? point_of(earlier, *one.earlier) : std::nullopt) {
      point->position = one.row;
      point->label = earlier.cases[*one.earlier].name;
      point->weight = 0;
      line.points.push_back(std::move(*point));
    }
  }
}

}  // namespace

bool has_roofs(const Run& run) {
  return !run.info.ceilings.levels.empty() && !run.info.ceilings.gflops.empty();
}

Chart roofline_chart(const Run& run, std::span<const RoofedCase> cases, const Run* earlier) {
  Chart chart{
      .kind = Chart::Kind::lines,
      .id = "roofline",
      .name = "Roofline",
      .title = "Roofline",
      .subtitle = "The lines are measured ceilings. A point's area is its share of the time",
      .superlative = "costs most",
      .axis = "GFLOP/s",
      .x_axis = "FLOPs per byte, each tensor counted once",
      .log_x = true,
      .log_values = true};
  if (earlier != nullptr) {
    add_earlier_points(*earlier, cases, chart);
  }
  const std::vector<std::string> names = names_by_op(run);
  const std::string whose = earlier != nullptr ? fmt::format(", run {}", run.info.id) : "";
  std::vector<const Operator*> ops;
  std::size_t left_out = 0;
  Point top;
  for (const auto& [position, row, before, has_moved] : cases) {
    std::optional<Point> point = point_of(run, position);
    if (!point) {
      left_out += run.results[position] ? 1 : 0;
      continue;
    }
    const Case& one = run.cases[position];
    const Result& result = *run.results[position];
    point->position = row;
    point->label = one.name;
    if (const auto roof = roof_position(run.info, one.problem, result)) {
      point->text += fmt::format(", {} of the {} limit", format_share(*roof), roof->bound);
      top = point->y / roof->share > top.y ? Point{point->x, point->y / roof->share} : top;
    }
    if (const auto start = has_moved ? point_of(*earlier, *before) : std::nullopt) {
      point->from = {start->x, start->y};
    }
    const std::size_t series =
        add_once(chart.series, names[position] + (result.is_inexact() ? ", inexact" : "") +
                                   (result.is_transformed ? ", effective rate" : "") + whose);
    chart.lines.resize(chart.series.size(),
                       {.style = Line::Style::dots, .marker = add_once(ops, one.problem.op)});
    chart.also_in_view.resize(1, Point{point->x, point->y});
    chart.lines[series].points.push_back(std::move(*point));
  }
  chart.subtitle +=
      left_out > 0 ? fmt::format(". {} without a rate", counted(left_out, "case")) : "";
  chart.subtitle += run.info.ceilings.disturbed
                        ? ". The ceilings may be too low, since another program was using the CPU"
                        : "";
  if (top.y > 0) {
    chart.also_in_view = {{top.x, 1.2 * top.y}};
  }
  sort_points(chart);
  size_points(chart);
  add_roofs(run.info.ceilings, whose, chart);
  if (earlier != nullptr && has_roofs(*earlier) && has_other_roofs(*earlier, run)) {
    add_roofs(earlier->info.ceilings, fmt::format(", run {}", earlier->info.id), chart);
  }
  return chart;
}

}  // namespace opscope
