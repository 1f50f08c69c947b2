#pragma once

#include "kernels/cuda/common/mma.h"
#include "kernels/fixed_point.h"

// A warp's part of an exact s8 or s16 matrix product on the tensor cores. An operand has lines (the
// result's rows, or its columns) and terms. `Shape` is a `TileShape`.
namespace opscope::cuda::mma {

/// A lane's share of 16 lines by 32 bytes of terms. For the rows, its words take the lines first,
/// and for the columns the terms.
using Fragment = std::array<unsigned, 4>;

/// Which eight lines and which 16 bytes of a fragment's terms this lane points `ldmatrix` at.
struct Quarter {
  __device__ static Quarter of_rows() { return {threadIdx.x / 8 % 2, threadIdx.x / 16 % 2}; }
  __device__ static Quarter of_columns() { return {threadIdx.x / 16 % 2, threadIdx.x / 8 % 2}; }

  unsigned lines;
  unsigned terms;
};

/// A lane's share of its warp's 16×16 squares. Each has two halves of eight columns, and value k of
/// a half is in its row lane / 4 + k / 2 · 8 and column lane % 4 · 2 + k % 2.
template <class Shape>
using Squares = std::array<std::array<std::array<std::array<int, 4>, 2>, Shape::warp_columns / 16>,
                           Shape::warp_rows / 16>;

template <class A, class B>
__device__ void multiply_square(std::array<std::array<int, 4>, 2>& sums, const Fragment& rows,
                                const Fragment& columns) {
  multiply_bytes<A, B>(sums[0], rows, {columns[0], columns[1]});
  multiply_bytes<A, B>(sums[1], rows, {columns[2], columns[3]});
}

/// The fragments of a warp's next 32 terms, in parts of 32 bytes.
template <class T, class Shape>
struct Step {
  /// Its arguments give the fragment of (square, part of the slice).
  template <class Rows, class Columns>
  __device__ __forceinline__ Step(const Rows& row, const Columns& column, int step) {
#pragma unroll
    for (int j = 0; j < Shape::warp_columns / 16; ++j) {
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        columns[j][part] = column(j, step * parts + part);
      }
    }
#pragma unroll
    for (int i = 0; i < Shape::warp_rows / 16; ++i) {
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        rows[i][part] = row(i, step * parts + part);
      }
    }
  }

  static constexpr int parts = sizeof(T);
  std::array<std::array<Fragment, parts>, Shape::warp_rows / 16> rows;
  std::array<std::array<Fragment, parts>, Shape::warp_columns / 16> columns;
};

template <class T, class Shape>
class Sums;

template <class Shape>
class Sums<std::int8_t, Shape> {
 public:
  __device__ __forceinline__ void add(const Step<std::int8_t, Shape>& step) {
#pragma unroll
    for (int i = 0; i < Shape::warp_rows / 16; ++i) {
#pragma unroll
      for (int j = 0; j < Shape::warp_columns / 16; ++j) {
        multiply_square<std::int8_t, std::int8_t>(sums_[i][j], step.rows[i][0], step.columns[j][0]);
      }
    }
  }

  __device__ Squares<Shape> results(int /*shift*/) const { return sums_; }

 private:
  Squares<Shape> sums_{};
};

/// An s16 is 256 · high + low, with the low byte unsigned. So a product is four products of bytes,
/// whose sums fit in 32 bits for up to `longest_s16_sum` terms.
template <class Shape>
class Sums<std::int16_t, Shape> {
 public:
  __device__ __forceinline__ void add(const Step<std::int16_t, Shape>& step) {
    constexpr int across = Shape::warp_columns / 16;
    std::array<Bytes, across> b;
#pragma unroll
    for (int j = 0; j < across; ++j) {
      b[j] = split(step.columns[j][0], step.columns[j][1]);
    }
#pragma unroll
    for (int i = 0; i < Shape::warp_rows / 16; ++i) {
      const Bytes a = split(step.rows[i][0], step.rows[i][1]);
#pragma unroll
      for (int j = 0; j < across; ++j) {
        multiply_square<std::int8_t, std::uint8_t>(mixed_[i][j], a.high, b[j].low);
        multiply_square<std::int8_t, std::int8_t>(high_[i][j], a.high, b[j].high);
      }
#pragma unroll
      for (int j = 0; j < across; ++j) {
        multiply_square<std::uint8_t, std::uint8_t>(low_[i][j], a.low, b[j].low);
        multiply_square<std::uint8_t, std::int8_t>(mixed_[i][j], a.low, b[j].high);
      }
    }
  }

  /// Its indices are those of `Squares`.
  __device__ std::int64_t at(int i, int j, int half, int k) const {
    return whole(high_[i][j][half][k], mixed_[i][j][half][k], low_[i][j][half][k]);
  }

  /// The mantissas.
  __device__ __forceinline__ Squares<Shape> results(int shift) const {
    // The usual shifts round above the lowest 16 bits, and the rest of a sum fits in 32.
    if (shift > 16 && shift <= 46) {
      return combine([=](int high, int mixed, int low) {
        const int top = high + ((mixed + (low >> 8)) >> 8);
        return std::min(std::max((top + (1 << (shift - 17))) >> (shift - 16), -32768), 32767);
      });
    }
    return combine(
        [=](int high, int mixed, int low) { return to_mantissa(whole(high, mixed, low), shift); });
  }

 private:
  struct Bytes {
    Fragment high;
    Fragment low;
  };

  /// This reorders the terms, but alike for both operands.
  __device__ static Bytes split(const Fragment& first, const Fragment& second) {
    Bytes bytes;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      bytes.high[k] = __byte_perm(first[k], second[k], 0x7531);
      bytes.low[k] = __byte_perm(first[k], second[k], 0x6420);
    }
    return bytes;
  }

  __device__ static std::int64_t whole(std::int64_t high, std::int64_t mixed, std::int64_t low) {
    return 65536 * high + 256 * mixed + low;
  }

  template <class Combine>
  __device__ __forceinline__ Squares<Shape> combine(const Combine& of) const {
    Squares<Shape> values;
#pragma unroll
    for (int i = 0; i < Shape::warp_rows / 16; ++i) {
#pragma unroll
      for (int j = 0; j < Shape::warp_columns / 16; ++j) {
#pragma unroll
        for (int k = 0; k < 8; ++k) {
          values[i][j][k / 4][k % 4] =
              of(high_[i][j][k / 4][k % 4], mixed_[i][j][k / 4][k % 4], low_[i][j][k / 4][k % 4]);
        }
      }
    }
    return values;
  }

  Squares<Shape> high_{};
  Squares<Shape> mixed_{};
  Squares<Shape> low_{};
};

/// Where this thread's warp starts in its tile.
template <class Shape>
__device__ unsigned first_warp_row() {
  return threadIdx.x / warp_size / (Shape::columns / Shape::warp_columns) * Shape::warp_rows;
}
template <class Shape>
__device__ unsigned first_warp_column() {
  return threadIdx.x / warp_size % (Shape::columns / Shape::warp_columns) * Shape::warp_columns;
}

}  // namespace opscope::cuda::mma
