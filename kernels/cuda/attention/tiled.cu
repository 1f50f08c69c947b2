#include <cfloat>
#include <cmath>

#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/attention/logits.h"
#include "kernels/cuda/common/float_packs.h"

// Attention for many queries, as products of square tiles in f32.
namespace opscope::cuda {
namespace {

/// Of a tile of queries, keys or elements of a head.
constexpr int square_side = 64;
/// A thread has 4 rows of each product, and 4 of their columns. These threads have the same rows.
using RowMates = Team<square_side / 4>;
using FourFloats = Pack<float, 4>;
using SquarePatch = std::array<FourFloats, 4>;
/// The padding puts neighbouring rows in different banks.
using Square = std::array<std::array<FourFloats, RowMates::size + 1>, square_side>;

__device__ int patch_row(int i) {
  return Block::lane() / RowMates::size * 4 + i;
}

/// Fills `square` from the corner of a matrix that has `rows` and `columns` left, and then with 0.
template <class T>
__device__ void load_square(Square& square, const T* corner, std::int64_t rows, int columns,
                            int stride) {
  const int column = RowMates::lane() * 4;
  std::array<FloatPack<T, 4>, 4> packs{};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const T* const from = corner + (patch_row(i) * stride + column);
    if (patch_row(i) < rows && column < columns) {
      packs[i] = stride % 4 == 0 ? FloatPack<T, 4>::load(from) : FloatPack<T, 4>::of([&](int j) {
        return column + j < columns ? to_float(from[j]) : 0.0F;
      });
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    square[patch_row(i)][RowMates::lane()] = {{packs[i][0], packs[i][1], packs[i][2], packs[i][3]}};
  }
}

/// Column j of a thread's patch is for this key of the tile.
__device__ int patch_key(int j) {
  return j * RowMates::size + RowMates::lane();
}

__device__ void add_logits(const Square& queries, const Square& keys, SquarePatch& logits) {
#pragma unroll 2
  for (int quad = 0; quad < RowMates::size; ++quad) {
    SquarePatch left;
    SquarePatch right;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      left[i] = queries[patch_row(i)][quad];
      right[i] = keys[patch_key(i)][quad];
    }
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      float& logit = logits[i / 4 % 4][i % 4];
      logit = fmaf(left[i / 4 % 4][i / 16], right[i % 4][i / 16], logit);
    }
  }
}

__device__ void add_values(const Square& shares, const Square& values, SquarePatch& sums) {
#pragma unroll 2
  for (int quad = 0; quad < RowMates::size; ++quad) {
    SquarePatch left;
    SquarePatch right;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      left[i] = shares[patch_row(i)][quad];
      right[i] = values[4 * quad + i][RowMates::lane()];
    }
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      float& sum = sums[i / 4 % 4][i % 4];
      sum = fmaf(left[i / 4 % 4][i / 16], right[i / 16][i % 4], sum);
    }
  }
}

/// The softmax so far of a thread's rows, in powers of two. It has `Squares` tiles of y's columns.
template <int Squares>
struct RunningRows {
  FourFloats largest{{-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX}};
  FourFloats total{};  ///< Of this thread's keys.
  std::array<SquarePatch, Squares> sums{};

  /// Turns a row's logits into shares, and rescales what came before them.
  __device__ void weigh(int row, FourFloats& logits) {
    const float own = fmaxf(fmaxf(logits[0], logits[1]), fmaxf(logits[2], logits[3]));
    const float next = fmaxf(largest[row], RowMates::reduce(own, Greatest()));
    const float fading = exp2f(largest[row] - next);
    largest[row] = next;
    total[row] *= fading;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      total[row] += logits[j] = exp2f(logits[j] - next);
#pragma unroll
      for (SquarePatch& square : sums) {
        square[row][j] *= fading;
      }
    }
  }

  template <class T>
  __device__ void write(T* y, std::int64_t rows, int columns, int length) const {
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const float whole = RowMates::reduce(total[row], Sum());
#pragma unroll
      for (int i = 0; i < 4 * Squares; ++i) {
        const int column = i / 4 * square_side + RowMates::lane() * 4 + i % 4;
        if (patch_row(row) < rows && column < columns) {
          y[patch_row(row) * length + column] = T(sums[i / 4][row][i % 4] / whole);
        }
      }
    }
  }
};

struct SquareGrid {
  Divisor by_spans;  ///< Of y's columns. A long head has several, and each works out the logits.
  Divisor by_heads;  ///< Of the whole batch.
  Divisor by_own_heads;
  Divisor by_group;
  float scale;
  float cap;  ///< Both are for logits in powers of two.

  __device__ float logit_of(float product) const {
    return cap > 0 ? capped(scale * product, cap) : scale * product;
  }
};

/// A block takes a tile of one head's queries. The last tiles see the most keys, and go first.
template <class T, int Squares, int Resident>
__global__ void __launch_bounds__(block_size, resident_blocks(Resident))
    attend_in_squares(AttentionShape shape, SquareGrid grid, const T* q, const T* k, const T* v,
                      const float* sinks, T* y) {
  __shared__ Square left;
  __shared__ Square right;
  const int length = static_cast<int>(shape.head_dim);
  const int v_length = static_cast<int>(shape.v_head_dim);
  const Divisor::Parts span = grid.by_spans.split(block_number());
  const int first_column = static_cast<int>(span.remainder) * Squares * square_side;
  const Divisor::Parts place = grid.by_heads.split(span.quotient);
  const std::int64_t first_query = ((shape.q_len - 1) / square_side - place.quotient) * square_side;
  const std::int64_t queries = std::min<std::int64_t>(shape.q_len - first_query, +square_side);
  const std::int64_t first_row = place.remainder * shape.q_len + first_query;
  const std::int64_t group = grid.by_group.split(place.remainder).quotient;
  const std::int64_t end = shape.keys_of_query(first_query + queries - 1).end;
  RunningRows<Squares> running;
  if (sinks != nullptr) {
    const float sink = sinks[grid.by_own_heads.split(place.remainder).remainder] * log2_of_e;
    const float weight = RowMates::lane() == 0 ? 1 : 0;
    running.largest = {{sink, sink, sink, sink}};
    running.total = {{weight, weight, weight, weight}};
  }
  for (std::int64_t key = shape.keys_of_query(first_query).begin; key < end; key += square_side) {
    const std::int64_t first_key = group * shape.kv_len + key;
    SquarePatch logits{};
    for (int column = 0; column < length; column += square_side) {
      load_square(left, q + first_row * length + column, queries, length - column, length);
      load_square(right, k + first_key * length + column, end - key, length - column, length);
      __syncthreads();
      add_logits(left, right, logits);
      __syncthreads();
    }
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const KeyRange seen = shape.keys_of_query(first_query + patch_row(row));
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const bool is_seen = key + patch_key(j) >= seen.begin && key + patch_key(j) < seen.end;
        const float logit = grid.logit_of(logits[row][j]);
        logits[row][j] = is_seen ? logit : -INFINITY;
      }
      running.weigh(row, logits[row]);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        left[patch_row(row)][patch_key(j) / 4][patch_key(j) % 4] = logits[row][j];
      }
    }
#pragma unroll
    for (int square = 0; square < Squares; ++square) {
      if (const int column = first_column + square * square_side; column < v_length) {
        load_square(right, v + first_key * v_length + column, end - key, v_length - column,
                    v_length);
        __syncthreads();
        add_values(left, right, running.sums[square]);
        __syncthreads();
      }
    }
  }
  running.write(y + first_row * v_length + first_column, queries, v_length - first_column,
                v_length);
}

}  // namespace

Candidate tiled_attention(const Queue& queue, const AttentionShape& shape, Dtype dtype) {
  const std::int64_t heads = shape.batch * shape.heads;
  const std::int64_t spans = divide_up(shape.v_head_dim, longest_held_head);
  const SquareGrid grid{Divisor(spans),
                        Divisor(heads),
                        Divisor(shape.heads),
                        Divisor(shape.heads / shape.kv_heads),
                        log2_of_e / std::sqrt(static_cast<float>(shape.head_dim)),
                        log2_of_e * shape.softcap};
  return {"tiled", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              launch_grid(queue, {spans * heads * divide_up(shape.q_len, square_side)},
                          shape.v_head_dim <= std::int64_t{2} * square_side
                              ? attend_in_squares<T, 2, 2>
                              : attend_in_squares<T, longest_held_head / square_side, 1>,
                          shape, grid, on.input<T>(0), on.input<T>(1), on.input<T>(2),
                          on.input<float>(3), on.output_as<T>());
            });
          }};
}

}  // namespace opscope::cuda
