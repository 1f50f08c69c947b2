#pragma once

#include "kernels/cuda/common/float_packs.h"
#include "kernels/cuda/common/mma.h"
#include "kernels/transformer_shapes.h"

// Weights in blocks, repacked in the order in which tensor cores take them.
namespace opscope::cuda {

inline constexpr int panel_blocks = 2;
inline constexpr int panel_terms = panel_blocks * run_weights;
/// The neighbouring terms of a block that go to one lane.
inline constexpr int lane_terms = run_weights / 4;

/// Two blocks of each of 16 rows of w. Lane 4g + t has the rows 2g and 2g + 1, from term 8t on;
/// for a warpgroup, it has the terms 2t and 2t + 1 of every 8 in their place.
/// The panels of 16 rows follow each other, as a *strip*. No scale is 0: such a block, and one
/// beyond w, has a scale of 1 and codes that stand for 0.
template <WeightFormat Format>
struct Panel {
  static constexpr int bits = static_cast<int>(Format);
  /// For a lane's terms of one block and row. Even terms are in the low halves.
  static constexpr int words = lane_terms * bits / 32;
  using Scales = Pack<FloatPair, panel_blocks>;

  /// A lane's words go by block, then by row.
  std::array<std::array<FourWords, warp_size>, words> codes;
  std::array<Scales, mma_rows / 2> scales;
};

constexpr std::int64_t strips_of(const LinearShape& shape) {
  return divide_up(shape.n, mma_rows);
}
constexpr int panels_in_a_strip(const LinearShape& shape) {
  return static_cast<int>(divide_up(shape.k, panel_terms));
}

/// The type in which tensor cores get activations of type T.
template <class T>
using MmaFactor = std::conditional_t<std::is_same_v<T, __half>, __half, __nv_bfloat16>;

/// Whether this GPU multiplies those. Where it does not, a kernel is neither launched nor compiled.
template <class T>
__device__ bool has_tensor_cores_for() {
  return ptx::capability() >= 80 || std::is_same_v<T, __half>;
}

/// Calls `visit.operator()<T, Format>()`.
template <class Visit>
void visit_block_types(Dtype dtype, WeightFormat format, const Visit& visit) {
  visit_float(dtype, [&]<class T>(std::type_identity<T>) {
    if (format == WeightFormat::q4_0) {
      visit.template operator()<T, WeightFormat::q4_0>();
    } else {
      visit.template operator()<T, WeightFormat::q8_0>();
    }
  });
}

/// The two codes in the lowest bits of each half. Each goes into the mantissa of a power of two
/// whose last place is 1, and that power is taken away again.
template <class T, WeightFormat Format>
__device__ FloatPair codes_as_floats(std::uint32_t word) {
  constexpr bool is_half = std::is_same_v<T, __half>;
  constexpr FloatPair power = is_half ? 0x64006400 : 0x43004300;
  if constexpr (Format == WeightFormat::q4_0) {
    return subtract_pairs<T>(ptx::mask_and_flip(word, 0x000F000F, power), power | 0x00080008);
  } else if constexpr (is_half) {
    return subtract_pairs<T>(ptx::mask_and_flip(word, 0x00FF00FF, power | 0x00800080),
                             power | 0x00800080);
  } else {
    // There is room for 7 bits. The sign doubles the power that is taken away.
    return subtract_pairs<T>(ptx::mask_and_flip(word, 0x007F007F, power),
                             ptx::mask_and_flip(word, 0x00800080, power));
  }
}

/// A lane's share of a panel.
template <WeightFormat Format>
struct PanelShare {
  std::array<FourWords, Panel<Format>::words> codes;
  typename Panel<Format>::Scales scales;

  template <bool IsGlobal>
  __device__ static PanelShare load(const Panel<Format>& panel) {
    PanelShare share;
#pragma unroll
    for (int i = 0; i < Panel<Format>::words; ++i) {
      const FourWords& own = panel.codes[i][Warp::lane()];
      share.codes[i] = IsGlobal ? load_once(&own) : own;
    }
    share.scales = panel.scales[mma_group()];
    return share;
  }

  __device__ float scale(int block, int row) const { return half_of<__half>(scales[block], row); }

  /// A block's codes, for its two products.
  template <class T>
  __device__ std::array<MmaLeft, 2> factors(int block) const {
    constexpr int words = Panel<Format>::words;
    constexpr int pairs_in_a_word = 4 / words;
    std::array<MmaLeft, 2> left;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int pair = i / 2;
      const int word = (2 * block + i % 2) * words + pair / pairs_in_a_word;
      left[i / 4][i % 4] = codes_as_floats<T, Format>(
          codes[word / 4][word % 4] >> (pair % pairs_in_a_word * Panel<Format>::bits));
    }
    return left;
  }
};

}  // namespace opscope::cuda
