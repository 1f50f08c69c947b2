#include <fmt/format.h>

#include <array>

#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

constexpr std::array layer_counts{"One layer", "Two layers", "Three layers"};

/// That of the top layers. 0 if they could give back little.
double top_headroom_us(const RunAnalysis& analysis) {
  constexpr double least_share = 0.05;
  double us = 0;
  for (const std::size_t position : analysis.headroom.top()) {
    us += headroom_us(analysis.run, position).value();
  }
  return us > least_share * analysis.headroom.total_us ? us : 0;
}

void add_headroom_figure(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  if (const double us = top_headroom_us(analysis); us > 0 && !analysis.is_study()) {
    out.push_back({format_time(us),
                   "headroom in " + to_lower(layer_counts.at(analysis.headroom.top().size() - 1))});
  }
}

/// "Three layers could give back 11.0 ms of 49.0 ms". It may be empty.
std::string describe_headroom(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  const std::span<const std::size_t> top = analysis.headroom.top();
  const double us = top_headroom_us(analysis);
  if (us == 0) {
    return "";
  }
  const auto name = [&](std::size_t position) {
    const Case& one = run.cases[position];
    return with_count(one.name, one.count) +
           (one.problem.op->pass > 0 ? ", " + one.problem.op->name : "");
  };
  return fmt::format("{} could give back {} of {}{} at this device's limit: {}.",
                     layer_counts.at(top.size() - 1), format_time(us),
                     format_time(analysis.headroom.total_us),
                     analysis.sums.size() > 1 ? " in " + analysis.sums[0].title() : "",
                     join(names_of(top, name), "; "));
}

void add_headroom(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  if (std::string text = describe_headroom(analysis); !text.empty()) {
    out.push_back({std::move(text)});
  }
}

/// Of networks, only the cases that the first one's headline runs.
Chart headroom_chart(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  std::vector<std::size_t> positions =
      analysis.sums.empty() ? std::vector<std::size_t>() : analysis.headroom.ranked;
  double largest_us = 0;
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (analysis.sums.empty() && headroom_us(run, i)) {
      positions.push_back(i);
    }
  }
  for (const std::size_t position : positions) {
    largest_us = std::max(largest_us, headroom_us(run, position).value());
  }
  const TimeUnit unit = time_unit_for(largest_us);
  Chart chart{
      .id = "headroom",
      .name = "Headroom",
      .title =
          "What to fix first" + (analysis.sums.size() > 1 ? " in " + analysis.sums[0].title() : ""),
      .subtitle =
          "The time above the least that the measured ceilings allow, with each layer's count",
      .finding = describe_headroom(analysis),
      .superlative = "could give back most",
      .axis = fmt::format("Headroom in {}", unit.name),
      .combine = Combine::sum,
      .write = [unit](double value) { return format_time(unit.us * value); },
      .log_values = false};
  const std::vector<std::string> names = distinct_names(run.cases_at(positions));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Case& one = run.cases[positions[i]];
    const double us = headroom_us(run, positions[i]).value();
    const bool lacks_its_pass = one.problem.op->pass > 0 && names[i] == one.name;
    chart.groups.push_back(
        {with_count(names[i] + (lacks_its_pass ? ' ' + one.problem.op->name : ""), one.count),
         {{.position = positions[i],
           .series = add_once(chart.series, one.problem.dtype_label()),
           .value = us / unit.us,
           .low = us / unit.us,
           .high = us / unit.us,
           .text = format_time(us) + " of " + format_time(counted_time_us(run, positions[i]))}}});
  }
  std::ranges::stable_sort(chart.groups, std::greater(),
                           [](const BarGroup& group) { return group.bars[0].value; });
  return chart;
}

void offer_headroom(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  if (!analysis.run.info.ceilings.levels.empty() && analysis.run.cases.size() > 1) {
    offers.push_back({"Headroom", headroom_chart});
  }
}

}  // namespace

Topic headroom_topic() {
  return {.sentences = add_headroom, .charts = offer_headroom, .figures = add_headroom_figure};
}

}  // namespace opscope
