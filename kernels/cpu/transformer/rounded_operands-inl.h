// How RoundedLinear holds x and the weights. Highway includes this once for each instruction set.
//
// The weights are in strips of one vector's worth of outputs: first the codes of all strips, run
// after run, and then their scales. A lane holds four bytes of one output's codes. They are
// unsigned, as the instructions want, and x makes up for their offset.

#if defined(OPSCOPE_ROUNDED_OPERANDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_ROUNDED_OPERANDS_INL_H
#undef OPSCOPE_ROUNDED_OPERANDS_INL_H
#else
#define OPSCOPE_ROUNDED_OPERANDS_INL_H
#endif

#include <bit>
#include <cstring>

#include "kernels/arithmetic.h"
#include "kernels/cpu/floats-inl.h"
#include "kernels/cpu/instruction_set.h"
#include "kernels/weight_blocks.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// 32 elements of x, each of which is its code times `step`.
struct RoundedRun {
  std::array<std::int8_t, run_weights> codes;
  float step;
  /// What takes the weights' offset or minimum out of a sum again. Where a block has several runs,
  /// it is yet to be multiplied by `step`.
  float offset;
  std::array<std::int32_t, 2> whole_offsets;  ///< In its place, for the halves of q6_k.
};

/// A step multiplies four bytes in each lane.
inline constexpr std::int64_t run_steps = run_weights / 4;
/// It makes mxfp4's doubled values unsigned.
inline constexpr int mxfp4_offset = 12;

/// Where things are in the packed weights. Strips count through all experts.
struct Packing {
  explicit Packing(const LinearShape& shape)
      : runs(shape.k / run_weights),
        strips(divide_up(shape.n, lanes)),
        all_strips(shape.busy_experts() * strips),
        strip_words(runs * run_words(shape.weights) * lanes),
        strip_scale_bytes(shape.k / block_length(shape.weights) * scale_bytes(shape.weights) *
                          lanes) {}

  /// Of one output's codes in a run.
  static constexpr std::int64_t run_words(WeightFormat format) {
    if (format == WeightFormat::q8_0) {
      return 8;
    }
    return format == WeightFormat::q6_k ? 6 : 4;
  }
  /// Of one output's block: its scales, and after them two bytes for each of several runs.
  static constexpr std::int64_t scale_bytes(WeightFormat format) {
    return main_scale_bytes(format) + (block_length(format) > run_weights ? 16 : 0);
  }
  static constexpr std::int64_t main_scale_bytes(WeightFormat format) {
    if (format == WeightFormat::mxfp4) {
      return 1;
    }
    return format == WeightFormat::q4_k ? 4 : 2;
  }

  /// In 32-bit words.
  std::int64_t codes_at(std::int64_t strip) const { return strip * strip_words; }
  /// In bytes.
  std::int64_t scales_at(std::int64_t strip) const {
    return 4 * codes_at(all_strips) + strip * strip_scale_bytes;
  }

  std::int64_t runs;
  std::int64_t strips;  ///< Of one expert.
  std::int64_t all_strips;
  std::int64_t strip_words;
  std::int64_t strip_scale_bytes;
};

/// One output's codes of a run. With VNNI, q8_0 has a word for each step. Otherwise two steps share
/// a word's nibbles, and four more words have the high nibbles of q8_0, or two the top bits of
/// q6_k.
template <WeightFormat Format>
std::array<std::uint32_t, run_steps> packed_codes(DotStep step, const std::uint8_t* block,
                                                  int run) {
  std::array<std::uint8_t, run_weights> codes;
  for (int i = 0; i < run_weights; ++i) {
    codes[i] = static_cast<std::uint8_t>(block_code<Format>(block, 32 * run + i));
  }
  const auto steps = std::bit_cast<std::array<std::uint32_t, run_steps>>(codes);
  if (Format == WeightFormat::q8_0 && step == DotStep::vnni) {
    return steps;
  }
  std::array<std::uint32_t, run_steps> words{};
  for (std::size_t i = 0; i < run_steps; ++i) {
    const std::uint32_t high = steps[i] >> 4U & 0x0F0F0F0FU;
    words[i / 2] |= (steps[i] & 0x0F0F0F0FU) << (i % 2 * 4);
    if constexpr (Format == WeightFormat::q6_k) {
      words[4 + i / 4] |= high << (i % 4 * 2);
    } else {
      words[4 + i / 2] |= high << (i % 2 * 4);
    }
  }
  return words;
}

/// Puts one output's block into a strip, at the place of that block's first lane.
template <WeightFormat Format>
void pack_block(DotStep step, const std::uint8_t* block, std::int64_t lane, std::uint32_t* codes,
                std::uint8_t* scales) {
  constexpr std::int64_t size = Format == WeightFormat::mxfp4 ? 1 : 2;
  std::memcpy(scales + size * lane, block + scale_place(Format), size);
  if constexpr (Format == WeightFormat::q4_k) {
    std::memcpy(scales + size * (lanes + lane), block + minimum_scale_place, size);
  }
  for (int run = 0; run < block_length(Format) / run_weights; ++run) {
    const auto words = packed_codes<Format>(step, block, run);
    for (std::int64_t i = 0; i < Packing::run_words(Format); ++i) {
      codes[(run * Packing::run_words(Format) + i) * lanes + lane] = words[i];
    }
    if constexpr (block_length(Format) > run_weights) {
      const RunFactors factors = run_factors(Format, block, run);
      std::uint8_t* const own =
          scales + (Packing::main_scale_bytes(Format) + std::int64_t{2} * run) * lanes + lane;
      own[0] = static_cast<std::uint8_t>(factors.first);
      own[lanes] = static_cast<std::uint8_t>(factors.second);
    }
  }
}

/// To the nearest f16, with ties to even: adding a number 2¹³ times as large drops the other bits.
inline float rounded_to_half(float value) {
  const auto power = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0x7F800000U);
  const float large = std::max(power, 0x1p-14F) * 0x1p13F;
  return (value + large) - large;
}

/// Rounds as many elements as a block of the weights has. ggml keeps the step of a short block in
/// f16.
template <class T>
HWY_INLINE void round_block(WeightFormat format, const T* x, RoundedRun* runs) {
  const std::int64_t length = block_length(format);
  Floats sizes = splat(0);
  for (std::int64_t i = 0; i < length; i += lanes) {
    sizes = hn::Max(sizes, hn::Abs(load_floats(x + i)));
  }
  const float exact = largest_lane(sizes) / 127;
  const float step = length == run_weights ? rounded_to_half(exact) : exact;
  const Floats scale = splat(step >= 0x1p-120F ? 1 / exact : 0);
  const hn::Rebind<std::int8_t, IntTag> bytes;
  for (RoundedRun* run = runs; run < runs + length / run_weights; ++run, x += run_weights) {
    std::array<Floats, 2> halves{splat(0), splat(0)};
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < run_weights; i += lanes) {
      const Floats codes = hn::Round(hn::Mul(load_floats(x + i), scale));
      hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(IntTag(), codes)), bytes, run->codes.data() + i);
      halves[i / 16] = hn::Add(halves[i / 16], codes);
    }
    run->step = format == WeightFormat::mxfp4 ? step / 2 : step;
    const auto zero =
        static_cast<float>(format == WeightFormat::mxfp4 ? mxfp4_offset : zero_code(format));
    if (format == WeightFormat::q6_k) {
      run->whole_offsets = {static_cast<std::int32_t>(-zero * sum_of_lanes(halves[0])),
                            static_cast<std::int32_t>(-zero * sum_of_lanes(halves[1]))};
    } else {
      const float sum = sum_of_lanes(hn::Add(halves[0], halves[1]));
      run->offset = format == WeightFormat::q4_k ? -sum : -zero * sum * run->step;
    }
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
