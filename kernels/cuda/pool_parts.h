#pragma once

#include <limits>

#include "kernels/cuda/threads.h"
#include "kernels/pool_shape.h"

// What the pooling kernels share.
namespace opscope::cuda {

inline constexpr int stage_bytes = 16384;

/// A block's copy of a stretch of the input, in shared memory.
template <class T>
class Stage {
 public:
  /// `from` is aligned to 16 bytes. So the stretch may be up to 15 bytes longer than `stage_bytes`.
  __device__ void load(const T* __restrict__ from, unsigned length) {
    constexpr unsigned wide = widest<T>;
    const unsigned lane = Block::lane();
    const auto* const source = reinterpret_cast<const Pack<unsigned, 4>*>(from) + lane;
    // All reads are under way before the first is waited for.
    std::array<Pack<unsigned, 4>, stage_bytes / 16 / block_size> held{};
#pragma unroll
    for (unsigned i = 0; i < held.size(); ++i) {
      if (lane + i * block_size < length / wide) {
        held[i] = source[std::size_t{i} * block_size];
      }
    }
#pragma unroll
    for (unsigned i = 0; i < held.size(); ++i) {
      if (lane + i * block_size < length / wide) {
        packs_[lane + i * block_size] = held[i];
      }
    }
    if (const unsigned i = length / wide * wide + lane; i < length) {
      cells()[i] = from[i];
    }
  }

  /// The 16 bytes after the stretch may be read, and hold anything.
  __device__ T* cells() { return reinterpret_cast<T*>(packs_.data()); }

 private:
  std::array<Pack<unsigned, 4>, stage_bytes / 16 + 2> packs_;
};

template <class T, bool Max>
struct Reduction {
  using Value = std::conditional_t<Max || sizeof(T) == 1, int, long long>;
  static constexpr Value start = Max ? std::numeric_limits<T>::min() : 0;

  __device__ Value operator()(Value a, Value b) const { return Max ? std::max(a, b) : a + b; }

  __device__ static T finish(Value value, const PoolScaling& scaling) {
    if constexpr (Max) {
      return static_cast<T>(value);
    } else {
      const auto centred = static_cast<float>(value - static_cast<Value>(scaling.offset));
      // The conversion saturates, which is the clamp for s32.
      const int rounded = __float2int_rn(centred * scaling.factor + scaling.shift);
      return static_cast<T>(
          std::clamp<int>(rounded, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    }
  }
};

inline std::int64_t longest_window(const PoolShape& shape, const PoolAxis& axis) {
  if (shape.kind != PoolKind::adaptive_average) {
    return std::min(axis.size, axis.in);
  }
  return std::min(divide_up(axis.in, axis.out) + (axis.in % axis.out == 0 ? 0 : 1), axis.in);
}

}  // namespace opscope::cuda
