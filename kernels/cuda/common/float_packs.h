#pragma once

#include "kernels/cuda/common/floats.h"
#include "kernels/cuda/common/threads.h"

// 16-bit floats stay in pairs until they are used. As single elements, the compiler would unpack
// each load at once, and so wait for it before it starts the next.
namespace opscope::cuda {

/// Two f16 or two bf16, the first in the low half.
using FloatPair = std::uint32_t;

template <class T>
__device__ float half_of(FloatPair pair, int which) {
  if constexpr (std::is_same_v<T, __half>) {
    return to_float(std::bit_cast<T>(static_cast<std::uint16_t>(pair >> (16 * which))));
  } else {
    return std::bit_cast<float>(which == 0 ? pair << 16U : pair & 0xFFFF0000U);
  }
}

/// CUDA's type for two of T.
template <class T>
using PairOf = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;

template <class T>
__device__ FloatPair bits_of(const PairOf<T>& pair) {
  return reinterpret_cast<const FloatPair&>(pair);
}

template <class T>
__device__ FloatPair pair_of(float first, float second) {
  if constexpr (std::is_same_v<T, __half>) {
    return bits_of<T>(__floats2half2_rn(first, second));
  } else {
    return bits_of<T>(__floats2bfloat162_rn(first, second));
  }
}

template <class T>
__device__ FloatPair subtract_pairs(FloatPair a, FloatPair b) {
  return bits_of<T>(
      __hsub2(reinterpret_cast<const PairOf<T>&>(a), reinterpret_cast<const PairOf<T>&>(b)));
}

/// `Width` elements of type T that move in one instruction, and are read and made as f32.
template <class T, int Width>
struct FloatPack {
  static constexpr bool is_paired = sizeof(T) == 2 && Width > 1;
  using Part = std::conditional_t<is_paired, FloatPair, T>;
  using Parts = Pack<Part, is_paired ? Width / 2 : Width>;

  Parts parts;

  __device__ static FloatPack load(const T* from) {
    return {*reinterpret_cast<const Parts*>(from)};
  }

  __device__ static FloatPack load_once(const T* from) {
    if constexpr (sizeof(Parts) == sizeof(FourWords)) {
      return {std::bit_cast<Parts>(cuda::load_once(reinterpret_cast<const FourWords*>(from)))};
    } else {
      return load(from);
    }
  }

  /// Of `element(0)` and so on.
  template <class Element>
  __device__ static FloatPack of(const Element& element) {
    FloatPack pack;
#pragma unroll
    for (int i = 0; i < std::ssize(pack.parts); ++i) {
      if constexpr (is_paired) {
        pack.parts[i] = pair_of<T>(element(2 * i), element(2 * i + 1));
      } else {
        pack.parts[i] = T(element(i));
      }
    }
    return pack;
  }

  __device__ void store(T* to) const { *reinterpret_cast<Parts*>(to) = parts; }

  __device__ float operator[](int i) const {
    if constexpr (is_paired) {
      return half_of<T>(parts[i / 2], i % 2);
    } else {
      return to_float(parts[i]);
    }
  }
};

}  // namespace opscope::cuda
