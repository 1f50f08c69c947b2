#include "engine/report/roofline_report.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// Only a cold launch is timed alone however short it is. What an empty one takes depends on the
/// machine and the library, so one that touches next to nothing counts too.
bool is_at_timers_floor(const Problem& problem, const Result& result) {
  return result.cache == "cold" && result.timing &&
         (result.timing->median_us < 10 || problem.bytes() < 4096);
}

double intensity(const Problem& problem) {
  return problem.flops() / static_cast<double>(problem.bytes() - problem.op->unread_bytes(problem));
}

void add_roofs(const Run& run, Chart& chart) {
  const Ceilings& ceilings = run.info.ceilings;
  double top = 0;
  for (const auto& [dtype, gflops] : ceilings.gflops) {
    top = std::max(top, gflops);
  }
  double fastest = 0;
  double slowest = INFINITY;
  for (const MemoryLevel& level : ceilings.levels) {
    fastest = std::max(fastest, level.gbps);
    slowest = std::min(slowest, level.gbps);
  }
  double left = top / fastest / 4;
  double right = 4 * top / slowest;
  for (const Case& one : run.cases) {
    left = std::min(left, intensity(one.problem) / 1.5);
    right = std::max(right, intensity(one.problem) * 1.5);
  }
  const auto add = [&](const std::string& name, Point from, Point to) {
    from.text = to.text = name;
    chart.series.push_back(name);
    chart.lines.push_back({{from, to}, Line::Style::guide});
  };
  for (const auto& [dtype, gflops] : ceilings.gflops) {
    add(fmt::format("{} {} GFLOP/s", dtype, format_number(gflops)), {gflops / fastest, gflops},
        {right, gflops});
  }
  for (const MemoryLevel& level : ceilings.levels) {
    add(fmt::format("{} {} GB/s", level.name, format_number(level.gbps)), {left, left * level.gbps},
        {top / level.gbps, top});
  }
}

}  // namespace

std::string describe_ceilings(const Ceilings& ceilings, std::string_view separator) {
  std::vector<std::string> parts = names_of(ceilings.gflops, [](const auto& peak) {
    return fmt::format("{} {} GFLOP/s", peak.first, format_number(peak.second));
  });
  for (const MemoryLevel& level : ceilings.levels) {
    parts.push_back(fmt::format("{} {} GB/s", level.name, format_number(level.gbps)));
  }
  if (ceilings.disturbed) {
    parts.emplace_back("perhaps too low, since another program was using the CPU");
  }
  return join(parts, separator);
}

std::string format_share(const RoofPosition& position) {
  const double percent = 100 * position.share;
  return (percent < 0.1 ? "<0.1%" : fmt::format("{:.{}f}%", percent, percent < 10 ? 1 : 0)) +
         (position.is_effective ? " effective" : "");
}

std::vector<std::string> warnings_of(const Run& run, std::size_t position) {
  const std::optional<Result>& result = run.results[position];
  if (!result) {
    return {};
  }
  std::vector<std::string> warnings = result->warnings;
  if (const auto roof = roof_position(run.info, run.cases[position].problem, *result);
      roof && roof->is_implausible) {
    warnings.push_back(
        fmt::format("above its ceiling: at {} of the {} limit, it skips work that is counted, or a "
                    "measurement is off",
                    format_share(*roof), roof->bound));
  }
  if (const auto cpus = run.info.machine.find("logical_cpus");
      run.info.device == "cpu" && run.info.shards.empty() && cpus != run.info.machine.end() &&
      result->threads > std::strtol(cpus->second.c_str(), nullptr, 10)) {
    warnings.push_back(fmt::format("more threads than cores: its {} threads take turns on {}",
                                   result->threads, cpus->second));
  }
  if (is_at_timers_floor(run.cases[position].problem, *result)) {
    warnings.emplace_back(
        "at the timer's floor: so small a cold launch is mostly the cost of timing and calling it");
  }
  return warnings;
}

Chart roofline_chart(const Run& run) {
  const VariantLabels labels = variant_labels(run.cases);
  Chart chart{.id = "roofline",
              .name = "Roofline",
              .title = "Roofline, with measured ceilings",
              .subtitle = labels.common_on(run.info),
              .axis = "GFLOP/s",
              .x_axis = "FLOPs per byte, each tensor counted once",
              .log_x = true,
              .log_values = true};
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const Problem& problem = run.cases[i].problem;
    const std::optional<RoofPosition> roof =
        run.results[i] ? roof_position(run.info, problem, *run.results[i]) : std::nullopt;
    if (!roof) {
      continue;
    }
    const Timing& timing = *run.results[i]->timing;
    const bool inexact = run.results[i]->verdict.status == Status::inexact;
    const std::size_t series =
        add_once(chart.series, labels.full(i) + (inexact ? ", inexact" : "") +
                                   (roof->is_effective ? ", effective rate" : ""));
    chart.lines.resize(chart.series.size(), {.style = Line::Style::dots});
    chart.lines[series].points.push_back({intensity(problem), gflops(problem, timing.median_us),
                                          gflops(problem, timing.high_us),
                                          gflops(problem, timing.low_us), run.cases[i].name, i});
  }
  for (Line& line : chart.lines) {
    std::ranges::stable_sort(line.points, {}, &Point::x);
  }
  add_roofs(run, chart);
  return chart;
}

}  // namespace opscope
