// A tile is a panel's width of the rows of q that share a head of k and v. It meets the keys a
// chunk at a time, and keeps each row's largest logit and sum so far. A tile has its rows across
// the lanes, so that k and v serve as they lie. The few rows of a decode step have head_dim across
// the lanes.

#include "kernels/cpu/attention.h"

#include <atomic>
#include <cmath>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

constexpr std::int64_t chunk_keys = 48;

namespace {

/// A masked logit stays far below the largest one, even while a row has seen no key.
constexpr float masked_logit = -2e38F;
constexpr float no_logit_yet = -1e38F;

/// One tile's work. Its buffers have room for head_dim rounded up to whole vectors.
class Tile {
 public:
  Tile(const AttentionShape& shape, const FloatTensors& tensors, std::int64_t number,
       float* scratch)
      : tensors_(tensors),
        length_(shape.head_dim),
        padded_(round_up(length_, lanes)),
        queries_(scratch),
        sums_(queries_ + padded_ * panel_width),
        chunk_(sums_ + padded_ * panel_width),
        logits_(chunk_ + padded_ * chunk_keys) {
    const std::int64_t group_rows = shape.rows_of_a_group();
    const std::int64_t tiles = divide_up(group_rows, panel_width);
    const std::int64_t group = number / tiles;
    first_row_ = group * group_rows + number % tiles * panel_width;
    rows_ = std::min(panel_width, (group + 1) * group_rows - first_row_);
    first_key_ = group * shape.kv_len;
    any_ = all_ = shape.keys_of(first_row_);
    for (std::int64_t row = 0; row < panel_width; ++row) {
      const auto [begin, end] = shape.keys_of(first_row_ + std::min(row, rows_ - 1));
      begins_[row] = static_cast<std::int32_t>(begin);
      ends_[row] = static_cast<std::int32_t>(end);
      any_ = {std::min(any_.begin, begin), std::max(any_.end, end)};
      all_ = {std::max(all_.begin, begin), std::min(all_.end, end)};
    }
    largest_.fill(no_logit_yet);
  }

  void run() {
    const bool is_wide = rows_ > panel_width / 4;
    // Where element i of a row is, in `queries_` and `sums_`.
    const std::int64_t row_stride = is_wide ? 1 : padded_;
    const std::int64_t stride = is_wide ? panel_width : 1;
    const float scale = 1 / std::sqrt(static_cast<float>(length_));
    for (float* const buffer : {queries_, sums_}) {
      std::fill_n(buffer, padded_ * (is_wide ? panel_width : rows_), 0.0F);
    }
    for (std::int64_t row = 0; row < rows_; ++row) {
      const float* const query = widened(tensors_.first, first_row_ + row, 1);
      for (std::int64_t i = 0; i < length_; ++i) {
        queries_[row * row_stride + i * stride] = query[i] * scale;
      }
    }
    for (std::int64_t key = any_.begin; key < any_.end; key += chunk_keys) {
      const std::int64_t count = std::min(chunk_keys, any_.end - key);
      if (is_wide) {
        add_chunk_across_rows(key, count);
      } else {
        add_chunk_row_by_row(key, count);
      }
    }
    for (std::int64_t row = 0; row < rows_; ++row) {
      const float share = 1 / totals_[row];
      for (std::int64_t i = 0; i < length_; ++i) {
        chunk_[i] = sums_[row * row_stride + i * stride] * share;
      }
      visit_float(tensors_.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
        convert_floats(chunk_, length_,
                       static_cast<T*>(tensors_.output) + (first_row_ + row) * length_);
      });
    }
  }

 private:
  /// Rows of a tensor in f32, `padded_` apart. They are good until the next call.
  const float* widened(const void* tensor, std::int64_t first, std::int64_t count) const {
    if (tensors_.dtype == Dtype::f32 && padded_ == length_) {
      return static_cast<const float*>(tensor) + first * length_;
    }
    visit_float(tensors_.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
      const std::int64_t length = length_;
      const T* from = static_cast<const T*>(tensor) + first * length;
      float* to = chunk_;
      for (std::int64_t row = 0; row < count; ++row, from += length) {
        for (std::int64_t i = 0; i < length; i += lanes, to += lanes) {
          store_floats(load_floats(from + i, length - i), to);
        }
      }
    });
    return chunk_;
  }

  void mask_across_rows(std::int64_t key, std::int64_t count, std::int64_t at) const {
    const IntTag d;
    const Ints begins = hn::LoadU(d, begins_.data() + at);
    const Ints ends = hn::LoadU(d, ends_.data() + at);
    for (std::int64_t j = 0; j < count; ++j) {
      const Ints own = hn::Set(d, static_cast<std::int32_t>(key + j));
      const auto is_seen = hn::AndNot(hn::Lt(own, begins), hn::Lt(own, ends));
      float* const logits = logits_ + j * panel_width + at;
      store_floats(hn::IfThenElse(hn::RebindMask(FloatTag(), is_seen), load_floats(logits),
                                  splat(masked_logit)),
                   logits);
    }
  }

  void add_chunk_across_rows(std::int64_t key, std::int64_t count) {
    std::fill_n(logits_, count * panel_width, 0.0F);
    add_panel_product({widened(tensors_.second, first_key_ + key, count), padded_, 1}, count,
                      queries_, length_, logits_);
    for (std::int64_t at = 0; at < panel_width; at += lanes) {
      if (key < all_.begin || key + count > all_.end) {
        mask_across_rows(key, count, at);
      }
      float* const logits = logits_ + at;
      const Floats before = load_floats(largest_.data() + at);
      Floats largest = before;
      for (std::int64_t j = 0; j < count; ++j) {
        largest = hn::Max(largest, load_floats(logits + j * panel_width));
      }
      const Floats fading = exp_to_zero(hn::Sub(before, largest));
      Floats total = hn::Mul(load_floats(totals_.data() + at), fading);
      for (std::int64_t j = 0; j < count; ++j) {
        const Floats weight = exp_to_zero(hn::Sub(load_floats(logits + j * panel_width), largest));
        store_floats(weight, logits + j * panel_width);
        total = hn::Add(total, weight);
      }
      store_floats(largest, largest_.data() + at);
      store_floats(total, totals_.data() + at);
      float* const end = sums_ + length_ * panel_width;
      for (float* sums = sums_ + at; sums < end; sums += panel_width) {
        store_floats(hn::Mul(load_floats(sums), fading), sums);
      }
    }
    add_panel_product({widened(tensors_.third, first_key_ + key, count), 1, padded_}, length_,
                      logits_, count, sums_);
  }

  /// Leaves the row's weights in `weights`, and returns by how much its earlier ones fade.
  float weigh_row(std::int64_t row, const float* keys, std::int64_t key, std::int64_t count,
                  float* weights) {
    const std::int64_t padded = padded_;
    const float* const query = queries_ + row * padded;
    const float before = largest_[row];
    float largest = before;
    std::fill_n(weights, chunk_keys, masked_logit);
    const std::int64_t end = std::min(count, ends_[row] - key);
    for (std::int64_t j = std::max<std::int64_t>(begins_[row] - key, 0); j < end; ++j) {
      Floats sum = splat(0);
      for (std::int64_t i = 0; i < padded; i += lanes) {
        sum = hn::MulAdd(load_floats(query + i), load_floats(keys + j * padded + i), sum);
      }
      weights[j] = sum_of_lanes(sum);
      largest = std::max(largest, weights[j]);
    }
    Floats total = splat(0);
    for (std::int64_t j = 0; j < chunk_keys; j += lanes) {
      const Floats weight = exp_to_zero(hn::Sub(load_floats(weights + j), splat(largest)));
      store_floats(weight, weights + j);
      total = hn::Add(total, weight);
    }
    const float fading = hn::GetLane(exp_to_zero(splat(before - largest)));
    largest_[row] = largest;
    totals_[row] = totals_[row] * fading + sum_of_lanes(total);
    return fading;
  }

  void add_chunk_row_by_row(std::int64_t key, std::int64_t count) {
    std::array<float, panel_width> fadings{};
    const float* const keys = widened(tensors_.second, first_key_ + key, count);
    for (std::int64_t row = 0; row < rows_; ++row) {
      fadings[row] = weigh_row(row, keys, key, count, logits_ + row * chunk_keys);
    }
    const float* const values = widened(tensors_.third, first_key_ + key, count);
    const std::int64_t padded = padded_;
    for (std::int64_t row = 0; row < rows_; ++row) {
      const float* const weights = logits_ + row * chunk_keys;
      for (std::int64_t i = 0; i < padded; i += lanes) {
        Floats sum = splat(0);
        for (std::int64_t j = 0; j < count; ++j) {
          sum = hn::MulAdd(splat(weights[j]), load_floats(values + j * padded + i), sum);
        }
        float* const sums = sums_ + row * padded + i;
        store_floats(hn::MulAdd(load_floats(sums), splat(fadings[row]), sum), sums);
      }
    }
  }

  const FloatTensors& tensors_;
  std::int64_t length_;
  std::int64_t padded_;
  float* queries_;
  float* sums_;
  float* chunk_;
  float* logits_;
  std::int64_t first_row_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t first_key_ = 0;
  KeyRange any_;  ///< The keys that some row sees.
  KeyRange all_;  ///< Those that every row sees.
  std::array<std::int32_t, panel_width> begins_{};
  std::array<std::int32_t, panel_width> ends_{};
  std::array<float, panel_width> largest_{};
  std::array<float, panel_width> totals_{};
};

}  // namespace

std::int64_t attention_tile_rows() {
  return panel_width;
}

void attend_tile(const AttentionShape& shape, const FloatTensors& tensors, std::int64_t number,
                 float* scratch) {
  Tile(shape, tensors, number, scratch).run();
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(attention_tile_rows);
HWY_EXPORT(attend_tile);

Attention::Attention(const AttentionShape& shape)
    : shape_(shape),
      tile_rows_(HWY_DYNAMIC_DISPATCH(attention_tile_rows)()),
      tiles_(shape.batch * shape.kv_heads * divide_up(shape.rows_of_a_group(), tile_rows_)),
      threads_(static_cast<int>(std::min<std::int64_t>(omp_get_max_threads(), tiles_))) {}

std::int64_t Attention::floats_of_a_thread() const {
  using HWY_NAMESPACE::chunk_keys;
  constexpr std::int64_t widest_vector = 16;
  return round_up(shape_.head_dim, widest_vector) * (2 * tile_rows_ + chunk_keys) +
         chunk_keys * tile_rows_;
}

std::int64_t Attention::workspace_bytes() const {
  return threads_ * floats_of_a_thread() * size_of(Dtype::f32);
}

// Under a causal mask the tiles differ in their work, so each thread takes the next that is free.
void Attention::run(const FloatTensors& tensors, void* workspace) const {
  std::atomic<std::int64_t> left = tiles_;
  share_out(threads_, 1, threads_, [&](int thread, std::int64_t /*begin*/, std::int64_t /*end*/) {
    float* const scratch = static_cast<float*>(workspace) + thread * floats_of_a_thread();
    for (std::int64_t tile = --left; tile >= 0; tile = --left) {
      HWY_DYNAMIC_DISPATCH(attend_tile)(shape_, tensors, tile, scratch);
    }
  });
}

}  // namespace opscope::cpu
#endif
