#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/arithmetic.h"

// Where too few sums would leave the GPU idle, each is cut into pieces for different blocks. Their
// results go to a workspace, and a second kernel joins them.
namespace opscope::cuda {

/// The numbers of pieces that are worth timing, by a rough model that counts in a block's steps.
struct SplitCosts {
  std::int64_t sums = 1;      ///< The blocks that there are without a split.
  std::int64_t steps = 1;     ///< Of a whole sum.
  std::int64_t resident = 1;  ///< The blocks that the GPU runs at once.
  double block_overhead = 0;
  double joining = 0;
  double joining_a_piece = 0;

  double cost(std::int64_t pieces) const {
    const auto waves = static_cast<double>(divide_up(sums * pieces, resident));
    return waves * (static_cast<double>(divide_up(steps, pieces)) + block_overhead) +
           (pieces > 1 ? joining + joining_a_piece * static_cast<double>(pieces) : 0);
  }

  /// The model's favourite from `least` to `most`, then half and twice as many, since the model is
  /// rough. No piece of them is empty.
  std::vector<std::int64_t> choices(std::int64_t least, std::int64_t most) const {
    most = std::max(least, std::min({most, steps, least + resident}));
    std::int64_t best = least;
    for (std::int64_t pieces = least + 1; pieces <= most; ++pieces) {
      best = cost(pieces) < cost(best) ? pieces : best;
    }
    std::vector<std::int64_t> found;
    for (const std::int64_t wanted : {best, best / 2, 2 * best}) {
      const std::int64_t length = divide_up(steps, std::clamp(wanted, least, most));
      const std::int64_t pieces = std::max(divide_up(steps, length), least);
      if (std::ranges::find(found, pieces) == found.end()) {
        found.push_back(pieces);
      }
    }
    return found;
  }
};

/// ":split4", to follow a candidate's name. Empty for one piece.
inline std::string split_suffix(std::int64_t pieces) {
  return pieces > 1 ? ":split" + std::to_string(pieces) : "";
}

}  // namespace opscope::cuda
