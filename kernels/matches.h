#pragma once

#include <cstdint>

namespace opscope {

/// The elements of a tensor that a search found.
struct Matches {
  std::int64_t count = 0;
  std::int64_t first = 0;  ///< The lowest index, if there is any.

  constexpr void add(const Matches& other) {
    first = count == 0 || (other.count > 0 && other.first < first) ? other.first : first;
    count += other.count;
  }
};

/// An element matches if its bits under `mask` are `bits`.
struct BitPattern {
  std::uint32_t mask = 0;
  std::uint32_t bits = 0;
};

}  // namespace opscope
