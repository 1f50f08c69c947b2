#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/ops/rowwise/rowwise.h"
#include "engine/report/topic.h"

namespace opscope {
namespace {

Chart compression_chart(const RunAnalysis& analysis) {
  Chart chart{
      .kind = Chart::Kind::lines,
      .id = "compression",
      .name = "Compression against error",
      .title = "Compression against error",
      .subtitle = "Each point is the geomean over the matrices, and has its rate of encoding",
      .axis = "Error after decoding, in %",
      .x_axis = "Compression, as times smaller than f32",
      .log_x = true,
      .log_values = true};
  for (const Compression& one : analysis.compressions) {
    if (one.error > 0) {
      const std::size_t series =
          add_once(chart.series,
                   std::string(one.is_stochastic ? "stochastic rounding" : "rounding to nearest"));
      chart.lines.resize(chart.series.size());
      chart.lines[series].points.push_back(
          {.x = one.ratio,
           .y = 100 * one.error,
           .text = fmt::format("{}× smaller, error {}%", format_number(one.ratio),
                               format_number(100 * one.error)),
           .label = fmt::format("{}: {} GB/s", counted(one.bits, "bit"), format_number(one.gbps))});
    }
  }
  return chart;
}

void offer_compression_chart(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  std::set<std::int64_t> widths;
  for (const Case& one : analysis.run.cases) {
    if (one.problem.op == &rowwise_encode()) {
      widths.insert(one.problem.shape.at("bitwidth"));
    }
  }
  if (widths.size() > 1) {
    offers.push_back({"Compression against error", compression_chart, ChartOffer::Claim::strong});
  }
}

void add_compression(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  std::vector<Compression> ways = analysis.compressions;
  if (std::ranges::count(ways, false, &Compression::is_stochastic) > 0) {
    std::erase_if(ways, std::mem_fn(&Compression::is_stochastic));
  }
  const auto words = [](const Compression& one) {
    return fmt::format("{}× smaller at {}, with an error of {}%", format_number(one.ratio),
                       counted(one.bits, "bit"), format_number(100 * one.error));
  };
  if (!ways.empty()) {
    out.push_back({fmt::format("Rows get {}{}.", words(ways.front()),
                               ways.size() > 1 ? ", and " + words(ways.back()) : ""),
                   Sentence::Role::lead});
  }
}

}  // namespace

Topic compression_topic() {
  return {.sentences = add_compression, .charts = offer_compression_chart};
}

}  // namespace opscope
