#pragma once

#include "kernels/cuda/common/threads.h"
#include "kernels/fixed_point.h"

// An exact matrix product of s8 or s16, whose operands are gathered as it goes.
//
// An operand is a matrix of lines (the result's rows, or its columns) by terms. It has
//   offset(group, line, term)  where that element is, or -1 for a zero
//   along_lines                whether neighbours in memory are lines rather than terms
//   in_runs                    whether they come in aligned runs of 16 bytes, all there or all zero
// and it may have
//   run_step                   how far apart the elements of a run of s16 terms lie, if not by 1
namespace opscope::cuda::gemm {

// A block computes a tile from slices of its operands in shared memory, and a thread keeps 8×4
// sums in registers. Slices hold 32-bit words of consecutive terms.
inline constexpr int tile_rows = 128;
inline constexpr int tile_columns = 64;
inline constexpr int slice_words = 16;
inline constexpr int rows_per_thread = 8;
inline constexpr int columns_per_thread = 4;

template <class T>
inline constexpr int word_terms = 4 / sizeof(T);
template <class T>
inline constexpr int slice_terms = slice_words * word_terms<T>;

struct Sizes {
  std::int64_t groups;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t terms;
  std::int64_t splits = 1;

  constexpr std::int64_t tiles() const {
    return groups * divide_up(rows, tile_rows) * divide_up(columns, tile_columns);
  }
};

/// The part of an operand that one block reads.
struct Window {
  std::int64_t group;
  std::int64_t first_line;
  std::int64_t lines;  ///< Of the whole operand.
  std::int64_t end_term;
};

template <int Lines>
using Slice = std::array<std::array<Pack<int, 4>, Lines / 4>, slice_words>;

/// One thread's share of a slice, on its way from global to shared memory.
template <class T, int Lines, class Operand>
class Fetch {
 public:
  __device__ void read(const Operand& operand, const T* data, const Window& window,
                       std::int64_t first_term) {
#pragma unroll
    for (int i = 0; i < runs; ++i) {
      const auto [line, term] = place(i);
      held_[i] = line < Lines
                     ? read_run(operand, data, window, window.first_line + line, first_term + term)
                     : Words{};
    }
  }

  /// `recode` may rearrange each word.
  template <class Recode>
  __device__ void write(Slice<Lines>& slice, const Recode& recode) const {
    if constexpr (Operand::along_lines) {
      // Two runs hold the same eight lines, for the two terms of a word.
      if (const auto [line, term] = place(0); line < Lines) {
#pragma unroll
        for (int j = 0; j < run; ++j) {
          const unsigned halves = j % 2 == 0 ? 0x5410 : 0x7632;
          slice[term / 2][line / 4 + j / 4][j % 4] =
              recode(__byte_perm(held_[0][j / 2], held_[1][j / 2], halves));
        }
      }
    } else {
#pragma unroll
      for (int i = 0; i < runs; ++i) {
        const auto [line, term] = place(i);
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          slice[term / word_terms<T> + j][line / 4][line % 4] = recode(held_[i][j]);
        }
      }
    }
  }

 private:
  using Words = Pack<unsigned, 4>;
  struct Place {
    int line;
    int term;
  };

  static_assert(!Operand::along_lines || word_terms<T> == 2);
  static constexpr int run = widest<T>;
  static constexpr int runs = Operand::along_lines ? 2 : Lines * slice_words / 4 / block_size;

  /// Where in the slice this thread's run number `i` starts. Past `Lines`, it has none.
  __device__ static Place place(int i) {
    const int thread = Block::lane();
    if constexpr (Operand::along_lines) {
      const int word = thread / (Lines / run);
      return {word < slice_words ? thread % (Lines / run) * run : Lines, 2 * word + i};
    } else {
      // Pairs of threads read whole 32-byte sectors, and conflict at most two ways on writing.
      const int item = thread + i * block_size;
      return {item / 2 % Lines, (item / (2 * Lines) * 2 + item % 2) * run};
    }
  }

  __device__ static Words gather(const std::int16_t* from, std::int64_t step) {
    Words words;
#pragma unroll
    for (int k = 0; k < 4; ++k, from += 2 * step) {
      words[k] = __byte_perm(from[0], from[step], 0x5410);
    }
    return words;
  }

  __device__ static Words read_run(const Operand& operand, const T* data, const Window& window,
                                   std::int64_t line, std::int64_t term) {
    const auto offset = [&](int j) {
      const std::int64_t element_line = line + (Operand::along_lines ? j : 0);
      const std::int64_t element_term = term + (Operand::along_lines ? 0 : j);
      const bool inside = element_line < window.lines && element_term < window.end_term;
      return inside ? operand.offset(window.group, element_line, element_term) : -1;
    };
    if (operand.in_runs) {
      const std::int64_t at = offset(0);
      if constexpr (!Operand::along_lines && requires { operand.run_step; }) {
        if (at >= 0 && operand.run_step != 1) {
          return gather(data + at, operand.run_step);
        }
      }
      return at < 0 ? Words{} : Words::load(reinterpret_cast<const unsigned*>(data + at));
    }
    // Shifted in from the top, since an array indexed in a loop would leave the registers.
    constexpr int bits = 8 * sizeof(T);
    Words words{};
#pragma unroll 1
    for (int j = 0; j < run; ++j) {
      const std::int64_t at = offset(j);
      const unsigned element = at < 0 ? 0 : static_cast<std::make_unsigned_t<T>>(data[at]);
      for (int k = 0; k < 4; ++k) {
        words[k] = words[k] >> bits | (k < 3 ? words[k + 1] : element) << (32 - bits);
      }
    }
    return words;
  }

  std::array<Words, runs> held_;
};

template <class Value>
using Own = std::array<std::array<Value, columns_per_thread>, rows_per_thread>;

template <class T>
class Sums;

template <>
class Sums<std::int8_t> {
 public:
  __device__ static int recode_column(unsigned word) { return static_cast<int>(word); }
  __device__ void add(int row, int a, const Pack<int, columns_per_thread>& b) {
    for (int j = 0; j < columns_per_thread; ++j) {
      sums_[row][j] = __dp4a(a, b[j], sums_[row][j]);
    }
  }
  __device__ void carry() {}
  __device__ std::int64_t at(int row, int column) const { return sums_[row][column]; }

 private:
  Own<int> sums_{};
};

/// An s16 is 256·high + low + 128, with both bytes signed. So a sum of products is three sums of
/// s16×s8 products, two terms to an instruction, and these fit in 32 bits between carries.
template <>
class Sums<std::int16_t> {
 public:
  /// To the bytes low, low, high, high.
  __device__ static int recode_column(unsigned word) {
    return static_cast<int>(__byte_perm(word ^ 0x00800080U, 0, 0x3120));
  }
  __device__ void add(int row, int a, const Pack<int, columns_per_thread>& b) {
    plain_[row] = __dp2a_lo(a, 0x0101, plain_[row]);
    for (int j = 0; j < columns_per_thread; ++j) {
      low_[row][j] = __dp2a_lo(a, b[j], low_[row][j]);
      high_[row][j] = __dp2a_hi(a, b[j], high_[row][j]);
    }
  }
  __device__ void carry() {
#pragma unroll
    for (int i = 0; i < rows_per_thread; ++i) {
      for (int j = 0; j < columns_per_thread; ++j) {
        sums_[i][j] += 256 * std::int64_t{high_[i][j]} + low_[i][j] + 128 * std::int64_t{plain_[i]};
        low_[i][j] = high_[i][j] = 0;
      }
      plain_[i] = 0;
    }
  }
  __device__ std::int64_t at(int row, int column) const { return sums_[row][column]; }

 private:
  Own<std::int64_t> sums_{};
  Own<int> low_{};
  Own<int> high_{};
  std::array<int, rows_per_thread> plain_{};
};

/// 15 slices are 480 products of at most 2²², which is below 2³¹.
inline constexpr int slices_per_carry = 15;

__device__ inline int first_row_of_thread() {
  return Block::lane() / (tile_columns / columns_per_thread) * rows_per_thread;
}
__device__ inline int first_column_of_thread() {
  return Block::lane() % (tile_columns / columns_per_thread) * columns_per_thread;
}

template <class T>
__device__ __forceinline__ void multiply_slices(const Slice<tile_rows>& rows,
                                                const Slice<tile_columns>& columns, Sums<T>& sums) {
#pragma unroll 4
  for (int word = 0; word < slice_words; ++word) {
    const Pack<int, 4> b = columns[word][first_column_of_thread() / 4];
#pragma unroll
    for (int i = 0; i < rows_per_thread; i += 4) {
      const Pack<int, 4> a = rows[word][(first_row_of_thread() + i) / 4];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        sums.add(i + j, a[j], b);
      }
    }
  }
}

/// Where the result goes. `Rows` has offset(group, row), of the row's first column.
template <class T, class Rows>
struct Result {
  using Element = std::conditional_t<sizeof(T) == 1, std::int32_t, std::int16_t>;

  Rows rows;
  std::int64_t column_step;
  int shift;
  Element* data;
  std::int64_t* partial;  ///< In place of `data` if the sums are split: one whole result for each.

  __device__ __forceinline__ void write(
      const Sizes& sizes, std::int64_t split, std::int64_t group, std::int64_t row,
      std::int64_t column, const std::array<std::int64_t, columns_per_thread>& sums) const {
    const std::int64_t at = rows.offset(group, row) + column * column_step;
    Pack<Element, columns_per_thread> elements;
    for (int j = 0; j < columns_per_thread; ++j) {
      elements[j] = static_cast<Element>(sizeof(T) == 1 ? sums[j] : to_mantissa(sums[j], shift));
    }
    if (sizes.splits == 1 && column_step == 1 && (sizes.columns | at) % columns_per_thread == 0) {
      elements.store(data + at);
      return;
    }
#pragma unroll
    for (int j = 0; j < columns_per_thread; ++j) {
      if (column + j < sizes.columns && sizes.splits == 1) {
        data[at + j * column_step] = elements[j];
      } else if (column + j < sizes.columns) {
        partial[split * sizes.groups * sizes.rows * sizes.columns + at + j * column_step] = sums[j];
      }
    }
  }
};

/// `Output` has the `write` of a `Result`.
template <class T, class A, class B, class Output>
__global__ void __launch_bounds__(block_size, 1)
    multiply(Sizes sizes, A a, const T* a_data, B b, const T* b_data, Output result) {
  __shared__ Slice<tile_rows> row_slice;
  __shared__ Slice<tile_columns> column_slice;
  constexpr int step = slice_terms<T>;
  const std::int64_t across = divide_up(sizes.columns, tile_columns);
  const std::int64_t down = divide_up(sizes.rows, tile_rows);
  const std::int64_t split_terms = round_up(divide_up(sizes.terms, sizes.splits), step);

  for (std::int64_t job = Block::first(); job < sizes.tiles() * sizes.splits;
       job += Block::count()) {
    const std::int64_t split = job / sizes.tiles();
    const std::int64_t group = job / (across * down) % sizes.groups;
    const std::int64_t end = std::min((split + 1) * split_terms, sizes.terms);
    const Window rows{group, job / across % down * tile_rows, sizes.rows, end};
    const Window columns{group, job % across * tile_columns, sizes.columns, end};

    Sums<T> sums;
    Fetch<T, tile_rows, A> next_rows;
    Fetch<T, tile_columns, B> next_columns;
    // Each turn reads the next slices while it multiplies those that the last turn read.
    int turn = 0;
    for (std::int64_t term = split * split_terms; term < end + step; term += step) {
      next_rows.read(a, a_data, rows, term);
      next_columns.read(b, b_data, columns, term);
      if (turn > 0) {
        multiply_slices(row_slice, column_slice, sums);
      }
      if (turn++ == slices_per_carry) {
        sums.carry();
        turn = 1;
      }
      __syncthreads();
      next_rows.write(row_slice, [](unsigned word) { return static_cast<int>(word); });
      next_columns.write(column_slice, [](unsigned word) { return Sums<T>::recode_column(word); });
      __syncthreads();
    }
    sums.carry();

    const std::int64_t column = columns.first_line + first_column_of_thread();
#pragma unroll
    for (int i = 0; i < rows_per_thread; ++i) {
      const std::int64_t row = rows.first_line + first_row_of_thread() + i;
      if (row < sizes.rows && column < sizes.columns) {
        result.write(sizes, split, group, row, column,
                     {sums.at(i, 0), sums.at(i, 1), sums.at(i, 2), sums.at(i, 3)});
      }
    }
  }
}

}  // namespace opscope::cuda::gemm
