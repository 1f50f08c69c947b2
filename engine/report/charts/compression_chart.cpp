#include "engine/report/charts/compression_chart.h"

#include <fmt/format.h>

#include <set>

#include "engine/analysis/compression.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/ops/rowwise/rowwise.h"

namespace opscope {
namespace {

Chart compression_chart(const Run& run) {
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
  for (const Compression& one : find_compressions(run)) {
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

}  // namespace

void offer_compression_chart(const Run& run, std::vector<ChartOffer>& offers) {
  std::set<std::int64_t> widths;
  for (const Case& one : run.cases) {
    if (one.problem.op == &rowwise_encode()) {
      widths.insert(one.problem.shape.at("bitwidth"));
    }
  }
  if (widths.size() > 1) {
    offers.push_back({"Compression against error", compression_chart, true});
  }
}

}  // namespace opscope
