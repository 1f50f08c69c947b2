#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/cpu/parallel.h"
#include "kernels/transformer_shapes.h"

namespace opscope::cpu {

/// Neighbouring rows of a linear's x that meet the same weights.
struct RowBand {
  std::int64_t expert;
  std::int64_t first;
  std::int64_t rows;
};

/// Cuts the rows in [begin, end) between experts, and each expert's as `even_part` does.
inline std::vector<RowBand> row_bands(const LinearShape& shape, std::int64_t begin,
                                      std::int64_t end, std::int64_t most, std::int64_t multiple) {
  std::vector<RowBand> bands;
  for (std::int64_t expert = shape.expert_of(begin); begin < end; ++expert) {
    const std::int64_t last = std::min(shape.first_row_of(expert + 1), end);
    const std::int64_t rows = even_part(last - begin, most, multiple);
    for (; begin < last; begin = std::min(begin + rows, last)) {
      bands.push_back({expert, begin, std::min(rows, last - begin)});
    }
  }
  return bands;
}

}  // namespace opscope::cpu
