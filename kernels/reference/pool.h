#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/pool_shape.h"

namespace opscope::reference {

/// The cells that one output reads.
template <class T>
struct PoolCells {
  using Number = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

  PoolWindow rows;
  PoolWindow columns;
  Number sum = 0;
  Number largest = std::numeric_limits<Number>::lowest();
  double squares = 0;
};

/// The input elements [begin, end) in which the window of output element `index` lies. Both tensors
/// are NCHW.
struct PoolStretch {
  PoolStretch(const PoolShape& shape, std::int64_t index)
      : rows(shape.window(shape.height, index / shape.width.out % shape.height.out)),
        columns(shape.window(shape.width, index % shape.width.out)) {
    const std::int64_t plane = index / (shape.width.out * shape.height.out);
    begin = (plane * shape.height.in + rows.begin) * shape.width.in + columns.begin;
    end = begin + (rows.cells() - 1) * shape.width.in + columns.cells();
  }

  PoolWindow rows;
  PoolWindow columns;
  std::int64_t begin;
  std::int64_t end;
};

// In these, `x` points at the input's element number `origin`.

template <class T>
PoolCells<T> pool_cells(const PoolShape& shape, const T* x, std::int64_t index,
                        std::int64_t origin = 0) {
  const PoolStretch stretch(shape, index);
  PoolCells<T> cells{stretch.rows, stretch.columns};
  const T* const corner = x + (stretch.begin - origin);
  for (std::int64_t row = 0; row < cells.rows.cells(); ++row) {
    for (std::int64_t column = 0; column < cells.columns.cells(); ++column) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): s8 is a number here.
      const auto value = static_cast<PoolCells<T>::Number>(corner[row * shape.width.in + column]);
      cells.sum += value;
      cells.largest = std::max(cells.largest, value);
      cells.squares += static_cast<double>(value * value);
    }
  }
  return cells;
}

template <class T>
T pool_element(const PoolShape& shape, const T* x, std::int64_t index, std::int64_t origin = 0) {
  const auto [rows, columns, sum, largest, squares] = pool_cells(shape, x, index, origin);
  if (shape.kind == PoolKind::max) {
    return static_cast<T>(largest);
  }
  const PoolScaling scaling = shape.scaling(rows, columns);
  const float average = static_cast<float>(sum - scaling.offset) * scaling.factor + scaling.shift;
  return static_cast<T>(std::clamp<double>(std::nearbyint(average), std::numeric_limits<T>::min(),
                                           std::numeric_limits<T>::max()));
}

/// An average before any rounding.
template <class T>
double exact_mean(const PoolShape& shape, const T* x, std::int64_t index, std::int64_t origin = 0) {
  const auto [rows, columns, sum, largest, squares] = pool_cells(shape, x, index, origin);
  const std::int64_t cells = rows.cells() * columns.cells();
  const std::int64_t divisor = shape.count_include_pad ? rows.padded * columns.padded : cells;
  return static_cast<double>(sum + (divisor - cells) * shape.zero_point) /
         static_cast<double>(divisor);
}

}  // namespace opscope::reference
