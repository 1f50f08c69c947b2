#pragma once
#include "engine/model/run.h"

namespace opscope {

/// The configurations or the algorithms of one layer.
struct Ranking {
  std::string title;
  bool of_algorithms = false;
  std::vector<std::size_t> positions;  ///< The fastest valid case first, and the others last.
  std::vector<std::string> labels;     ///< What tells each of them apart.
};

std::vector<Ranking> find_rankings(const Run& run);

/// Whether its algorithm is pinned to the one that the library would take anyway.
bool is_first_choice(const Case& one);

/// Infinite unless it can be trusted.
double time_or_infinity(const Run& run, std::size_t position);

}  // namespace opscope
