#pragma once

#include "kernels/cuda/linear/weight_panels.h"

// A warp's products of some strips of w with some *bands*, which are 8 rows of x each. Tensor cores
// multiply x by the codes, and the scales are applied in f32. So neither w nor x is rounded.
namespace opscope::cuda {

/// A lane's terms of one block of a row of x.
template <class T>
using LaneTerms = std::array<FourWords, lane_terms / widest<T>>;

/// Factors that add up to the terms exactly, smallest first. An f32 is cut into three bf16.
template <class T>
__device__ auto as_factors(const LaneTerms<T>& terms) {
  if constexpr (std::is_same_v<T, float>) {
    const auto rest = [](std::uint32_t bits) {
      return std::bit_cast<std::uint32_t>(std::bit_cast<float>(bits) -
                                          std::bit_cast<float>(bits & 0xFFFF0000U));
    };
    std::array<FourWords, 3> parts;
#pragma unroll
    for (int pair = 0; pair < 4; ++pair) {
      std::uint32_t even = terms[pair / 2][pair % 2 * 2];
      std::uint32_t odd = terms[pair / 2][pair % 2 * 2 + 1];
#pragma unroll
      for (int part = 2; part >= 0; --part) {
        parts[part][pair] = __byte_perm(even, odd, 0x7632);
        even = rest(even);
        odd = rest(odd);
      }
    }
    return parts;
  } else {
    return terms;
  }
}

using MmaSums = std::array<float, 4>;

template <int Strips, int Bands>
using PanelSums = std::array<std::array<MmaSums, Bands>, Strips>;

/// Adds a block's products to `sums`.
template <class T>
__device__ MmaSums multiply_block(const std::array<MmaLeft, 2>& codes, const FourWords& terms,
                                  MmaSums sums) {
  multiply_floats<T>(sums, codes[0], {terms[0], terms[1]});
  multiply_floats<T>(sums, codes[1], {terms[2], terms[3]});
  return sums;
}

/// Sums each block apart, and adds it with its scale.
template <class T, int Strips, int Bands>
class ScaledBlockSums {
 public:
  /// `terms_of(band)` gives this lane's terms of x.
  template <WeightFormat Format, class TermsOf>
  __device__ void add(const std::array<PanelShare<Format>, Strips>& panels, int block,
                      const TermsOf& terms_of) {
    std::array<std::array<MmaLeft, 2>, Strips> codes;
#pragma unroll
    for (int strip = 0; strip < Strips; ++strip) {
      codes[strip] = panels[strip].template factors<MmaFactor<T>>(block);
    }
#pragma unroll
    for (int band = 0; band < Bands; ++band) {
      const auto parts = as_factors<T>(terms_of(band));
#pragma unroll
      for (int strip = 0; strip < Strips; ++strip) {
        MmaSums products{};
#pragma unroll
        for (const FourWords& part : parts) {
          products = multiply_block<MmaFactor<T>>(codes[strip], part, products);
        }
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          float& sum = sums_[strip][band][i];
          sum = fmaf(products[i], panels[strip].scale(block, i / 2), sum);
        }
      }
    }
  }

  __device__ PanelSums<Strips, Bands> result() const { return sums_; }

 private:
  PanelSums<Strips, Bands> sums_{};
};

/// A factor for each of a lane's two rows of a strip.
using RowFactors = std::array<float, 2>;

__device__ inline MmaSums times(const MmaSums& sums, const RowFactors& rows) {
  return {sums[0] * rows[0], sums[1] * rows[0], sums[2] * rows[1], sums[3] * rows[1]};
}

/// Makes a block's scales the `units`, and returns what turns a sum in the old ones into the new.
template <WeightFormat Format>
__device__ RowFactors change_units(RowFactors& units, const PanelShare<Format>& panel, int block) {
  const RowFactors before = units;
  units = {panel.scale(block, 0), panel.scale(block, 1)};
  return {before[0] * ptx::reciprocal(units[0]), before[1] * ptx::reciprocal(units[1])};
}

/// Counts each sum in units of its latest block's scale, so that tensor cores add to it in place.
/// That saves registers and waiting. But they truncate, which is too coarse for an f32 result.
template <class T, int Strips, int Bands>
class RescaledSums {
 public:
  template <WeightFormat Format, class TermsOf>
  __device__ void add(const std::array<PanelShare<Format>, Strips>& panels, int block,
                      const TermsOf& terms_of) {
    std::array<std::array<MmaLeft, 2>, Strips> codes;
    std::array<RowFactors, Strips> ratios;
#pragma unroll
    for (int strip = 0; strip < Strips; ++strip) {
      codes[strip] = panels[strip].template factors<T>(block);
      ratios[strip] = change_units(units_[strip], panels[strip], block);
    }
#pragma unroll
    for (int band = 0; band < Bands; ++band) {
      const FourWords terms = terms_of(band)[0];
#pragma unroll
      for (int strip = 0; strip < Strips; ++strip) {
        MmaSums& sums = sums_[strip][band];
        sums = multiply_block<T>(codes[strip], terms, times(sums, ratios[strip]));
      }
    }
  }

  __device__ PanelSums<Strips, Bands> result() const {
    PanelSums<Strips, Bands> sums;
#pragma unroll
    for (int i = 0; i < Strips * Bands; ++i) {
      sums[i / Bands][i % Bands] = times(sums_[i / Bands][i % Bands], units_[i / Bands]);
    }
    return sums;
  }

 private:
  PanelSums<Strips, Bands> sums_{};
  std::array<RowFactors, Strips> units_{};
};

/// Likewise for one strip and 16 bands in each warp of a warpgroup.
template <class T>
class WarpgroupSums {
 public:
  /// `terms` are the block's in the first row of x, which lies as `ptx::wgmma_m64n128k16` wants it.
  template <WeightFormat Format>
  __device__ void add(const PanelShare<Format>& panel, int block, const FourWords* terms) {
    const std::array<MmaLeft, 2> codes = panel.template factors<T>(block);
    multiply_by(change_units(units_, panel, block));
    ptx::wgmma_fence(sums_);
    ptx::wgmma_m64n128k16<T>(sums_, codes[0], terms);
    ptx::wgmma_m64n128k16<T>(sums_, codes[1], terms + 2);
    ptx::wgmma_commit();
  }

  /// Call it once.
  __device__ PanelSums<1, 16> result() {
    multiply_by(units_);
    return {sums_};
  }

 private:
  __device__ void multiply_by(const RowFactors& factors) {
    ptx::wgmma_wait(sums_);
#pragma unroll
    for (MmaSums& sums : sums_) {
      sums = times(sums, factors);
    }
  }

  ptx::GroupSums sums_{};
  RowFactors units_{};
};

}  // namespace opscope::cuda
