// A tile has a panel's width of keys across its lanes, and meets the queries of its group a chunk
// at a time. Its own gradients stay transposed until it ends. Those of the queries are summed in
// panels.

#include "kernels/cpu/transformer/transformer.h"

#include <cmath>
#include <utility>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/attention_gradient.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/transformer/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t chunk_queries = 48;

/// Where the parts of a thread's scratch begin, in floats.
struct GradientScratch {
  explicit GradientScratch(const AttentionShape& shape) {
    const auto take = [&](std::int64_t floats) {
      return std::exchange(end, end + round_up(floats, 16));
    };
    const std::int64_t padded = round_up(shape.head_dim, panel_width);
    keys = take(shape.head_dim * panel_width);
    values = take(shape.v_head_dim * panel_width);
    key_rows = take(padded * panel_width);
    dk = take(shape.head_dim * panel_width);
    dv = take(shape.v_head_dim * panel_width);
    shares = take(chunk_queries * panel_width);
    gains = take(chunk_queries * panel_width);
    queries = take(chunk_queries * shape.head_dim);
    dy = take(chunk_queries * shape.v_head_dim);
    usual = take(shape.rows_of_a_group());
    dq = take(shape.rows_of_a_group() * padded);
  }

  std::int64_t end = 0;
  std::int64_t keys;
  std::int64_t values;
  std::int64_t key_rows;  ///< The keys again, not transposed, in panels of their elements.
  std::int64_t dk;
  std::int64_t dv;
  std::int64_t shares;
  std::int64_t gains;  ///< dy·v, and then the gradient of the logit.
  std::int64_t queries;
  std::int64_t dy;
  std::int64_t usual;  ///< dy·y of each row.
  std::int64_t dq;
};

template <class T>
class GroupGradient {
 public:
  GroupGradient(const AttentionShape& shape, const GradientTensors& tensors, std::int64_t group,
                float* scratch)
      : shape_(shape),
        tensors_(tensors),
        rows_(shape.rows_of_a_group()),
        first_row_(group * rows_),
        first_key_(group * shape.kv_len),
        at_(shape),
        scratch_(scratch) {
    ones_.fill(1);
  }

  void run() const {
    std::fill(scratch_ + at_.dq, scratch_ + at_.end, 0.0F);
    weigh_outputs();
    for (std::int64_t key = 0; key < shape_.kv_len; key += panel_width) {
      const std::int64_t count = std::min(panel_width, shape_.kv_len - key);
      load_tile(key, count);
      for (std::int64_t head_row = 0; head_row < rows_; head_row += shape_.q_len) {
        for (std::int64_t query = 0; query < shape_.q_len; query += chunk_queries) {
          const std::int64_t taken = std::min(chunk_queries, shape_.q_len - query);
          if (shape_.keys_of_query(query + taken - 1).end > key &&
              shape_.keys_of_query(query).begin < key + count) {
            meet(key, head_row + query, taken);
          }
        }
      }
      store_transposed(scratch_ + at_.dk, shape_.head_dim, count, output(1, first_key_ + key));
      store_transposed(scratch_ + at_.dv, shape_.v_head_dim, count, output(2, first_key_ + key));
    }
    for (std::int64_t row = 0; row < rows_; ++row) {
      for (std::int64_t i = 0; i < shape_.head_dim; i += panel_width) {
        convert_floats(dq_at(row, i), std::min(panel_width, shape_.head_dim - i),
                       output(0, first_row_ + row) + i);
      }
    }
  }

 private:
  /// q and k come first among the inputs and the outputs.
  std::int64_t length_of(std::size_t tensor) const {
    return tensor < 2 ? shape_.head_dim : shape_.v_head_dim;
  }
  const T* input(std::size_t i, std::int64_t row) const {
    return static_cast<const T*>(tensors_.inputs[i]) + row * length_of(i);
  }
  T* output(std::size_t i, std::int64_t row) const {
    return static_cast<T*>(tensors_.outputs[i]) + row * length_of(i);
  }
  float* dq_at(std::int64_t row, std::int64_t element) const {
    return scratch_ + at_.dq + element * rows_ + row * panel_width;
  }

  void weigh_outputs() const {
    const std::int64_t length = shape_.v_head_dim;
    for (std::int64_t row = 0; row < rows_; ++row) {
      Floats sum = splat(0);
      for (std::int64_t i = 0; i < length; i += lanes) {
        sum = hn::MulAdd(load_floats(input(3, first_row_ + row) + i, length - i),
                         load_floats(input(4, first_row_ + row) + i, length - i), sum);
      }
      scratch_[at_.usual + row] = sum_of_lanes(sum);
    }
  }

  static void load_transposed(const T* rows, std::int64_t length, std::int64_t count,
                              float* panel) {
    std::array<float, lanes> some;
    for (std::int64_t j = 0; j < count; ++j) {
      for (std::int64_t i = 0; i < length; i += lanes) {
        store_floats(load_floats(rows + j * length + i, length - i), some.data());
        for (std::int64_t lane = 0; lane < std::min(lanes, length - i); ++lane) {
          panel[(i + lane) * panel_width + j] = some[lane];
        }
      }
    }
  }

  static void store_transposed(const float* panel, std::int64_t length, std::int64_t count,
                               T* rows) {
    std::array<float, lanes> some{};
    for (std::int64_t j = 0; j < count; ++j) {
      for (std::int64_t i = 0; i < length; i += lanes) {
        for (std::int64_t lane = 0; lane < std::min(lanes, length - i); ++lane) {
          some[lane] = panel[(i + lane) * panel_width + j];
        }
        store_floats(load_floats(some.data()), rows + j * length + i, length - i);
      }
    }
  }

  /// Zeros stand for what lies past the last key or element, and the tile's gradients start at 0.
  void load_tile(std::int64_t key, std::int64_t count) const {
    std::fill(scratch_ + at_.keys, scratch_ + at_.shares, 0.0F);
    load_transposed(input(1, first_key_ + key), shape_.head_dim, count, scratch_ + at_.keys);
    load_transposed(input(2, first_key_ + key), shape_.v_head_dim, count, scratch_ + at_.values);
    for (std::int64_t j = 0; j < count; ++j) {
      for (std::int64_t i = 0; i < shape_.head_dim; i += panel_width) {
        convert_floats(input(1, first_key_ + key + j) + i,
                       std::min(panel_width, shape_.head_dim - i),
                       scratch_ + at_.key_rows + (i + j) * panel_width);
      }
    }
  }

  const float* widened(std::size_t i, std::int64_t row, std::int64_t count,
                       std::int64_t place) const {
    if constexpr (std::is_same_v<T, float>) {
      return input(i, first_row_ + row);
    } else {
      convert_floats(input(i, first_row_ + row), count * length_of(i), scratch_ + place);
      return scratch_ + place;
    }
  }

  /// The tile that begins at `key` meets `count` rows of one head.
  void meet(std::int64_t key, std::int64_t row, std::int64_t count) const {
    const std::int64_t length = shape_.head_dim;
    const std::int64_t v_length = shape_.v_head_dim;
    const float* const q = widened(0, row, count, at_.queries);
    const float* const dy = widened(4, row, count, at_.dy);
    float* const shares = scratch_ + at_.shares;
    float* const gains = scratch_ + at_.gains;
    const auto multiply = [&](const PanelProduct& product, std::int64_t rows)
                              HWY_ATTR { multiply_by_panel(product, rows, shares, 0); };
    multiply({{q, length, 1}, scratch_ + at_.keys, length, shares, nullptr}, count);
    multiply({{dy, v_length, 1}, scratch_ + at_.values, v_length, gains, nullptr}, count);
    for (std::int64_t i = 0; i < count; ++i) {
      weigh(key, row + i, shares + i * panel_width, gains + i * panel_width);
    }
    multiply({{dy, 1, v_length}, shares, count, scratch_ + at_.dv, ones_.data()}, v_length);
    multiply({{q, 1, length}, gains, count, scratch_ + at_.dk, ones_.data()}, length);
    for (std::int64_t i = 0; i < length; i += panel_width) {
      multiply({{gains, panel_width, 1},
                scratch_ + at_.key_rows + i * panel_width,
                panel_width,
                dq_at(row, i),
                ones_.data()},
               count);
    }
  }

  /// Turns one row's products into its shares and the gradients of those products.
  HWY_INLINE void weigh(std::int64_t key, std::int64_t row, float* shares, float* gains) const {
    const float scale = 1 / std::sqrt(static_cast<float>(shape_.head_dim));
    const Floats lse = splat(static_cast<const float*>(tensors_.inputs[5])[first_row_ + row]);
    const auto [begin, end] = shape_.keys_of(row);
    for (std::int64_t i = 0; i < panel_width; i += lanes) {
      const auto before = [&](std::int64_t bound) HWY_ATTR {
        return hn::FirstN(FloatTag(), std::clamp<std::int64_t>(bound - key - i, 0, lanes));
      };
      Floats logit = hn::Mul(load_floats(shares + i), splat(scale));
      Floats slope = splat(scale);
      if (shape_.softcap > 0) {
        const Floats capped = hyperbolic_tangent(hn::Div(logit, splat(shape_.softcap)));
        logit = hn::Mul(capped, splat(shape_.softcap));
        slope = hn::Mul(slope, hn::NegMulAdd(capped, capped, splat(1)));
      }
      const Floats exponent =
          hn::Min(hn::Mul(hn::Sub(logit, lse), splat(log2_e)), splat(largest_exponent));
      const Floats share = hn::IfThenElseZero(hn::AndNot(before(begin), before(end)),
                                              power_of_two_or_zero<float>(exponent));
      store_floats(share, shares + i);
      const Floats gain = hn::Sub(load_floats(gains + i), splat(scratch_[at_.usual + row]));
      store_floats(hn::Mul(hn::Mul(share, slope), gain), gains + i);
    }
  }

  AttentionShape shape_;
  GradientTensors tensors_;
  std::int64_t rows_;
  std::int64_t first_row_;
  std::int64_t first_key_;
  GradientScratch at_;
  float* scratch_;
  std::array<float, panel_width> ones_{};
};

}  // namespace

std::int64_t gradient_scratch_floats(const AttentionShape& shape) {
  return GradientScratch(shape).end;
}

// NOLINTBEGIN(readability-non-const-parameter): the group writes through it.
void run_group_gradient(const AttentionShape& shape, const GradientTensors& tensors,
                        std::int64_t group, float* scratch) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    GroupGradient<T>(shape, tensors, group, scratch).run();
  });
}
// NOLINTEND(readability-non-const-parameter)

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(gradient_scratch_floats);
HWY_EXPORT(run_group_gradient);

AttentionGradient::AttentionGradient(const AttentionShape& shape)
    : shape_(shape),
      floats_of_a_thread_(HWY_DYNAMIC_DISPATCH(gradient_scratch_floats)(shape)),
      threads_(static_cast<int>(
          std::min<std::int64_t>(omp_get_max_threads(), shape.batch * shape.kv_heads))) {}

std::int64_t AttentionGradient::workspace_bytes() const {
  return threads_ * floats_of_a_thread_ * size_of(Dtype::f32);
}

void AttentionGradient::run(const GradientTensors& tensors, void* workspace) const {
  run_jobs(shape_.batch * shape_.kv_heads, threads_, [&](int thread, std::int64_t group) {
    HWY_DYNAMIC_DISPATCH(run_group_gradient)(
        shape_, tensors, group, static_cast<float*>(workspace) + thread * floats_of_a_thread_);
  });
}

}  // namespace opscope::cpu
#endif
