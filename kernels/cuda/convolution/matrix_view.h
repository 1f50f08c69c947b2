#pragma once

#include "kernels/cuda/common/threads.h"

// A tensor seen as a matrix, such as x as output pixels by taps × channels, in 32-bit arithmetic.
// An element is found by adding a spot of its row to one of its column.
namespace opscope::cuda {

/// Indices and offsets must be below this.
inline constexpr std::int64_t view_limit = std::int64_t{1} << 31;

/// Both members wrap, so a spot may also be a step back.
struct alignas(8) Spot {
  constexpr Spot operator+(const Spot& other) const {
    return {offset + other.offset, cell + other.cell};
  }
  constexpr Spot operator*(unsigned times) const { return {offset * times, cell * times}; }

  unsigned offset;
  unsigned cell;  ///< Depth, height and width as bit fields, each plus its field's top bit.
};

/// The spots of a flat index into four nested sides.
class Lattice {
 public:
  struct Side {
    std::int64_t size;
    Spot step;
  };

  Lattice() = default;
  /// The innermost side comes first.
  Lattice(const Spot& origin, const std::array<Side, 4>& sides)
      : origin_(origin), steps_{sides[0].step} {
    for (int i = 0; i < 3; ++i) {
      sizes_[i] = SmallDivisor(sides[i].size);
      // A step outwards also takes back a whole inner side, so no remainders are needed.
      steps_[i + 1] = sides[i + 1].step + sides[i].step * static_cast<unsigned>(-sides[i].size);
    }
  }

  __device__ Spot operator[](unsigned index) const {
    Spot spot = origin_ + steps_[0] * index;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      index = sizes_[i].quotient(static_cast<int>(index));
      spot = spot + steps_[i + 1] * index;
    }
    return spot;
  }

 private:
  Spot origin_{};
  std::array<Spot, 4> steps_{};
  std::array<SmallDivisor, 3> sizes_;
};

/// Along one axis, row r and column c meet at first + r · row_step + c · column_step.
struct AxisWalk {
  /// Each position is a row.
  static constexpr AxisWalk whole(std::int64_t size) { return {.size = size, .rows = size}; }

  std::int64_t size = 1;  ///< Of the tensor. Beyond it are zeros.
  std::int64_t first = 0;
  std::int64_t rows = 1;
  std::int64_t row_step = 1;
  std::int64_t columns = 1;
  std::int64_t column_step = 1;
};

using Walks = std::array<AxisWalk, 3>;

/// What a tensor has besides its three axes.
struct TensorOrder {
  std::int64_t images;
  std::int64_t groups;
  std::int64_t channels;  ///< Of a group.
  bool channels_last = true;
};

/// For each group, images × positions by positions × channels.
struct MatrixView {
  /// With `images_inside`, neighbouring rows are the same position of neighbouring images.
  MatrixView(const TensorOrder& order, const Walks& walks, bool images_inside = false);

  __device__ Spot group_spot(unsigned group) const { return {group * group_step, 0}; }

  /// Whether the sum of a row's spot and a column's lies in the tensor.
  __device__ bool contains(const Spot& spot) const {
    return (spot.cell & (last_cell - spot.cell) & top_bits) == top_bits;
  }

  Lattice row_spots;
  Lattice column_spots;
  unsigned rows;
  unsigned columns;
  unsigned groups;
  unsigned group_step;
  unsigned top_bits = 0;
  unsigned last_cell = 0;  ///< With the top bits added once more.
  bool fits;               ///< In 32 bits. If not, the view is of no use.
};

}  // namespace opscope::cuda
