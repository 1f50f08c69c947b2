#include "engine/analysis/compression.h"

#include <map>

#include "engine/ops/rowwise/rowwise.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {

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
  std::vector<Compression> compressions;
  compressions.reserve(ways.size());
  for (const auto& [way, own] : ways) {
    compressions.push_back({-way.first, way.second, geometric_mean(own.ratios),
                            geometric_mean(own.errors), geometric_mean(own.rates)});
  }
  return compressions;
}

}  // namespace opscope
