#pragma once

#include "engine/report/chart.h"

namespace opscope {

/// The configurations or the algorithms of one layer.
struct Ranking {
  std::string title;
  bool of_algorithms = false;
  std::vector<std::size_t> positions;  ///< The fastest valid case first, and the others last.
  std::vector<std::string> labels;     ///< What tells each of them apart.
};

std::vector<Ranking> find_rankings(const Run& run);

/// "disturbed", or its status.
std::string why_untrusted(const Result& result);

/// Whether its algorithm is pinned to the one that the library would take anyway.
bool is_first_choice(const Case& one);

/// A table for each. Empty if there is none.
std::string ranking_report(const Run& run);

/// Adds the ranking, and for algorithms their time against their workspace.
void offer_ranking_charts(const Run& run, std::vector<ChartOffer>& offers);

}  // namespace opscope
