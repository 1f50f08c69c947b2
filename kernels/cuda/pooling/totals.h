#pragma once

#include <limits>

#include "kernels/cuda/common/threads.h"
#include "kernels/dtype.h"
#include "kernels/pool_shape.h"

// The arithmetic of the pooling kernels. A total is the maximum or the sum of some cells.
namespace opscope::cuda {

/// Adds the bytes of `word`, which are of type `T`, times those of `weights`.
template <class T>
__device__ int add_bytes(int sum, unsigned word, unsigned weights) {
  using Word = std::conditional_t<std::is_signed_v<T>, int, unsigned>;
  return __dp4a(static_cast<Word>(word), static_cast<Word>(weights), static_cast<Word>(sum));
}

/// Two maxima of type `T` at once. They stand in the upper bytes of a word's 16-bit halves, and the
/// lower bytes may hold anything.
template <class T>
__device__ unsigned max_of_halves(unsigned a, unsigned b) {
  return std::is_signed_v<T> ? __vmaxs2(a, b) : __vmaxu2(a, b);
}

template <class T, bool Max>
struct Reduction {
  using Value = std::conditional_t<Max || sizeof(T) == 1, int, long long>;
  static constexpr Value start = Max ? std::numeric_limits<T>::min() : 0;

  __device__ static Value combine(Value a, Value b) { return Max ? std::max(a, b) : a + b; }

  /// Of an 8-bit result, only the lowest byte counts.
  __device__ static int finish(Value total, const PoolScaling& scaling) {
    if constexpr (Max) {
      return total;
    } else {
      const auto centred = static_cast<float>(total - static_cast<Value>(scaling.offset));
      const float average = centred * scaling.factor + scaling.shift;
      // The conversion saturates, which is the clamp for s32. An 8-bit average is always in range,
      // and an addition rounds it in less time.
      return sizeof(T) == 1 ? std::bit_cast<int>(average + 0x1.8p23F) : __float2int_rn(average);
    }
  }
};

/// The totals of `Count` neighbouring elements, each on its own.
template <class T, bool Max, int Count>
class Totals {
  using Rule = Reduction<T, Max>;
  /// Bytes stay in their words. A word's maxima are two pairs of halves: even bytes, and odd ones.
  static constexpr bool in_words = sizeof(T) == 1 && Count > 1;
  static constexpr bool in_halves = in_words && Max;
  using Unit = std::conditional_t<in_words, unsigned, T>;
  static constexpr int units = in_words ? Count / 4 : Count;
  static constexpr std::int64_t filler =
      in_words ? (Rule::start & 0xFF) * std::int64_t{0x01010101} : Rule::start;

 public:
  using Cells = Pack<Unit, units>;

  __device__ static Cells load(const T* from) {
    return Cells::load(reinterpret_cast<const Unit*>(from));
  }

  /// Cells that change no total.
  __device__ static Cells neutral() {
    Cells cells;
    for (Unit& unit : cells) {
      unit = static_cast<Unit>(filler);
    }
    return cells;
  }

  constexpr Totals() {
    for (auto& value : values_) {
      value = static_cast<Rule::Value>(filler);
    }
  }

  __device__ void add(const Cells& cells) {
#pragma unroll
    for (int i = 0; i < static_cast<int>(values_.size()); ++i) {
      if constexpr (in_halves) {
        values_[i] = combine(values_[i], cells[i / 2] << (i % 2 == 0 ? 8U : 0U));
      } else if constexpr (in_words) {
        values_[i] = add_bytes<T>(values_[i], cells[i / 4], 1U << (i % 4 * 8));
      } else {
        values_[i] = combine(values_[i], cells[i]);
      }
    }
  }

  __device__ void merge(const Totals& other) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      values_[i] = combine(values_[i], other.values_[i]);
    }
  }

  __device__ Rule::Value operator[](int i) const {
    if constexpr (in_halves) {
      return static_cast<T>(values_[i / 4 * 2 + i % 2] >> (i % 4 < 2 ? 8U : 24U));
    } else {
      return values_[i];
    }
  }

 private:
  __device__ static Rule::Value combine(Rule::Value a, Rule::Value b) {
    if constexpr (in_halves) {
      return max_of_halves<T>(a, b);
    } else {
      return Rule::combine(a, b);
    }
  }

  std::array<typename Rule::Value, in_halves ? Count / 2 : Count> values_{};
};

/// Adds `load(i)` for up to `Batch` numbers from `first` on that are below `count`, as `first` is.
/// All reads are under way before the first is waited for.
template <int Batch, class Sums, class Load>
__device__ void add_batch(Sums& totals, int first, int count, const Load& load) {
  std::array<typename Sums::Cells, Batch> held;
#pragma unroll
  for (int i = 0; i < Batch; ++i) {
    held[i] = i == 0 || i < count - first ? load(first + i) : Sums::neutral();
  }
#pragma unroll
  for (int i = 0; i < Batch; ++i) {
    totals.add(held[i]);
  }
}

template <int Batch, class Sums, class Load>
__device__ void add_batches(Sums& totals, int count, const Load& load) {
#pragma unroll 1
  for (unsigned first = 0; first < static_cast<unsigned>(count); first += Batch) {
    add_batch<Batch>(totals, first, count, load);
  }
}

/// Puts `result(i)` of `Count` neighbouring elements together, to be stored in one instruction.
template <class T, int Count, class Result>
__device__ auto pack_results(const Result& result) {
  if constexpr (sizeof(T) == 1 && Count > 1) {
    Pack<unsigned, Count / 4> words;
#pragma unroll
    for (int i = 0; i < Count; i += 4) {
      words[i / 4] = __byte_perm(__byte_perm(result(i), result(i + 1), 0x40),
                                 __byte_perm(result(i + 2), result(i + 3), 0x40), 0x5410);
    }
    return words;
  } else {
    Pack<T, Count> results;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      results[i] = static_cast<T>(result(i));
    }
    return results;
  }
}

/// Calls `start.operator()<T, Max>()`.
template <class Start>
void visit_pooling(Dtype dtype, PoolKind kind, const Start& start) {
  const auto with_type = [&]<class T>(T) {
    if (kind == PoolKind::max) {
      start.template operator()<T, true>();
    } else {
      start.template operator()<T, false>();
    }
  };
  if (dtype == Dtype::u8) {
    with_type(std::uint8_t{});
  } else if (dtype == Dtype::s8) {
    with_type(std::int8_t{});
  } else {
    with_type(std::int32_t{});
  }
}

}  // namespace opscope::cuda
