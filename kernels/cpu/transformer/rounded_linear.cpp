// The weights are packed in strips of one vector's worth of outputs: first the codes of all strips,
// block after block, and then their scales. A lane holds four bytes of one output's codes. They are
// unsigned, as the instructions want, and x makes up for their offset.

#include "kernels/cpu/transformer/transformer.h"

#include <bit>
#include <cstring>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/rounded_linear.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/dots-inl.h"
#include "kernels/cpu/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// 32 elements of x, each of which is its code times `step`.
struct RoundedBlock {
  std::array<std::int8_t, block_weights> codes;
  float step;
  float offset;  ///< What takes the weights' offset out of a sum again.
};

/// The strips of one job. A single row of x meets them all at once, since one core reads memory
/// faster in several streams than in one.
constexpr std::int64_t job_strips = 8;

namespace {

/// How a block's codes are packed.
enum class Codes : std::uint8_t {
  nibbles,  ///< q4_0 as it comes: a byte has terms j and j + 16.
  bytes,    ///< q8_0 with 128 added.
  planes,   ///< The same, for a CPU without VNNI, as two blocks of nibbles: the low and the high.
};

constexpr std::int64_t block_steps = block_weights / 4;
constexpr std::int64_t tile_height = lanes == 16 ? 6 : 5;

Codes codes_for(WeightFormat format, DotStep step) {
  if (format == WeightFormat::q4_0) {
    return Codes::nibbles;
  }
  return step == DotStep::vnni ? Codes::bytes : Codes::planes;
}

/// Where things are in the packed weights.
struct Packing {
  explicit Packing(const LinearShape& shape)
      : blocks(shape.k / block_weights),
        strips(divide_up(shape.n, lanes)),
        words(block_bytes(shape.weights) / 4) {}

  /// In 32-bit words.
  std::int64_t codes_at(std::int64_t strip) const { return strip * blocks * words * lanes; }
  /// In 16-bit words.
  std::int64_t scales_at(std::int64_t strip) const {
    return 2 * codes_at(strips) + strip * blocks * lanes;
  }

  std::int64_t blocks;
  std::int64_t strips;
  std::int64_t words;  ///< Of one output's codes in a block.
};

/// One output's codes of a block, from ggml's.
std::array<std::uint32_t, block_steps> recode(Codes kind, const std::uint8_t* codes) {
  std::array<std::uint32_t, block_steps> words{};
  std::memcpy(words.data(), codes, kind == Codes::nibbles ? block_weights / 2 : block_weights);
  for (std::uint32_t& word : words) {
    word ^= kind == Codes::nibbles ? 0 : 0x80808080;
  }
  for (std::int64_t i = 0; kind == Codes::planes && i < block_steps / 2; ++i) {
    constexpr std::uint32_t low = 0x0F0F0F0F;
    const std::uint32_t early = words[i];
    const std::uint32_t late = words[block_steps / 2 + i];
    words[i] = (early & low) | (late & low) << 4U;
    words[block_steps / 2 + i] = (early >> 4U & low) | (late & ~low);
  }
  return words;
}

/// To the nearest f16, with ties to even: adding a number 2¹³ times as large drops the other bits.
float rounded_to_half(float value) {
  const auto power = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0x7F800000U);
  const float large = std::max(power, 0x1p-14F) * 0x1p13F;
  return (value + large) - large;
}

template <class T>
HWY_INLINE void round_block(const T* x, float weight_offset, RoundedBlock& block) {
  const hn::Rebind<std::int8_t, IntTag> bytes;
  Floats sizes = splat(0);
  for (std::int64_t i = 0; i < block_weights; i += lanes) {
    sizes = hn::Max(sizes, hn::Abs(load_floats(x + i)));
  }
  const float step = largest_lane(sizes) / 127;
  block.step = rounded_to_half(step);
  const Floats scale = splat(block.step > 0 ? 1 / step : 0);
  Floats total = splat(0);
  for (std::int64_t i = 0; i < block_weights; i += lanes) {
    const Floats codes = hn::Round(hn::Mul(load_floats(x + i), scale));
    hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(IntTag(), codes)), bytes, block.codes.data() + i);
    total = hn::Add(total, codes);
  }
  block.offset = -weight_offset * sum_of_lanes(total) * block.step;
}

/// The sums of `Rows` rows of x with `Strips` strips.
template <Codes Kind, DotStep Step, std::int64_t Rows, std::int64_t Strips>
class Tile {
 public:
  /// `totals` gets Rows × Strips vectors.
  HWY_NOINLINE static void multiply(const Packing& packing, const void* packed, std::int64_t strip,
                                    const RoundedBlock* x, float* totals) {
    constexpr std::int64_t block_size = (Kind == Codes::nibbles ? 4 : 8) * lanes;
    const std::int64_t blocks = packing.blocks;
    const auto* codes = static_cast<const std::int32_t*>(packed) + packing.codes_at(strip);
    const auto* scales = static_cast<const Half*>(packed) + packing.scales_at(strip);
    std::fill_n(totals, Rows * Strips * lanes, 0.0F);
    for (std::int64_t i = 0; i < blocks; ++i, ++x, codes += block_size, scales += lanes) {
      const Place place{x, blocks, blocks * block_size, blocks * lanes};
      if constexpr (Kind == Codes::planes) {
        add_scaled<1, false>(sum_codes(place, codes), place, scales, totals);
        add_scaled<16, true>(sum_codes(place, codes + block_size / 2), place, scales, totals);
      } else {
        add_scaled<1, true>(sum_codes(place, codes), place, scales, totals);
      }
    }
  }

 private:
  using Sums = std::array<std::array<Ints, Strips>, Rows>;

  struct Place {
    const RoundedBlock* x;
    std::int64_t rows_apart;
    std::int64_t codes_apart;
    std::int64_t scales_apart;
  };

  HWY_INLINE static Ints load_step(const std::int32_t* codes, std::int64_t step) {
    const IntTag d;
    if constexpr (Kind == Codes::bytes) {
      return hn::Load(d, codes + step * lanes);
    } else {
      const Ints both = hn::Load(d, codes + step / 2 * lanes);
      return hn::And(step % 2 == 0 ? both : hn::ShiftRight<4>(both), hn::Set(d, 0x0F0F0F0F));
    }
  }

  HWY_INLINE static Sums sum_codes(const Place& place, const std::int32_t* codes) {
    Sums sums;
#pragma GCC unroll 24
    for (std::int64_t i = 0; i < Rows * Strips; ++i) {
      sums[i / Strips][i % Strips] = hn::Zero(IntTag());
    }
#pragma GCC unroll 8
    for (std::int64_t step = 0; step < block_steps; ++step) {
      const std::int64_t term = Kind == Codes::bytes ? 4 * step : step / 2 * 4 + step % 2 * 16;
      std::array<Ints, Strips> weights;
#pragma GCC unroll 8
      for (std::int64_t v = 0; v < Strips; ++v) {
        weights[v] = load_step(codes + v * place.codes_apart, step);
      }
#pragma GCC unroll 6
      for (std::int64_t row = 0; row < Rows; ++row) {
        const Ints factors = broadcast_step(place.x[row * place.rows_apart].codes.data() + term);
#pragma GCC unroll 8
        for (std::int64_t v = 0; v < Strips; ++v) {
          Ints& sum = sums[row][v];
          sum = Step == DotStep::vnni ? add_byte_products(weights[v], factors, sum)
                                      : add_nibble_products(weights[v], factors, sum);
        }
      }
      asm volatile("" ::: "memory");  // Loading a later step early would take the sums' registers.
    }
    return sums;
  }

  /// `Worth` is what a code of 1 stands for.
  template <int Worth, bool HasOffset>
  HWY_INLINE static void add_scaled(const Sums& sums, const Place& place, const Half* scales,
                                    float* totals) {
    const IntTag d;
#pragma GCC unroll 8
    for (std::int64_t v = 0; v < Strips; ++v) {
      const Floats scale = load_floats(scales + v * place.scales_apart);
#pragma GCC unroll 6
      for (std::int64_t row = 0; row < Rows; ++row) {
        const RoundedBlock& x = place.x[row * place.rows_apart];
        const Ints sum = Step == DotStep::vnni
                             ? sums[row][v]
                             : join_halves(sums[row][v], hn::Set(d, Worth * 0x10001));
        const Floats part = hn::MulAdd(hn::ConvertTo(FloatTag(), sum), splat(x.step),
                                       splat(HasOffset ? x.offset : 0));
        float* const total = totals + (row * Strips + v) * lanes;
        store_floats(hn::MulAdd(part, scale, load_floats(total)), total);
      }
    }
  }
};

/// The rows and strips of one job.
struct Job {
  const LinearShape& shape;
  const FloatTensors& tensors;
  const RoundedBlock* x;
};

void store_totals(const Job& job, const float* totals, std::int64_t row, std::int64_t rows,
                  std::int64_t strip, std::int64_t strips) {
  const std::int64_t n = job.shape.n;
  visit_float(job.tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    T* const y = static_cast<T*>(job.tensors.output) + row * n + strip * lanes;
    for (std::int64_t i = 0; i < rows; ++i) {
      convert_floats(totals + i * strips * lanes, std::min(strips * lanes, n - strip * lanes),
                     y + i * n);
    }
  });
}

/// Takes `Rows` rows from `row` on at a time while they last, and returns the next one.
template <Codes Kind, DotStep Step, std::int64_t Rows, std::int64_t Strips>
std::int64_t multiply_rows(const Job& job, std::int64_t row, std::int64_t end, std::int64_t strip) {
  const Packing packing(job.shape);
  HWY_ALIGN std::array<float, Rows * Strips * lanes> totals;
  for (; row + Rows <= end; row += Rows) {
    Tile<Kind, Step, Rows, Strips>::multiply(packing, job.tensors.second, strip,
                                             job.x + row * packing.blocks, totals.data());
    store_totals(job, totals.data(), row, Rows, strip, Strips);
  }
  return row;
}

template <Codes Kind, DotStep Step>
void multiply_strips(const Job& job, std::int64_t begin, std::int64_t end, std::int64_t first) {
  const std::int64_t last = std::min(first + job_strips, Packing(job.shape).strips);
  if (end - begin == 1 && last - first == job_strips) {
    multiply_rows<Kind, Step, 1, job_strips>(job, begin, end, first);
    return;
  }
  std::int64_t strip = first;
  for (; strip + tile_vectors <= last; strip += tile_vectors) {
    std::int64_t row = multiply_rows<Kind, Step, tile_height, tile_vectors>(job, begin, end, strip);
    row = multiply_rows<Kind, Step, 2, tile_vectors>(job, row, end, strip);
    multiply_rows<Kind, Step, 1, tile_vectors>(job, row, end, strip);
  }
  for (; strip < last; ++strip) {
    multiply_rows<Kind, Step, 1, 1>(job, begin, end, strip);
  }
}

}  // namespace

std::int64_t rounded_strip_width() {
  return lanes;
}

void pack_strip(const LinearShape& shape, DotStep step, const void* w, std::int64_t strip,
                void* packed) {
  const Packing packing(shape);
  const std::int64_t bytes = block_bytes(shape.weights);
  auto* const codes = static_cast<std::uint32_t*>(packed) + packing.codes_at(strip);
  auto* const scales = static_cast<Half*>(packed) + packing.scales_at(strip);
  for (std::int64_t i = 0; i < packing.blocks; ++i) {
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      // Lanes past the last output repeat it.
      const std::int64_t output = std::min(strip * lanes + lane, shape.n - 1);
      const auto* block =
          static_cast<const std::uint8_t*>(w) + (output * packing.blocks + i) * bytes;
      std::memcpy(&scales[i * lanes + lane], block, block_scale_bytes);
      const auto words = recode(codes_for(shape.weights, step), block + block_scale_bytes);
      for (std::int64_t j = 0; j < packing.words; ++j) {
        codes[(i * packing.words + j) * lanes + lane] = words[j];
      }
    }
  }
}

void round_blocks(const LinearShape& shape, const FloatTensors& tensors, std::int64_t begin,
                  std::int64_t end, void* rounded) {
  const float weight_offset = shape.weights == WeightFormat::q4_0 ? 8 : 128;
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    for (std::int64_t i = begin; i < end; ++i) {
      round_block(static_cast<const T*>(tensors.first) + i * block_weights, weight_offset,
                  static_cast<RoundedBlock*>(rounded)[i]);
    }
  });
}

void multiply_rounded(const LinearShape& shape, DotStep step, const FloatTensors& tensors,
                      const void* rounded, std::int64_t begin, std::int64_t end,
                      std::int64_t strip) {
  const Job job{shape, tensors, static_cast<const RoundedBlock*>(rounded)};
  const Codes kind = codes_for(shape.weights, step);
  if (kind == Codes::bytes) {
    multiply_strips<Codes::bytes, DotStep::vnni>(job, begin, end, strip);
  } else if (kind == Codes::planes) {
    multiply_strips<Codes::planes, DotStep::plain>(job, begin, end, strip);
  } else if (step == DotStep::vnni) {
    multiply_strips<Codes::nibbles, DotStep::vnni>(job, begin, end, strip);
  } else {
    multiply_strips<Codes::nibbles, DotStep::plain>(job, begin, end, strip);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(rounded_strip_width);
HWY_EXPORT(pack_strip);
HWY_EXPORT(round_blocks);
HWY_EXPORT(multiply_rounded);

RoundedLinear::RoundedLinear(const LinearShape& shape, DotStep step)
    : shape_(shape),
      step_(step),
      strip_width_(HWY_DYNAMIC_DISPATCH(rounded_strip_width)()),
      threads_(threads_for(shape.n * shape.k / 4 * std::min<std::int64_t>(shape.m, 64))) {}

std::int64_t RoundedLinear::packed_bytes() const {
  return round_up(shape_.n, strip_width_) * (shape_.k / block_weights) *
         block_bytes(shape_.weights);
}

std::int64_t RoundedLinear::workspace_bytes() const {
  return shape_.m * (shape_.k / block_weights) * std::int64_t{sizeof(HWY_NAMESPACE::RoundedBlock)};
}

void RoundedLinear::pack(const void* w, void* packed) const {
  share_out(divide_up(shape_.n, strip_width_), 1, threads_,
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              for (std::int64_t strip = begin; strip < end; ++strip) {
                HWY_DYNAMIC_DISPATCH(pack_strip)(shape_, step_, w, strip, packed);
              }
            });
}

void RoundedLinear::run(const FloatTensors& tensors, void* workspace) const {
  using HWY_NAMESPACE::job_strips;
  share_out(shape_.m * (shape_.k / block_weights), 8, threads_for(shape_.m * shape_.k * 4),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(round_blocks)(shape_, tensors, begin, end, workspace);
            });
  // A band of rows is a multiple of every tile's height.
  constexpr std::int64_t band = 120;
  const std::int64_t across = divide_up(shape_.n, job_strips * strip_width_);
  run_jobs(across * divide_up(shape_.m, band), threads_, [&](int /*thread*/, std::int64_t job) {
    const std::int64_t row = job / across * band;
    HWY_DYNAMIC_DISPATCH(multiply_rounded)(shape_, step_, tensors, workspace, row,
                                           std::min(row + band, shape_.m),
                                           job % across * job_strips);
  });
}

}  // namespace opscope::cpu
#endif
