#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/pool_shape.h"

namespace opscope::reference {

/// Output element `index` of pooling `x`. Both are NCHW.
template <class T>
T pool_element(const PoolShape& shape, const T* x, std::int64_t index) {
  const PoolWindow columns = shape.window(shape.width, index % shape.width.out);
  const PoolWindow rows = shape.window(shape.height, index / shape.width.out % shape.height.out);
  const T* const plane =
      x + index / (shape.width.out * shape.height.out) * shape.height.in * shape.width.in;
  std::int64_t sum = 0;
  T largest = std::numeric_limits<T>::min();
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for (std::int64_t column = columns.begin; column < columns.end; ++column) {
      sum += plane[row * shape.width.in + column];
      largest = std::max(largest, plane[row * shape.width.in + column]);
    }
  }
  if (shape.kind == PoolKind::max) {
    return largest;
  }
  const PoolScaling scaling = shape.scaling(rows, columns);
  const float average = static_cast<float>(sum - scaling.offset) * scaling.factor + scaling.shift;
  return static_cast<T>(std::clamp<double>(std::nearbyint(average), std::numeric_limits<T>::min(),
                                           std::numeric_limits<T>::max()));
}

}  // namespace opscope::reference
