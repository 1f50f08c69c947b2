// Tiles of rows of x and strips of the weights, whose products within a run are of integers.

#include "kernels/cpu/transformer/transformer.h"

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/transformer/row_bands.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/rounded_linear.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/dots-inl.h"
#include "kernels/cpu/transformer/mxfp4-inl.h"
#include "kernels/cpu/transformer/rounded_operands-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// The strips of one job. With `Streams::several`, a single row of x meets them all at once.
constexpr std::int64_t job_strips = 8;

namespace {

constexpr std::int64_t tile_height = lanes == 16 ? 6 : 5;

constexpr std::int64_t lines_of_a_run(WeightFormat format) {
  return divide_up(4 * Packing::run_words(format) * lanes, cache_line);
}

/// The weights that the next tiles meet.
struct Upcoming {
  Lookahead codes;
  Lookahead scales;
};

/// The sums of `Rows` rows of x with `Strips` strips.
template <WeightFormat Format, DotStep Step, std::int64_t Rows, std::int64_t Strips>
class Tile {
 public:
  /// `totals` gets Rows × Strips vectors.
  HWY_NOINLINE static void multiply(const Packing& packing, const void* packed, std::int64_t strip,
                                    const RoundedRun* x, float* totals, Upcoming& upcoming) {
    Upcoming ahead = upcoming;
    Place place{x,
                static_cast<const std::int32_t*>(packed) + packing.codes_at(strip),
                static_cast<const std::uint8_t*>(packed) + packing.scales_at(strip),
                packing.runs,
                packing.strip_words,
                packing.strip_scale_bytes};
    std::fill_n(totals, Rows * Strips * lanes, 0.0F);
    // A long block has one step of x, which waits until its runs are added up.
    HWY_ALIGN std::array<float, Rows * Strips * lanes> unstepped{};
    for (const RoundedRun* const end = x + packing.runs; place.x != end;) {
      for (place.run = 0; place.run < block_runs; ++place.run) {
        add_parts(place, block_runs > 1 ? unstepped.data() : totals,
                  std::make_integer_sequence<int, parts>());
        fetch(place, ahead);
        ++place.x;
        place.codes += Packing::run_words(Format) * lanes;
      }
      place.scales += Packing::scale_bytes(Format) * lanes;
      if constexpr (block_runs > 1) {
        add_stepped(place, unstepped.data(), totals);
      }
    }
    upcoming = ahead;
  }

 private:
  static constexpr std::int64_t block_runs = block_length(Format) / run_weights;
  static constexpr bool has_vnni = Step == DotStep::vnni;
  /// Without VNNI, q8_0 is multiplied as its low nibbles and then as its high ones.
  static constexpr bool has_planes = Format == WeightFormat::q8_0 && !has_vnni;
  /// A part of a run is summed in integers. It has one scale, and without VNNI fits in 16 bits.
  static constexpr int parts = [] {
    if (Format == WeightFormat::q6_k) {
      return has_vnni ? 2 : 4;
    }
    return has_planes || (Format == WeightFormat::mxfp4 && !has_vnni) ? 2 : 1;
  }();
  static constexpr std::int64_t part_steps = has_planes ? run_steps : run_steps / parts;

  /// That saves an addition, where a sum has 32 bits.
  static constexpr bool starts_from_offset = Format == WeightFormat::q6_k && has_vnni;

  using Sums = std::array<std::array<Ints, Strips>, Rows>;

  struct Place {
    const RoundedRun* x;
    const std::int32_t* codes;
    const std::uint8_t* scales;  ///< Of the block.
    std::int64_t rows_apart;
    std::int64_t codes_apart;
    std::int64_t scales_apart;
    std::int64_t run = 0;  ///< Within the block.
  };

  /// A single row has no arithmetic behind which to fetch the next tile's weights.
  HWY_INLINE static void fetch(const Place& place, Upcoming& ahead) {
    if constexpr (Rows == 1 && Strips == 1) {
      constexpr std::int64_t run_scales = Packing::scale_bytes(Format) * lanes / block_runs;
      prefetch_stream<lines_of_a_run(Format) * cache_line>(place.codes);
      prefetch_near(place.scales, prefetch_distance / 2 + place.run * run_scales);
    } else if constexpr (Rows > 1) {
      for (std::int64_t i = 0; i < lines_of_a_run(Format); ++i) {
        ahead.codes.step();
      }
      ahead.scales.step();
    }
  }

  /// At the end of a long block, which then leaves `unstepped` empty for the next.
  HWY_INLINE static void add_stepped(const Place& place, float* unstepped, float* totals) {
#pragma GCC unroll 24
    for (std::int64_t i = 0; i < Rows * Strips; ++i) {
      const Floats step = splat(place.x[i / Strips * place.rows_apart - 1].step);
      float* const own = unstepped + i * lanes;
      store_floats(hn::MulAdd(load_floats(own), step, load_floats(totals + i * lanes)),
                   totals + i * lanes);
      store_floats(splat(0), own);
    }
  }

  template <int... Part>
  HWY_INLINE static void add_parts(const Place& place, float* totals,
                                   std::integer_sequence<int, Part...> /*parts*/) {
    (add_scaled<Part>(sum_codes<Part>(place), place, totals), ...);
  }

  /// The steps of a second plane count on from the first one's.
  HWY_INLINE static Ints load_step(const std::int32_t* codes, std::int64_t step) {
    const IntTag d;
    if constexpr (Format == WeightFormat::q8_0 && has_vnni) {
      return hn::Load(d, codes + step * lanes);
    }
    const Ints both = hn::Load(d, codes + step / 2 * lanes);
    const Ints nibbles =
        hn::And(step % 2 == 0 ? both : hn::ShiftRight<4>(both), hn::Set(d, 0x0F0F0F0F));
    if constexpr (Format == WeightFormat::q6_k) {
      const Ints tops = hn::Load(d, codes + (4 + step / 4) * lanes);
      const std::array moved{hn::ShiftLeft<4>(tops), hn::ShiftLeft<2>(tops), tops,
                             hn::ShiftRight<2>(tops)};
      return hn::OrAnd(nibbles, moved[step % 4], hn::Set(d, 0x30303030));
    }
    return Format == WeightFormat::mxfp4 ? look_up_mxfp4<mxfp4_offset>(nibbles) : nibbles;
  }

  template <int Part>
  HWY_INLINE static Sums sum_codes(const Place& place) {
    Sums sums;
#pragma GCC unroll 24
    for (std::int64_t i = 0; i < Rows * Strips; ++i) {
      const RoundedRun& x = place.x[i / Strips * place.rows_apart];
      sums[i / Strips][i % Strips] =
          hn::Set(IntTag(), starts_from_offset ? x.whole_offsets[Part] : 0);
    }
#pragma GCC unroll 8
    for (std::int64_t step = Part * part_steps; step < (Part + 1) * part_steps; ++step) {
      std::array<Ints, Strips> weights;
#pragma GCC unroll 8
      for (std::int64_t v = 0; v < Strips; ++v) {
        weights[v] = load_step(place.codes + v * place.codes_apart, step);
      }
#pragma GCC unroll 6
      for (std::int64_t row = 0; row < Rows; ++row) {
        const Ints factors =
            broadcast_step(place.x[row * place.rows_apart].codes.data() + step % run_steps * 4);
#pragma GCC unroll 8
        for (std::int64_t v = 0; v < Strips; ++v) {
          Ints& sum = sums[row][v];
          sum = has_vnni ? add_byte_products(weights[v], factors, sum)
                         : add_nibble_products(weights[v], factors, sum);
        }
      }
      asm volatile("" ::: "memory");  // Loading a later step early would take the sums' registers.
    }
    return sums;
  }

  /// With `which` 1: the minimum of q4_k, or the scale of the second half of q6_k.
  HWY_INLINE static Floats load_scale(const std::uint8_t* scales, std::int64_t run,
                                      std::int64_t which) {
    const hn::Rebind<std::uint8_t, IntTag> bytes;
    if constexpr (Format == WeightFormat::mxfp4) {
      return hn::BitCast(FloatTag(),
                         hn::ShiftLeft<23>(hn::PromoteTo(IntTag(), hn::LoadU(bytes, scales))));
    }
    const Floats scale = load_floats(reinterpret_cast<const Half*>(scales) +
                                     (Format == WeightFormat::q4_k ? which * lanes : 0));
    if constexpr (block_runs > 1) {
      const auto small =
          hn::LoadU(bytes, scales + (Packing::main_scale_bytes(Format) + 2 * run + which) * lanes);
      const Ints factor =
          hn::PromoteTo(IntTag(), hn::BitCast(hn::Rebind<std::int8_t, IntTag>(), small));
      return hn::Mul(scale, hn::ConvertTo(FloatTag(), factor));
    }
    return scale;
  }

  template <int Part>
  HWY_INLINE static void add_scaled(const Sums& sums, const Place& place, float* totals) {
    constexpr int worth = has_planes && Part == 1 ? 16 : 1;
    constexpr int parts_of_a_scale = Format == WeightFormat::q6_k ? parts / 2 : parts;
    constexpr int half = Part / parts_of_a_scale;
    constexpr bool has_offset = Part % parts_of_a_scale == 0;
#pragma GCC unroll 8
    for (std::int64_t v = 0; v < Strips; ++v) {
      const std::uint8_t* const scales = place.scales + v * place.scales_apart;
      const Floats scale = load_scale(scales, place.run, half);
      const Floats minimum =
          Format == WeightFormat::q4_k ? load_scale(scales, place.run, 1) : scale;
#pragma GCC unroll 6
      for (std::int64_t row = 0; row < Rows; ++row) {
        const RoundedRun& x = place.x[row * place.rows_apart];
        const Floats offset = splat(has_offset ? x.offset : 0);
        Ints whole =
            has_vnni ? sums[row][v] : join_halves(sums[row][v], hn::Set(IntTag(), worth * 0x10001));
        if constexpr (Format == WeightFormat::q6_k && has_offset && !starts_from_offset) {
          whole = hn::Add(whole, hn::Set(IntTag(), x.whole_offsets[half]));
        }
        Floats sum = hn::ConvertTo(FloatTag(), whole);
        float* const kept = totals + (row * Strips + v) * lanes;
        Floats total = load_floats(kept);
        if constexpr (Format == WeightFormat::q4_k) {
          total = hn::MulAdd(offset, minimum, total);
        } else if constexpr (Format != WeightFormat::q6_k) {
          sum = hn::MulAdd(sum, splat(x.step), offset);
        }
        store_floats(hn::MulAdd(sum, scale, total), kept);
      }
    }
  }
};

/// What the tiles of one job share.
struct Job {
  const LinearShape& shape;
  const FloatTensors& tensors;
  const RoundedRun* x;
  std::int64_t expert;
  Streams streams;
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
template <WeightFormat Format, DotStep Step, std::int64_t Rows, std::int64_t Strips>
std::int64_t multiply_rows(const Job& job, std::int64_t row, std::int64_t end, std::int64_t strip) {
  const Packing packing(job.shape);
  HWY_ALIGN std::array<float, Rows * Strips * lanes> totals;
  const auto* const packed = static_cast<const std::uint8_t*>(job.tensors.second);
  const std::int64_t next = job.expert * packing.strips + strip + Strips;
  const std::int64_t steps = std::max<std::int64_t>((end - row) / Rows, 1) * packing.runs;
  Upcoming upcoming{{packed + 4 * packing.codes_at(next), 4 * Strips * packing.strip_words,
                     steps * lines_of_a_run(Format)},
                    {packed + packing.scales_at(next), Strips * packing.strip_scale_bytes, steps}};
  for (; row + Rows <= end; row += Rows) {
    Tile<Format, Step, Rows, Strips>::multiply(packing, job.tensors.second,
                                               job.expert * packing.strips + strip,
                                               job.x + row * packing.runs, totals.data(), upcoming);
    store_totals(job, totals.data(), row, Rows, strip, Strips);
  }
  return row;
}

template <WeightFormat Format, DotStep Step>
void multiply_strips(const Job& job, std::int64_t begin, std::int64_t end, std::int64_t first) {
  const std::int64_t last = std::min(first + job_strips, Packing(job.shape).strips);
  const bool is_one_stream = end - begin == 1 && job.streams == Streams::one;
  if (end - begin == 1 && last - first == job_strips && !is_one_stream) {
    multiply_rows<Format, Step, 1, job_strips>(job, begin, end, first);
    return;
  }
  std::int64_t strip = first;
  for (; strip + tile_vectors <= last && !is_one_stream; strip += tile_vectors) {
    std::int64_t row =
        multiply_rows<Format, Step, tile_height, tile_vectors>(job, begin, end, strip);
    row = multiply_rows<Format, Step, 2, tile_vectors>(job, row, end, strip);
    multiply_rows<Format, Step, 1, tile_vectors>(job, row, end, strip);
  }
  for (; strip < last; ++strip) {
    multiply_rows<Format, Step, 1, 1>(job, begin, end, strip);
  }
}

}  // namespace

std::int64_t rounded_strips(const LinearShape& shape) {
  return Packing(shape).strips;
}

std::int64_t rounded_packed_bytes(const LinearShape& shape) {
  const Packing packing(shape);
  return packing.scales_at(packing.all_strips);
}

void pack_strip(const LinearShape& shape, DotStep step, const void* w, std::int64_t strip,
                void* packed) {
  const Packing packing(shape);
  visit_block_format(shape.weights, [&]<WeightFormat Format>() HWY_ATTR {
    const std::int64_t blocks = shape.k / block_length(Format);
    auto* codes = static_cast<std::uint32_t*>(packed) + packing.codes_at(strip);
    auto* scales = static_cast<std::uint8_t*>(packed) + packing.scales_at(strip);
    for (std::int64_t i = 0; i < blocks; ++i) {
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        // Lanes past the last output repeat it.
        const std::int64_t row = strip / packing.strips * shape.n +
                                 std::min(strip % packing.strips * lanes + lane, shape.n - 1);
        pack_block<Format>(
            step, static_cast<const std::uint8_t*>(w) + (row * blocks + i) * block_bytes(Format),
            lane, codes, scales);
      }
      codes += packing.strip_words / blocks;
      scales += packing.strip_scale_bytes / blocks;
    }
  });
}

void round_blocks(const LinearShape& shape, const FloatTensors& tensors, std::int64_t begin,
                  std::int64_t end, void* rounded) {
  const std::int64_t length = block_length(shape.weights);
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    for (std::int64_t at = begin * length; at < end * length; at += length) {
      round_block(shape.weights, static_cast<const T*>(tensors.first) + at,
                  static_cast<RoundedRun*>(rounded) + at / run_weights);
    }
  });
}

void multiply_rounded(const LinearShape& shape, DotStep step, Streams streams,
                      const FloatTensors& tensors, const void* rounded, const RowBand& band,
                      std::int64_t strip) {
  const Job job{shape, tensors, static_cast<const RoundedRun*>(rounded), band.expert, streams};
  visit_block_format(shape.weights, [&]<WeightFormat Format>() HWY_ATTR {
    (step == DotStep::vnni
         ? multiply_strips<Format, DotStep::vnni>
         : multiply_strips<Format, DotStep::plain>)(job, band.first, band.first + band.rows, strip);
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(rounded_strips);
HWY_EXPORT(rounded_packed_bytes);
HWY_EXPORT(pack_strip);
HWY_EXPORT(round_blocks);
HWY_EXPORT(multiply_rounded);

RoundedLinear::RoundedLinear(const LinearShape& shape, DotStep step, Streams streams)
    : shape_(shape),
      step_(step),
      streams_(streams),
      strips_(HWY_DYNAMIC_DISPATCH(rounded_strips)(shape)),
      threads_(threads_for(shape.n * shape.k / 4 * std::min<std::int64_t>(shape.m, 64))) {}

std::int64_t RoundedLinear::packed_bytes() const {
  return HWY_DYNAMIC_DISPATCH(rounded_packed_bytes)(shape_);
}

std::int64_t RoundedLinear::workspace_bytes() const {
  return shape_.m * (shape_.k / run_weights) * std::int64_t{sizeof(HWY_NAMESPACE::RoundedRun)};
}

void RoundedLinear::pack(const void* w, void* packed) const {
  share_out(shape_.busy_experts() * strips_, 1, threads_,
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              for (std::int64_t strip = begin; strip < end; ++strip) {
                HWY_DYNAMIC_DISPATCH(pack_strip)(shape_, step_, w, strip, packed);
              }
            });
}

void RoundedLinear::run(const FloatTensors& tensors, void* workspace) const {
  using HWY_NAMESPACE::job_strips;
  share_out(shape_.m * (shape_.k / block_length(shape_.weights)), 8,
            threads_for(shape_.m * shape_.k * 4),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(round_blocks)(shape_, tensors, begin, end, workspace);
            });
  // A band of rows is a multiple of every tile's height.
  const std::vector<RowBand> bands = row_bands(shape_, 0, shape_.m, 120, 30);
  const std::int64_t across = divide_up(strips_, job_strips);
  run_jobs(across * std::ssize(bands), threads_, [&](int /*thread*/, std::int64_t job) {
    HWY_DYNAMIC_DISPATCH(multiply_rounded)(shape_, step_, streams_, tensors, workspace,
                                           bands[job / across], job % across * job_strips);
  });
}

}  // namespace opscope::cpu
#endif
