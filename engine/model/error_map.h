#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opscope {

/// An output seen along two of its axes, with the others folded together.
struct ErrorPicture {
  static constexpr char not_compared = ' ';
  static constexpr char right = '.';
  /// A cell in which some elements are wrong, and one in which most are.
  static constexpr char partly_wrong = '+';
  static constexpr char mostly_wrong = '#';

  std::string title;              ///< "c[*, 0–99 down, 0–127 across]".
  std::vector<std::string> rows;  ///< One of those four letters for each cell.
};

/// Where a wrong output is wrong.
struct ErrorMap {
  std::int64_t wrong = 0;
  std::int64_t compared = 0;
  std::int64_t elements = 0;
  std::string region;                 ///< The smallest box that holds them: "c[0, 96–99, 0–127]".
  std::vector<std::string> examples;  ///< "c[0, 96, 0] is 0, not 1.25 ± 2e-05".
  std::vector<ErrorPicture> pictures;
};

}  // namespace opscope
