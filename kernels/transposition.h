#pragma once

#include <cstdint>

namespace opscope {

/// Row-major matrices, one after another, each of which is to be transposed.
struct Transposition {
  std::int64_t matrices = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  /// If not, a plain copy does it.
  constexpr bool reorders() const { return rows > 1 && columns > 1; }
  constexpr Transposition inverse() const { return {matrices, columns, rows}; }
};

}  // namespace opscope
