// A tile has a panel's width of rows across its lanes, so that k and v serve as they lie, and the
// softmax needs no sum across lanes.

#include <cmath>

#include "kernels/cpu/transformer/attention_tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/attention_prefill.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/transformer/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

using Square = std::array<Floats, lanes>;

/// Each round moves one bit of the lane's number into the vector's.
HWY_INLINE void transpose(Square& square) {
#pragma GCC unroll 4
  for (std::int64_t done = 1; done < lanes; done *= 2) {
    const Square old = square;
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < lanes / 2; ++i) {
      square[i] = hn::ConcatEven(FloatTag(), old[2 * i + 1], old[2 * i]);
      square[lanes / 2 + i] = hn::ConcatOdd(FloatTag(), old[2 * i + 1], old[2 * i]);
    }
  }
}

template <class T>
class PrefillTile {
 public:
  PrefillTile(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
              float* scratch)
      : rows_(rows.count),
        length_(shape.head_dim),
        v_length_(shape.v_head_dim),
        cap_(shape.softcap * log2_e),
        q_(static_cast<const T*>(tensors.first) + rows.first * length_),
        y_(static_cast<T*>(tensors.output) + rows.first * v_length_),
        queries_(scratch),
        sums_(queries_ + padded_head(shape) * panel_width),
        chunk_(sums_ + padded_head(shape) * panel_width),
        logits_(chunk_ + padded_head(shape) * chunk_keys) {
    const std::int64_t head = rows.first / shape.rows_of_a_group() * shape.kv_len;
    k_ = static_cast<const T*>(tensors.second) + head * length_;
    v_ = static_cast<const T*>(tensors.third) + head * v_length_;
    any_ = all_ = shape.keys_of(rows.first);
    for (std::int64_t row = 0; row < panel_width; ++row) {
      const std::int64_t own = rows.first + std::min(row, rows_ - 1);
      largest_[row] = shape.has_sinks ? tensors.sinks[shape.head_of(own)] * log2_e : no_logit_yet;
      totals_[row] = shape.has_sinks ? 1 : 0;
      const auto [begin, end] = shape.keys_of(own);
      begins_[row] = static_cast<std::int32_t>(begin);
      ends_[row] = static_cast<std::int32_t>(end);
      any_ = {std::min(any_.begin, begin), std::max(any_.end, end)};
      all_ = {std::max(all_.begin, begin), std::min(all_.end, end)};
    }
  }

  void run() {
    load_queries();
    const std::int64_t key_bytes = length_ * std::int64_t{sizeof(T)};
    const std::int64_t value_bytes = v_length_ * std::int64_t{sizeof(T)};
    for (std::int64_t key = any_.begin; key < any_.end; key += chunk_keys) {
      const std::int64_t count = std::min(chunk_keys, any_.end - key);
      const bool is_last = key + count == any_.end;
      const T* const values = v_ + key * v_length_;
      multiply_by_panel({{widened(k_ + key * length_, count * length_), length_, 1},
                         queries_,
                         length_,
                         logits_,
                         nullptr},
                        count, values, count * value_bytes);
      for (std::int64_t i = 0; cap_ > 0 && i < count * panel_width; i += lanes) {
        const Floats share = hn::Mul(load_floats(logits_ + i), splat(1 / cap_));
        store_floats(hn::Mul(hyperbolic_tangent(share), splat(cap_)), logits_ + i);
      }
      if (key < all_.begin || key + count > all_.end) {
        mask(key, count);
      }
      weigh(count);
      const float* const keep = key > any_.begin ? fadings_.data() : nullptr;
      multiply_by_panel(
          {{widened(values, count * v_length_), 1, v_length_}, logits_, count, sums_, keep},
          v_length_, is_last ? y_ : k_ + (key + count) * length_,
          is_last ? rows_ * value_bytes : count * key_bytes);
    }
    store_output();
  }

 private:
  /// Rows past the last repeat it.
  void load_queries() const {
    const Floats scale = splat(log2_e / std::sqrt(static_cast<float>(length_)));
    for (std::int64_t row = 0; row < panel_width; row += lanes) {
      for (std::int64_t i = 0; i < length_; i += lanes) {
        Square square;
        for (std::int64_t j = 0; j < lanes; ++j) {
          square[j] = load_floats(q_ + std::min(row + j, rows_ - 1) * length_ + i, length_ - i);
        }
        transpose(square);
        for (std::int64_t j = 0; j < lanes; ++j) {
          store_floats(hn::Mul(square[j], scale), queries_ + (i + j) * panel_width + row);
        }
      }
    }
  }

  void store_output() const {
    for (std::int64_t row = 0; row < rows_; row += lanes) {
      const Floats share = hn::Div(splat(1), load_floats(totals_.data() + row));
      for (std::int64_t i = 0; i < v_length_; i += lanes) {
        Square square;
        for (std::int64_t j = 0; j < lanes; ++j) {
          const float* const sums = sums_ + std::min(i + j, v_length_ - 1) * panel_width + row;
          square[j] = hn::Mul(load_floats(sums), share);
        }
        transpose(square);
        for (std::int64_t j = 0; j < std::min(lanes, rows_ - row); ++j) {
          store_floats(square[j], y_ + (row + j) * v_length_ + i, v_length_ - i);
        }
      }
    }
  }

  /// They are good until the next call.
  const float* widened(const T* rows, std::int64_t count) const {
    if constexpr (std::is_same_v<T, float>) {
      return rows;
    } else {
      convert_floats(rows, count, chunk_);
      return chunk_;
    }
  }

  void mask(std::int64_t key, std::int64_t count) const {
    const IntTag d;
    for (std::int64_t at = 0; at < panel_width; at += lanes) {
      const Ints begins = hn::LoadU(d, begins_.data() + at);
      const Ints ends = hn::LoadU(d, ends_.data() + at);
      float* logits = logits_ + at;
      for (std::int64_t j = key; j < key + count; ++j, logits += panel_width) {
        const Ints own = hn::Set(d, static_cast<std::int32_t>(j));
        const auto is_seen = hn::AndNot(hn::Lt(own, begins), hn::Lt(own, ends));
        store_floats(hn::IfThenElse(hn::RebindMask(FloatTag(), is_seen), load_floats(logits),
                                    splat(masked_logit)),
                     logits);
      }
    }
  }

  /// Turns the chunk's logits into weights, and works out by how much the earlier ones fade.
  void weigh(std::int64_t count) {
    float* const end = logits_ + count * panel_width;
    std::array<Floats, panel_vectors> largest;
    std::array<Floats, panel_vectors> totals;
    for (std::int64_t v = 0; v < panel_vectors; ++v) {
      largest[v] = load_floats(largest_.data() + v * lanes);
    }
    for (const float* logits = logits_; logits != end; logits += panel_width) {
      for (std::int64_t v = 0; v < panel_vectors; ++v) {
        largest[v] = hn::Max(largest[v], load_floats(logits + v * lanes));
      }
    }
    for (std::int64_t v = 0; v < panel_vectors; ++v) {
      const Floats fading = power_of_two_or_zero<float>(
          hn::Sub(load_floats(largest_.data() + v * lanes), largest[v]));
      store_floats(fading, fadings_.data() + v * lanes);
      store_floats(largest[v], largest_.data() + v * lanes);
      totals[v] = hn::Mul(load_floats(totals_.data() + v * lanes), fading);
    }
    for (float* logits = logits_; logits != end; logits += panel_width) {
#pragma GCC unroll 4
      for (std::int64_t v = 0; v < panel_vectors; ++v) {
        const Floats weight =
            power_of_two_or_zero<T>(hn::Sub(load_floats(logits + v * lanes), largest[v]));
        store_floats(weight, logits + v * lanes);
        totals[v] = hn::Add(totals[v], weight);
      }
    }
    for (std::int64_t v = 0; v < panel_vectors; ++v) {
      store_floats(totals[v], totals_.data() + v * lanes);
    }
  }

  std::int64_t rows_;
  std::int64_t length_;
  std::int64_t v_length_;
  float cap_;
  const T* q_;
  T* y_;
  const T* k_ = nullptr;
  const T* v_ = nullptr;
  float* queries_;
  float* sums_;
  float* chunk_;
  float* logits_;
  KeyRange any_;  ///< The keys that some row sees.
  KeyRange all_;  ///< Those that every row sees.
  std::array<std::int32_t, panel_width> begins_{};
  std::array<std::int32_t, panel_width> ends_{};
  HWY_ALIGN std::array<float, panel_width> largest_{};
  HWY_ALIGN std::array<float, panel_width> totals_{};
  HWY_ALIGN std::array<float, panel_width> fadings_{};
};

}  // namespace

std::int64_t rows_across_lanes() {
  return panel_width;
}

// NOLINTBEGIN(readability-non-const-parameter): the tile writes through them.
void run_prefill_tile(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                      float* scratch) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>)
                                 HWY_ATTR { PrefillTile<T>(shape, tensors, rows, scratch).run(); });
}
// NOLINTEND(readability-non-const-parameter)

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(rows_across_lanes);
HWY_EXPORT(run_prefill_tile);

std::int64_t prefill_tile_rows() {
  return HWY_DYNAMIC_DISPATCH(rows_across_lanes)();
}

void attend_prefill(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                    float* scratch) {
  HWY_DYNAMIC_DISPATCH(run_prefill_tile)(shape, tensors, rows, scratch);
}

}  // namespace opscope::cpu
#endif
