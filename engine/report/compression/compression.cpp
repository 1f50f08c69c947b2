#include <fmt/format.h>

#include <map>
#include <set>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/ops/rowwise/rowwise.h"
#include "engine/report/plotting.h"
#include "engine/report/topic.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// What one way of encoding rows comes to, as geomeans over the run's matrices.
struct Compression {
  std::int64_t bits = 0;
  bool is_stochastic = false;
  double ratio = 0;
  double error = 0;  ///< After decoding again, relative to the data.
  double gbps = 0;   ///< Of encoding.
};

/// The most bits first. Empty if the run has encoded nothing.
std::vector<Compression> find_compressions(const Run& run) {
  struct Figures {
    std::vector<double> ratios;
    std::vector<double> errors;
    std::vector<double> rates;
  };
  std::map<std::pair<std::int64_t, bool>, Figures> ways;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Problem& problem = run.cases[position].problem;
    const Result* const result = run.timed(position);
    if (problem.op == &rowwise_encode() && result != nullptr &&
        result->metrics.contains("compression_ratio") &&
        result->metrics.contains("round_trip_error")) {
      Figures& own = ways[{-problem.shape.at("bitwidth"), problem.shape.at("random") != 0}];
      own.ratios.push_back(result->metrics.at("compression_ratio"));
      own.errors.push_back(result->metrics.at("round_trip_error"));
      own.rates.push_back(gbytes_per_second(problem, result->timing->median_us));
    }
  }
  return mapped<Compression>(ways, [&](const auto& item) {
    const auto& [way, own] = item;
    return Compression{-way.first, way.second, geometric_mean(own.ratios),
                       geometric_mean(own.errors), geometric_mean(own.rates)};
  });
}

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
  for (const Compression& one : find_compressions(analysis.run)) {
    if (one.error > 0) {
      points_of(chart, one.is_stochastic ? "stochastic rounding" : "rounding to nearest")
          .push_back({.x = one.ratio,
                      .y = 100 * one.error,
                      .text = fmt::format("{}× smaller, error {}%", format_number(one.ratio),
                                          format_number(100 * one.error)),
                      .label = fmt::format("{}, {}: {} GB/s", counted(one.bits, "bit"),
                                           one.is_stochastic ? "stochastic" : "nearest",
                                           format_number(one.gbps))});
    }
  }
  sort_points(chart);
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

/// Those that round to nearest, if there are any.
std::vector<Compression> plain_ways(const Run& run) {
  std::vector<Compression> ways = find_compressions(run);
  if (std::ranges::count(ways, false, &Compression::is_stochastic) > 0) {
    std::erase_if(ways, std::mem_fn(&Compression::is_stochastic));
  }
  return ways;
}

void add_compression_figures(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  const std::vector<Compression> ways = plain_ways(analysis.run);
  for (const Compression& one : ways) {
    if (&one == &ways.front() || &one == &ways.back()) {
      out.push_back({format_number(one.ratio) + "× smaller",
                     fmt::format("at {}, with an error of {}%", counted(one.bits, "bit"),
                                 format_number(100 * one.error))});
    }
  }
}

void add_compression(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const std::vector<Compression> ways = plain_ways(analysis.run);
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
  return {.sentences = add_compression,
          .charts = offer_compression_chart,
          .figures = add_compression_figures};
}

}  // namespace opscope
