#pragma once

#include <limits>

#include "kernels/cuda/common/threads.h"
#include "kernels/pool_shape.h"

// `PoolShape`'s windows and scalings, in forms that cost a thread little.
namespace opscope::cuda {

inline constexpr std::int64_t max_small_index = std::numeric_limits<int>::max();

/// A window along one axis.
struct SmallWindow {
  int begin;
  int cells;
  int padded;
};

/// An axis's windows, before they are cut to the input: number `o` starts at `o·step / parts −
/// pad`, and ends at `(o·step + reach) / parts − pad`.
struct WindowRule {
  WindowRule(const PoolShape& shape, const PoolAxis& axis) {
    const bool adaptive = shape.kind == PoolKind::adaptive_average;
    step = adaptive ? axis.in : axis.stride;
    reach = adaptive ? axis.in + axis.out - 1 : axis.size;
    parts = adaptive ? axis.out : 1;
    pad = adaptive ? 0 : axis.pad;
  }

  std::int64_t step;
  std::int64_t reach;
  std::int64_t parts;
  std::int64_t pad;
};

template <class Index>
class AxisWindows {
 public:
  AxisWindows(const PoolShape& shape, const PoolAxis& axis) : AxisWindows({shape, axis}, axis.in) {}

  __device__ SmallWindow operator[](Index output) const {
    const Index start = parts_.split(output * step_).quotient - pad_;
    const Index stop = parts_.split(output * step_ + reach_).quotient - pad_;
    const Index begin = std::max<Index>(start, 0);
    return {static_cast<int>(begin), static_cast<int>(std::min(stop, in_) - begin),
            static_cast<int>(std::min(stop, in_ + pad_) - start)};
  }

 private:
  AxisWindows(const WindowRule& rule, std::int64_t in)
      : step_(rule.step), reach_(rule.reach), pad_(rule.pad), in_(in), parts_(rule.parts) {}

  Index step_;
  Index reach_;
  Index pad_;
  Index in_;
  DivisorOf<Index> parts_;
};

/// Finds the input of a line, which is an output row of any image.
template <class Index>
class LineInputs {
 public:
  struct Input {
    std::int64_t first;  ///< The element with which its top row starts.
    SmallWindow rows;
  };

  explicit LineInputs(const PoolShape& shape)
      : windows_(shape, shape.height),
        per_image_(shape.height.out),
        height_(shape.height.in),
        pitch_(shape.width.in * shape.c) {}

  __device__ Input operator[](Index line) const {
    const auto [image, row] = per_image_.split(line);
    const SmallWindow rows = windows_[row];
    return {std::int64_t{image * height_ + rows.begin} * pitch_, rows};
  }

  /// The elements in a row of the input.
  __device__ Index pitch() const { return pitch_; }

 private:
  AxisWindows<Index> windows_;
  DivisorOf<Index> per_image_;
  Index height_;
  Index pitch_;
};

/// Most windows have the usual size, and need no division.
class Scalings {
 public:
  explicit Scalings(const PoolShape& shape)
      : shape_(shape),
        rows_(usual_window(shape, shape.height)),
        columns_(usual_window(shape, shape.width)),
        usual_(compute(rows_, columns_)) {}

  __device__ SmallWindow usual_rows() const { return rows_; }
  __device__ SmallWindow usual_columns() const { return columns_; }

  __device__ PoolScaling of(const SmallWindow& rows, const SmallWindow& columns) const {
    if (rows.cells == rows_.cells && columns.cells == columns_.cells) {
      return usual_;
    }
    return compute(rows, columns);
  }

 private:
  static SmallWindow usual_window(const PoolShape& shape, const PoolAxis& axis) {
    const bool adaptive = shape.kind == PoolKind::adaptive_average;
    const auto cells = static_cast<int>(adaptive ? divide_up(axis.in, axis.out) : axis.size);
    return {0, cells <= axis.in ? cells : 0, cells};  // No window has 0 cells.
  }

  constexpr PoolScaling compute(const SmallWindow& rows, const SmallWindow& columns) const {
    return shape_.scaling({0, rows.cells, rows.padded}, {0, columns.cells, columns.padded});
  }

  PoolShape shape_;
  SmallWindow rows_;
  SmallWindow columns_;
  PoolScaling usual_;
};

}  // namespace opscope::cuda
