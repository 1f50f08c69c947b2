#include "kernels/cpu/rowwise.h"

#include <atomic>
#include <bit>
#include <cstring>

#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rowwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

using ByteTag = hn::Rebind<std::uint8_t, IntTag>;

/// To nearest, or else toward zero. NaN becomes 0x80000000, whose low bits are the code that it
/// needs. Highway's conversions spend two more instructions on overflow, which cannot happen here.
template <bool Nearest>
HWY_INLINE Ints to_integers(Floats x) {
#if HWY_TARGET <= HWY_AVX3
  return {Nearest ? _mm512_cvtps_epi32(x.raw) : _mm512_cvttps_epi32(x.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {Nearest ? _mm256_cvtps_epi32(x.raw) : _mm256_cvttps_epi32(x.raw)};
#else
  return {Nearest ? _mm_cvtps_epi32(x.raw) : _mm_cvttps_epi32(x.raw)};
#endif
}

/// The random halves of words for a stretch of payload bytes, in each of their bit layers.
template <int Layers>
struct Noise {
  static constexpr std::int64_t max_bytes = 2048 / Layers;

  HWY_INLINE void draw(std::uint64_t key, std::int64_t bytes, std::int64_t begin,
                       std::int64_t count) {
    const hn::ScalableTag<std::uint16_t> d;
    for (int layer = 0; layer < Layers; ++layer) {
      const std::int64_t column = layer * bytes + begin;
      auto counters = counters_from(static_cast<std::uint32_t>(column / 2));

      for (std::int64_t i = 0; i < count + column % 2; i += 2 * lanes) {
        hn::StoreU(hn::BitCast(d, random_words(key, counters)), d, &halves[layer][i]);
        counters = hn::Add(counters, hn::Set(WordTag(), lanes));
      }
      first[layer] = halves[layer].data() + column % 2;
    }
  }

  /// `rounding_noise`, from the stretch's byte `i` on. The arithmetic is exact.
  HWY_INLINE Floats at(int layer, std::int64_t i) const {
    const FloatTag d;
    const auto parts = hn::LoadU(hn::Rebind<std::uint16_t, IntTag>(), first[layer] + i);
    return hn::MulAdd(hn::ConvertTo(d, hn::PromoteTo(IntTag(), parts)), hn::Set(d, 0x1p-16F),
                      hn::Set(d, 0x1p-17F));
  }

  std::array<std::array<std::uint16_t, max_bytes + 4 * lanes>, Layers> halves;
  std::array<const std::uint16_t*, Layers> first;
};

/// One row to encode.
struct RowJob {
  const float* values;
  const float* upcoming;  ///< The next row, to fetch while this one is coded.
  RowHeader header;
  std::uint64_t key;
  std::uint8_t* payload;
};

/// Writes payload bytes [begin, end), at most Noise::max_bytes of them.
template <int Bits, bool Stochastic>
HWY_INLINE void encode_stretch(const RowwiseShape& shape, const RowJob& job, std::int64_t begin,
                               std::int64_t end) {
  constexpr int layers = 8 / Bits;
  const FloatTag d;
  const std::int64_t bytes = divide_up(shape.cols, layers);
  const float* const values = job.values;
  const float* const upcoming = job.upcoming;
  std::uint8_t* const payload = job.payload + begin;
  const Floats low = hn::Set(d, job.header.low);
  const Floats inverse = hn::Set(d, job.header.inverse_step(shape));
  // Up to here every slot of a byte is in use.
  const std::int64_t full = std::min(end, shape.cols - (layers - 1) * bytes) - begin;
  const std::int64_t rest = full >= lanes ? full : 0;
  Noise<layers> noise;
  if constexpr (Stochastic) {
    noise.draw(job.key, bytes, begin, rest + round_up(end - begin - rest, lanes));
  }
  const auto pack = [&](std::int64_t i, const auto& load, std::uint8_t* out) HWY_ATTR {
    Ints packed = hn::Zero(IntTag());
#pragma GCC unroll 8
    for (int layer = layers - 1; layer >= 0; --layer) {
      Floats t =
          hn::Mul(hn::Sub(load(layer * bytes + begin + i), low), inverse);  // Never negative.
      if constexpr (Stochastic) {
        t = hn::Add(t, noise.at(layer, i));
      }
      const Ints codes =
          to_integers<!Stochastic>(hn::Min(hn::Set(d, (1 << Bits) - 1), t));  // Keeps NaN.
      packed = layer == layers - 1 ? codes : hn::Or(hn::ShiftLeft<Bits>(packed), codes);
    }
    hn::StoreU(hn::TruncateTo(ByteTag(), hn::BitCast(WordTag(), packed)), ByteTag(), out);
  };

  if (full >= lanes) {
    const auto load = [&](std::int64_t column) HWY_ATTR {
      __builtin_prefetch(upcoming + column);
      return hn::LoadU(d, values + column);
    };
    for_each_block(full, lanes, [&](std::int64_t i) HWY_ATTR { pack(i, load, payload + i); });
  }
  // An unused slot is given NaN, whose code is 0.
  const auto load_padded = [&](std::int64_t column) HWY_ATTR {
    if (column + lanes <= shape.cols) {
      return hn::LoadU(d, values + column);
    }
    std::array<float, lanes> padded;
    for (std::int64_t i = 0; i < lanes; ++i) {
      padded[i] = column + i < shape.cols ? values[column + i] : NAN;
    }
    return hn::LoadU(d, padded.data());
  };
  for (std::int64_t i = rest; i < end - begin; i += lanes) {
    std::array<std::uint8_t, lanes> last;
    pack(i, load_padded, last.data());
    std::memcpy(payload + i, last.data(), std::min(lanes, end - begin - i));
  }
}

template <int Bits, bool Stochastic>
void encode_bytes(const RowwiseShape& shape, const RowJob& job, std::int64_t begin,
                  std::int64_t end) {
  constexpr std::int64_t stretch = Noise<8 / Bits>::max_bytes;
  for (; begin < end; begin += stretch) {
    encode_stretch<Bits, Stochastic>(shape, job, begin, std::min(begin + stretch, end));
  }
}

/// Writes the elements that payload bytes [begin, end) of one row hold.
void decode_bytes(const RowwiseShape& shape, const std::uint8_t* row, std::int64_t begin,
                  std::int64_t end, float* values) {
  const FloatTag d;
  const RowHeader header = RowHeader::read(row);
  const float step = header.step(shape);
  const int top = shape.top_code();
  const std::int64_t bytes = shape.payload_bytes();
  const std::uint8_t* const payload = row + RowwiseShape::header_bytes + begin;
  for (int shift = 0, layer = 0; shift < 8; shift += shape.bits, ++layer) {
    const std::int64_t count = std::min(end, shape.cols - layer * bytes) - begin;
    if (count <= 0) {
      return;
    }
    float* const out = values + layer * bytes + begin;
    if (count < lanes) {
      for (std::int64_t i = 0; i < count; ++i) {
        out[i] = static_cast<float>(payload[i] >> shift & top) * step + header.low;
      }
      continue;
    }
    for_each_block(count, lanes, [=](std::int64_t i) HWY_ATTR {
      const Ints packed = hn::PromoteTo(IntTag(), hn::LoadU(ByteTag(), payload + i));
      const Ints codes = hn::And(hn::ShiftRightSame(packed, shift), hn::Set(IntTag(), top));
      const Floats scaled = hn::Mul(hn::ConvertTo(d, codes), hn::Set(d, step));
      hn::StoreU(hn::Add(scaled, hn::Set(d, header.low)), d, out + i);
    });
  }
}

/// Threads take whole rows, unless there are too few to go round and they are long.
bool splits_rows(const RowwiseShape& shape) {
  const int threads = threads_for(shape.cols * std::int64_t{sizeof(float)});
  return threads > 1 && shape.rows < std::int64_t{4} * threads;
}

}  // namespace

void encode_rows(const RowwiseShape& shape, const float* values, RoundingSeed seed,
                 std::uint8_t* coded) {
  constexpr std::array encoders{encode_bytes<1, false>, encode_bytes<2, false>,
                                encode_bytes<4, false>, encode_bytes<8, false>,
                                encode_bytes<1, true>,  encode_bytes<2, true>,
                                encode_bytes<4, true>,  encode_bytes<8, true>};
  const auto encode =
      encoders.at(std::countr_zero(static_cast<unsigned>(shape.bits)) + (seed ? 4 : 0));
  const std::int64_t row_size = shape.cols * std::int64_t{sizeof(float)};
  const std::int64_t row_bytes = shape.row_bytes();
  const bool split = splits_rows(shape);
  const int row_threads = split ? threads_for(row_size) : 1;
  const auto encode_some = [&](int /*thread*/, std::int64_t first, std::int64_t last) HWY_ATTR {
    for (std::int64_t row = first; row < last; ++row) {
      const float* const x = values + row * shape.cols;
      const RowJob job{x,
                       row + 1 < last ? x + shape.cols : x,
                       {split ? find_range(x, shape.cols) : range_of(x, shape.cols)},
                       random_bits(seed.value_or(0), row),
                       coded + row * row_bytes + RowwiseShape::header_bytes};
      job.header.write(shape, coded + row * row_bytes);
      share_out(row_bytes - RowwiseShape::header_bytes, cache_line, row_threads,
                [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
                  encode(shape, job, begin, end);
                });
    }
  };
  share_out(shape.rows, 1, split ? 1 : threads_for(shape.rows * row_size), encode_some);
}

bool decode_rows(const RowwiseShape& shape, const std::uint8_t* coded, float* values) {
  const std::int64_t row_size = shape.cols * std::int64_t{sizeof(float)};
  const std::int64_t row_bytes = shape.row_bytes();
  const bool split = splits_rows(shape);
  const int row_threads = split ? threads_for(row_size) : 1;
  const int tail = shape.tail();
  std::atomic<bool> headers_agree = true;
  const auto decode_some = [&](int /*thread*/, std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      const std::uint8_t* const bytes = coded + row * row_bytes;
      if (bytes[0] != shape.bits || bytes[1] != tail) {
        headers_agree = false;
      }
      share_out(row_bytes - RowwiseShape::header_bytes, cache_line, row_threads,
                [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
                  decode_bytes(shape, bytes, begin, end, values + row * shape.cols);
                });
    }
  };
  share_out(shape.rows, 1, split ? 1 : threads_for(shape.rows * row_size), decode_some);
  return headers_agree;
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(encode_rows);
HWY_EXPORT(decode_rows);

void rowwise_encode(const RowwiseShape& shape, const float* values, RoundingSeed seed,
                    std::uint8_t* coded) {
  HWY_DYNAMIC_DISPATCH(encode_rows)(shape, values, seed, coded);
}

bool rowwise_decode(const RowwiseShape& shape, const std::uint8_t* coded, float* values) {
  return HWY_DYNAMIC_DISPATCH(decode_rows)(shape, coded, values);
}

}  // namespace opscope::cpu
#endif
