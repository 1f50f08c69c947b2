// How Linear holds 32 terms of a panel's weights, for each format. Highway includes this once for
// each instruction set.

#if defined(OPSCOPE_PANEL_BLOCKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_PANEL_BLOCKS_INL_H
#undef OPSCOPE_PANEL_BLOCKS_INL_H
#else
#define OPSCOPE_PANEL_BLOCKS_INL_H
#endif

#include <bit>
#include <cstring>

#include "kernels/cpu/transformer/mxfp4-inl.h"
#include "kernels/cpu/transformer/panels-inl.h"
#include "kernels/weight_blocks.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

inline constexpr std::int64_t half_block = run_weights / 2;

// Each block gives one vector of outputs' terms j and j + 16 together, before their scale.
struct TermPair {
  Floats low;
  Floats high;
};

template <class T>
struct PlainBlock {
  std::array<T, run_weights * panel_width> terms;

  /// From the `count` weights that begin with number `first` in one output's row.
  void set(std::int64_t output, const std::uint8_t* row, std::int64_t first, std::int64_t count) {
    const std::uint8_t* const weights = row + first * sizeof(T);
    for (std::int64_t j = 0; j < count; ++j) {
      std::memcpy(&terms[(j % half_block * 2 + j / half_block) * panel_width + output],
                  weights + j * sizeof(T), sizeof(T));
    }
  }
  HWY_INLINE TermPair pair(std::int64_t j, std::int64_t at) const {
    const T* const low = terms.data() + 2 * j * panel_width + at;
    return {load_floats(low), load_floats(low + panel_width)};
  }
  HWY_INLINE Floats scale(std::int64_t /*at*/) const { return splat(1); }
};

template <WeightFormat Format>
struct CodedBlock {
  static constexpr bool is_wide = Format == WeightFormat::q8_0;
  using Code = std::conditional_t<is_wide, std::int8_t, std::uint8_t>;

  std::array<Half, panel_width> scales;
  std::array<Code, (is_wide ? run_weights : half_block) * panel_width> codes;

  void set(std::int64_t output, const std::uint8_t* row, std::int64_t first,
           std::int64_t /*count*/) {
    const std::uint8_t* const block = row + first / run_weights * block_bytes(Format);
    std::memcpy(&scales[output], block, sizeof(Half));
    for (std::int64_t j = 0; j < (is_wide ? run_weights : half_block); ++j) {
      const std::int64_t place = is_wide ? j % half_block * 2 + j / half_block : j;
      codes[place * panel_width + output] = static_cast<Code>(block[sizeof(Half) + j]);
    }
  }
  HWY_INLINE Ints codes_at(std::int64_t place) const {
    return hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<Code, IntTag>(), codes.data() + place));
  }
  HWY_INLINE TermPair pair(std::int64_t j, std::int64_t at) const {
    const FloatTag d;
    if constexpr (is_wide) {
      return {hn::ConvertTo(d, codes_at(2 * j * panel_width + at)),
              hn::ConvertTo(d, codes_at((2 * j + 1) * panel_width + at))};
    } else {
      const Ints both = codes_at(j * panel_width + at);
      const Ints eight = hn::Set(IntTag(), 8);
      return {hn::ConvertTo(d, hn::Sub(hn::And(both, hn::Set(IntTag(), 15)), eight)),
              hn::ConvertTo(d, hn::Sub(hn::ShiftRight<4>(both), eight))};
    }
  }
  HWY_INLINE Floats scale(std::int64_t at) const { return load_floats(scales.data() + at); }
};

/// A run of q4_k, q6_k or mxfp4, with the product of its scales worked out.
template <WeightFormat Format>
struct ScaledRun {
  static constexpr bool has_six_bits = Format == WeightFormat::q6_k;

  /// The first is the scale. In q4_k the minimum follows, and in q6_k the second half's scale.
  std::array<std::array<float, panel_width>, Format == WeightFormat::mxfp4 ? 1 : 2> factors;
  /// Terms j and j + 16 share a byte. After those come the top bits of q6_k, for j and j + 8.
  std::array<std::uint8_t, (has_six_bits ? 24 : 16) * panel_width> codes;

  void set(std::int64_t output, const std::uint8_t* row, std::int64_t first,
           std::int64_t /*count*/) {
    const std::uint8_t* const block = row + first / block_length(Format) * block_bytes(Format);
    const auto start = static_cast<int>(first % block_length(Format));
    if constexpr (Format == WeightFormat::mxfp4) {
      factors[0][output] = std::bit_cast<float>(std::uint32_t{block[0]} << 23U) / 2;
    } else {
      const auto times = [&](int factor, int place) {
        Half scale;
        std::memcpy(&scale, block + place, sizeof(scale));
        return static_cast<float>(factor * static_cast<double>(scale));
      };
      const RunFactors small = run_factors(Format, block, start / 32);
      factors[0][output] = times(small.first, scale_place(Format));
      factors[1][output] =
          times(small.second, has_six_bits ? scale_place(Format) : minimum_scale_place);
    }
    for (int j = 0; j < half_block; ++j) {
      const int low = block_code<Format>(block, start + j);
      const int high = block_code<Format>(block, start + 16 + j);
      codes[j * panel_width + output] = static_cast<std::uint8_t>(low % 16 | high % 16 << 4);
      if constexpr (has_six_bits) {
        codes[(16 + j % 8) * panel_width + output] |= (low / 16 | high / 16 << 2) << (j / 8 * 4);
      }
    }
  }
  HWY_INLINE Ints codes_at(std::int64_t place) const {
    return hn::PromoteTo(IntTag(),
                         hn::LoadU(hn::Rebind<std::uint8_t, IntTag>(), codes.data() + place));
  }
  HWY_INLINE TermPair pair(std::int64_t j, std::int64_t at) const {
    const IntTag d;
    const Ints both = codes_at(j * panel_width + at);
    const Ints low = hn::And(both, hn::Set(d, 15));
    const Ints high = hn::ShiftRight<4>(both);
    const auto factor = [&](int i) HWY_ATTR { return load_floats(factors[i].data() + at); };
    if constexpr (Format == WeightFormat::q4_k) {
      return {hn::MulSub(hn::ConvertTo(FloatTag(), low), factor(0), factor(1)),
              hn::MulSub(hn::ConvertTo(FloatTag(), high), factor(0), factor(1))};
    } else if constexpr (has_six_bits) {
      const Ints tops = hn::ShiftLeftSame(codes_at((16 + j % 8) * panel_width + at), j < 8 ? 4 : 0);
      const auto value = [&](Ints bottom, Ints top) HWY_ATTR {
        return hn::ConvertTo(FloatTag(),
                             hn::Sub(hn::OrAnd(bottom, top, hn::Set(d, 0x30)), hn::Set(d, 32)));
      };
      return {hn::Mul(value(low, tops), factor(0)),
              hn::Mul(value(high, hn::ShiftRight<2>(tops)), factor(1))};
    } else {
      const auto value = [&](Ints code) HWY_ATTR {
        return hn::ConvertTo(FloatTag(),
                             hn::ShiftRight<24>(hn::ShiftLeft<24>(look_up_mxfp4<0>(code))));
      };
      return {value(low), value(high)};
    }
  }
  HWY_INLINE Floats scale(std::int64_t at) const {
    return Format == WeightFormat::mxfp4 ? load_floats(factors[0].data() + at) : splat(1);
  }
};

template <class Visitor>
HWY_INLINE void visit_block(const LinearShape& shape, Dtype dtype, const Visitor& visitor) {
  if (shape.weights == WeightFormat::plain) {
    visit_float(dtype, [&]<class T>(std::type_identity<T>)
                           HWY_ATTR { visitor(std::type_identity<PlainBlock<T>>{}); });
    return;
  }
  visit_block_format(shape.weights, [&]<WeightFormat Format>() HWY_ATTR {
    constexpr bool has_one_scale = Format == WeightFormat::q4_0 || Format == WeightFormat::q8_0;
    visitor(std::type_identity<
            std::conditional_t<has_one_scale, CodedBlock<Format>, ScaledRun<Format>>>{});
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
