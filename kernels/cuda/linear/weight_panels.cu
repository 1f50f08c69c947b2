#include "kernels/cuda/linear/linear.h"
#include "kernels/cuda/linear/weight_panels.h"

namespace opscope::cuda {
namespace {

/// The codes that fill one word of a panel, from this lane's `first` on.
template <WeightFormat Format>
__device__ std::uint32_t word_of_codes(const std::uint8_t* block, int first, bool for_warpgroups) {
  constexpr int bits = Panel<Format>::bits;
  constexpr int bytes = run_weights * bits / 8;
  std::uint32_t word = 0;
  for (int i = 0; i < 32 / bits; ++i) {
    const int own = first + i;
    const int term =
        for_warpgroups ? own / 2 * 8 + 2 * mma_member() + own % 2 : mma_member() * lane_terms + own;
    const std::uint32_t byte = block[sizeof(Half) + term % bytes];
    const std::uint32_t code = byte >> (term / bytes * bits) & ((1U << bits) - 1);
    word |= code << (i % 2 * 16 + i / 2 * bits);
  }
  return word;
}

/// A warp fills one panel.
template <WeightFormat Format>
__global__ void fill_panels(LinearShape shape, bool for_warpgroups, const std::uint8_t* w,
                            Panel<Format>* panels) {
  constexpr int words = Panel<Format>::words;
  constexpr FloatPair one_in_f16 = 0x3C00;
  constexpr std::uint32_t zero_codes = Format == WeightFormat::q4_0 ? 0x88888888 : 0;
  const std::int64_t blocks = shape.k / run_weights;
  const int length = panels_in_a_strip(shape);
  for (std::int64_t i = Warp::first(); i < strips_of(shape) * length; i += Warp::count()) {
    typename Panel<Format>::Scales scales{};
#pragma unroll
    for (int place = 0; place < 2 * panel_blocks; ++place) {
      const std::int64_t row = i / length * mma_rows + (2 * mma_group() + place % 2);
      const std::int64_t number = i % length * panel_blocks + place / 2;
      const bool exists = row < shape.n && number < blocks;
      const std::uint8_t* const block =
          w + (exists ? row * blocks + number : 0) * block_bytes(Format);
      const FloatPair scale = exists ? block[0] | block[1] << 8U : 0;
      const bool is_zero = (scale & 0x7FFFU) == 0;
      scales[place / 2] |= (is_zero ? one_in_f16 : scale) << (place % 2 * 16);
      for (int j = 0; j < words; ++j) {
        const int word = place * words + j;
        panels[i].codes[word / 4][Warp::lane()][word % 4] =
            is_zero ? zero_codes
                    : word_of_codes<Format>(block, j * lane_terms / words, for_warpgroups);
      }
    }
    if (mma_member() == 0) {
      panels[i].scales[mma_group()] = scales;
    }
  }
}

template <WeightFormat Format>
void launch_fill_panels(const Queue& queue, const LinearShape& shape, bool for_warpgroups,
                        const void* w, void* packed) {
  launch(queue, Warp::blocks_for(strips_of(shape) * panels_in_a_strip(shape)), fill_panels<Format>,
         shape, for_warpgroups, static_cast<const std::uint8_t*>(w),
         static_cast<Panel<Format>*>(packed));
}

}  // namespace

std::int64_t packed_weight_bytes(const LinearShape& shape) {
  return strips_of(shape) * panels_in_a_strip(shape) * mma_rows * panel_blocks *
         block_bytes(shape.weights);
}

void pack_weights(const Queue& queue, const LinearShape& shape, bool for_warpgroups, const void* w,
                  void* packed) {
  (shape.weights == WeightFormat::q4_0
       ? launch_fill_panels<WeightFormat::q4_0>
       : launch_fill_panels<WeightFormat::q8_0>)(queue, shape, for_warpgroups, w, packed);
}

}  // namespace opscope::cuda
