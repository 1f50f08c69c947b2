// A tile's few rows have head_dim across the lanes, and share each load of k and v. A chunk's
// logits lie key after key, each with all of the rows. Missing rows repeat the last one.

#include <cmath>

#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/transformer/attention_tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/attention_decode.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t tile_rows = decode_tile_rows;

/// The parts of a tile's result.
struct DecodeResult {
  DecodeResult(const AttentionShape& shape, float* result)
      : sums(result), largest(sums + tile_rows * padded_head(shape)), totals(largest + tile_rows) {}

  float* sums;
  float* largest;
  float* totals;
};

/// Lane i gets the sum of the lanes of vector i.
HWY_INLINE Floats sum_each(std::array<Floats, lanes>& vectors) {
  const FloatTag d;
#if HWY_TARGET == HWY_AVX2
  // Shuffles across the two halves are slow, so they come last, when few vectors are left.
  const auto pairs = [&](std::int64_t i) HWY_ATTR {
    return hn::BitCast(hn::ScalableTag<double>(),
                       hn::Add(hn::InterleaveLower(d, vectors[i], vectors[i + 1]),
                               hn::InterleaveUpper(d, vectors[i], vectors[i + 1])));
  };
  const auto fours = [&](std::int64_t i) HWY_ATTR {
    const hn::ScalableTag<double> wide;
    return hn::Add(hn::BitCast(d, hn::InterleaveLower(wide, pairs(i), pairs(i + 2))),
                   hn::BitCast(d, hn::InterleaveUpper(wide, pairs(i), pairs(i + 2))));
  };
  return hn::Add(hn::ConcatUpperLower(d, fours(4), fours(0)),
                 hn::ConcatLowerUpper(d, fours(4), fours(0)));
#else
#pragma GCC unroll 4
  for (std::int64_t left = lanes / 2; left > 0; left /= 2) {
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < left; ++i) {
      vectors[i] = hn::Add(hn::ConcatEven(d, vectors[2 * i + 1], vectors[2 * i]),
                           hn::ConcatOdd(d, vectors[2 * i + 1], vectors[2 * i]));
    }
  }
  return vectors[0];
#endif
}

/// Without `Ragged`, both kinds of head fill whole pairs of vectors, and are read a pair at a time.
template <class T, bool Ragged>
class DecodeTile {
 public:
  DecodeTile(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
             float* scratch, float* result)
      : length_(shape.head_dim),
        v_length_(shape.v_head_dim),
        cap_(shape.softcap * log2_e),
        padded_(padded_head(shape)),
        queries_(scratch),
        result_(shape, result) {
    const std::int64_t head = rows.first / shape.rows_of_a_group() * shape.kv_len;
    k_ = static_cast<const T*>(tensors.second) + head * length_;
    v_ = static_cast<const T*>(tensors.third) + head * v_length_;
    const Floats scale = splat(log2_e / std::sqrt(static_cast<float>(length_)));
    for (std::int64_t row = 0; row < tile_rows; ++row) {
      const std::int64_t own = rows.first + std::min(row, rows.count - 1);
      seen_[row] = shape.keys_of(own);
      const T* const q = static_cast<const T*>(tensors.first) + own * length_;
      for (std::int64_t i = 0; i < length_; i += piece_length) {
        const Piece piece = load(q, i, length_);
        for (std::int64_t v = 0; v < piece_vectors; ++v) {
          store_floats(hn::Mul(piece[v], scale), queries_ + row * padded_ + i + v * lanes);
        }
      }
    }
    std::fill_n(result, decode_result_floats(shape), 0.0F);
    std::fill_n(result_.largest, tile_rows, no_logit_yet);
  }

  void run(std::int64_t share, std::int64_t shares) {
    const std::int64_t first = std::ranges::min(seen_, {}, &KeyRange::begin).begin;
    const std::int64_t keys = std::ranges::max(seen_, {}, &KeyRange::end).end - first;
    const std::int64_t end = first + keys * (share + 1) / shares;
    for (std::int64_t key = first + keys * share / shares; key < end; key += chunk_keys) {
      const std::int64_t count = std::min(chunk_keys, end - key);
      score(k_ + key * length_, count, v_ + key * v_length_);
      for (std::int64_t i = 0; cap_ > 0 && i < count * tile_rows; i += lanes) {
        const Floats part = hn::Mul(load_floats(logits_.data() + i), splat(1 / cap_));
        store_floats(hn::Mul(hyperbolic_tangent(part), splat(cap_)), logits_.data() + i);
      }
      mask(key, count);
      weigh();
      // Each pass over the values fetches its share of the next keys.
      Lookahead next_keys(k_ + (key + count) * length_, count * length_ * sizeof(T),
                          count * divide_up(v_length_, piece_length) * piece_lines);
      std::int64_t i = 0;
      for (; i + most_vectors * lanes <= v_length_; i += most_vectors * lanes) {
        add_values<most_vectors>(v_ + key * v_length_, count, i, next_keys);
      }
      for (; i < v_length_; i += piece_length) {
        add_values<piece_vectors>(v_ + key * v_length_, count, i, next_keys);
      }
    }
    if constexpr (parts_even_from_odd) {
      put_sums_in_order();
    }
  }

 private:
  static constexpr std::int64_t most_vectors = lanes == 16 ? 4 : 2;
  static constexpr std::int64_t keys_of_a_vector = lanes / tile_rows;

  static constexpr std::int64_t piece_vectors = Ragged ? 1 : 2;
  static constexpr std::int64_t piece_length = piece_vectors * lanes;
  static constexpr std::int64_t piece_lines = divide_up(piece_length * sizeof(T), cache_line);
  /// That is the cheapest way to widen bf16. The queries and the sums are then in the same order.
  static constexpr bool parts_even_from_odd = !Ragged && std::is_same_v<T, BFloat16>;

  using Piece = std::array<Floats, piece_vectors>;

  HWY_INLINE static Piece load(const T* row, std::int64_t i, [[maybe_unused]] std::int64_t length) {
    if constexpr (Ragged) {
      return {load_floats(row + i, length - i)};
    } else if constexpr (parts_even_from_odd) {
      const auto both =
          hn::BitCast(WordTag(), hn::LoadU(hn::ScalableTag<std::uint16_t>(), &row[i].bits));
      return {hn::BitCast(FloatTag(), hn::ShiftLeft<16>(both)),
              hn::BitCast(FloatTag(), hn::And(both, hn::Set(WordTag(), 0xFFFF0000U)))};
    } else {
      return {load_floats(row + i), load_floats(row + i + lanes)};
    }
  }

  HWY_INLINE static Piece load(const T* row, std::int64_t i, std::int64_t length,
                               Lookahead& ahead) {
    for (std::int64_t line = 0; line < piece_lines; ++line) {
      ahead.step();
    }
    return load(row, i, length);
  }

  void put_sums_in_order() const {
    for (float* sums = result_.sums; sums != result_.largest; sums += piece_length) {
      std::array<float, piece_length> parted;
      std::copy_n(sums, piece_length, parted.begin());
      for (std::int64_t i = 0; i < piece_length; ++i) {
        sums[i] = parted[i % 2 * lanes + i / 2];
      }
    }
  }

  /// Meanwhile the same rows of `values` are fetched.
  void score(const T* keys, std::int64_t count, const T* values) {
    const std::int64_t length = length_;
    const std::int64_t padded = padded_;
    const float* const queries = queries_;
    Lookahead ahead(values, count * v_length_ * sizeof(T),
                    count * divide_up(length, piece_length) * piece_lines);
    for (std::int64_t first = 0; first < count; first += keys_of_a_vector) {
      std::array<Floats, lanes> sums;
      sums.fill(splat(0));
      for (std::int64_t i = 0; i < length; i += piece_length) {
        std::array<Piece, keys_of_a_vector> pieces;
#pragma GCC unroll 4
        for (std::int64_t j = 0; j < keys_of_a_vector; ++j) {
          pieces[j] = load(keys + std::min(first + j, count - 1) * length, i, length, ahead);
        }
#pragma GCC unroll 8
        for (std::int64_t step = 0; step < piece_vectors * tile_rows; ++step) {
          const std::int64_t v = step / tile_rows;
          const std::int64_t row = step % tile_rows;
          const Floats query = load_floats(queries + row * padded + i + v * lanes);
#pragma GCC unroll 4
          for (std::int64_t j = 0; j < keys_of_a_vector; ++j) {
            Floats& sum = sums[j * tile_rows + row];
            sum = hn::MulAdd(query, pieces[j][v], sum);
          }
        }
      }
      store_floats(sum_each(sums), logits_.data() + first * tile_rows);
    }
  }

  void mask(std::int64_t key, std::int64_t count) {
    for (std::int64_t row = 0; row < tile_rows; ++row) {
      const auto hide = [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t j = std::max<std::int64_t>(begin, 0); j < std::min(end, chunk_keys);
             ++j) {
          logits_[j * tile_rows + row] = masked_logit;
        }
      };
      hide(0, seen_[row].begin - key);
      hide(std::min(count, seen_[row].end - key), chunk_keys);
    }
  }

  /// Folds the lanes that belong to each row into its entry of `rows`.
  template <class Fold>
  HWY_INLINE static void fold_rows(Floats vector, float* rows, const Fold& fold) {
    std::array<float, lanes> values;
    store_floats(vector, values.data());
    for (std::int64_t i = 0; i < lanes; ++i) {
      rows[i % tile_rows] = fold(rows[i % tile_rows], values[i]);
    }
  }

  /// Turns the chunk's logits into weights, and works out by how much the earlier ones fade.
  void weigh() {
    const FloatTag d;
    const Floats before = hn::LoadDup128(d, result_.largest);
    Floats largest = before;
    for (std::size_t i = 0; i < logits_.size(); i += lanes) {
      largest = hn::Max(largest, load_floats(logits_.data() + i));
    }
    fold_rows(largest, result_.largest, [](float a, float b) { return std::max(a, b); });
    largest = hn::LoadDup128(d, result_.largest);
    store_floats(power_of_two_or_zero<float>(hn::Sub(before, largest)), fadings_.data());
    Floats total = splat(0);
    for (std::size_t i = 0; i < logits_.size(); i += lanes) {
      const Floats weight =
          power_of_two_or_zero<T>(hn::Sub(load_floats(logits_.data() + i), largest));
      store_floats(weight, logits_.data() + i);
      total = hn::Add(total, weight);
    }
    for (std::int64_t row = 0; row < tile_rows; ++row) {
      result_.totals[row] *= fadings_[row];
    }
    fold_rows(total, result_.totals, std::plus());
  }

  /// For `Vectors` of the head, from its element `first` on.
  template <std::int64_t Vectors>
  HWY_INLINE void add_values(const T* values, std::int64_t count, std::int64_t first,
                             Lookahead& upcoming) const {
    Lookahead ahead = upcoming;
    std::array<Floats, tile_rows * Vectors> sums;
    sums.fill(splat(0));
#pragma GCC unroll 2
    for (std::int64_t j = 0; j < count; ++j) {
#pragma GCC unroll 4
      for (std::int64_t v = 0; v < Vectors; v += piece_vectors) {
        const Piece piece = load(values + j * v_length_, first + v * lanes, v_length_, ahead);
#pragma GCC unroll 8
        for (std::int64_t step = 0; step < tile_rows * piece_vectors; ++step) {
          const std::int64_t row = step / piece_vectors;
          Floats& sum = sums[row * Vectors + v + step % piece_vectors];
          sum = hn::MulAdd(splat(logits_[j * tile_rows + row]), piece[step % piece_vectors], sum);
        }
      }
    }
    upcoming = ahead;
#pragma GCC unroll 16
    for (std::int64_t i = 0; i < tile_rows * Vectors; ++i) {
      float* const kept = result_.sums + i / Vectors * padded_ + first + i % Vectors * lanes;
      store_floats(hn::MulAdd(load_floats(kept), splat(fadings_[i / Vectors]), sums[i]), kept);
    }
  }

  std::int64_t length_;
  std::int64_t v_length_;
  float cap_;
  std::int64_t padded_;
  const T* k_ = nullptr;
  const T* v_ = nullptr;
  float* queries_;
  DecodeResult result_;
  std::array<KeyRange, tile_rows> seen_;
  HWY_ALIGN std::array<float, chunk_keys * tile_rows> logits_{};
  HWY_ALIGN std::array<float, lanes> fadings_{};
};

}  // namespace

// NOLINTBEGIN(readability-non-const-parameter): the tile writes through them.
void run_decode_tile(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                     std::int64_t share, std::int64_t shares, float* scratch, float* result) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    if (shape.head_dim % (2 * lanes) == 0 && shape.v_head_dim % (2 * lanes) == 0) {
      DecodeTile<T, false>(shape, tensors, rows, scratch, result).run(share, shares);
    } else {
      DecodeTile<T, true>(shape, tensors, rows, scratch, result).run(share, shares);
    }
  });
}
// NOLINTEND(readability-non-const-parameter)

void join_results(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                  std::int64_t shares, float* results) {
  const std::int64_t length = shape.v_head_dim;
  const DecodeResult whole(shape, results);
  const auto fading = [](float exponent)
                          HWY_ATTR { return power_of_two_or_zero<float>(splat(exponent)); };
  for (std::int64_t row = 0; row < rows.count; ++row) {
    float* const sums = whole.sums + row * padded_head(shape);
    float largest = whole.largest[row];
    Floats total = splat(whole.totals[row]);
    for (std::int64_t share = 1; share < shares; ++share) {
      const DecodeResult part(shape, results + share * decode_result_floats(shape));
      const float larger = std::max(largest, part.largest[row]);
      const auto join = [kept = fading(largest - larger),
                         added = fading(part.largest[row] - larger)](Floats old, Floats more)
                            HWY_ATTR { return hn::MulAdd(old, kept, hn::Mul(more, added)); };
      const float* const more = part.sums + row * padded_head(shape);
      for (std::int64_t i = 0; i < length; i += lanes) {
        store_floats(join(load_floats(sums + i), load_floats(more + i)), sums + i);
      }
      total = join(total, splat(part.totals[row]));
      largest = larger;
    }
    if (shape.has_sinks) {
      const float sink = tensors.sinks[shape.head_of(rows.first + row)] * log2_e;
      total = hn::Add(total, splat(std::exp2(sink - largest)));
    }
    visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
      T* const y = static_cast<T*>(tensors.output) + (rows.first + row) * length;
      for (std::int64_t i = 0; i < length; i += lanes) {
        store_floats(hn::Div(load_floats(sums + i), total), y + i, length - i);
      }
    });
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(run_decode_tile);
HWY_EXPORT(join_results);

void attend_decode(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                   std::int64_t share, std::int64_t shares, float* scratch, float* result) {
  HWY_DYNAMIC_DISPATCH(run_decode_tile)(shape, tensors, rows, share, shares, scratch, result);
}

void join_decode_shares(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                        std::int64_t shares, float* results) {
  HWY_DYNAMIC_DISPATCH(join_results)(shape, tensors, rows, shares, results);
}

}  // namespace opscope::cpu
#endif
