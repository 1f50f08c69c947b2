#include <cmath>

#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/attention/logits.h"
#include "kernels/cuda/common/threads.h"

// A warp takes one query and meets its keys, or one key and meets its queries.
namespace opscope::cuda {
namespace {

/// A lane's share of the gradient of one row.
class LaneSums {
 public:
  template <class T>
  __device__ void add(float factor, const T* row, int length) {
#pragma unroll
    for (int slot = 0; slot < slots; ++slot) {
      if (const int i = slot * warp_size + Warp::lane(); i < length) {
        sums_[slot] = fmaf(factor, to_float(row[i]), sums_[slot]);
      }
    }
  }

  template <class T>
  __device__ void write(T* row, int length) const {
#pragma unroll
    for (int slot = 0; slot < slots; ++slot) {
      if (const int i = slot * warp_size + Warp::lane(); i < length) {
        row[i] = T(sums_[slot]);
      }
    }
  }

 private:
  static constexpr int slots = longest_held_head / warp_size;
  std::array<float, slots> sums_{};
};

/// What a query and a key give the gradients.
struct PairFactors {
  float share;
  float of_product;  ///< The gradient of their product.
};

template <class T>
struct GradientInputs {
  AttentionShape shape;
  Divisor by_queries;
  Divisor by_group_rows;
  Divisor by_keys;
  std::int64_t group_rows;
  int length;
  int v_length;
  float scale;
  const T* q;
  const T* k;
  const T* v;
  const T* y;
  const T* dy;
  const float* lse;

  __device__ PairFactors factors(std::int64_t row, std::int64_t key) const {
    float logit = 0;
    for (int i = Warp::lane(); i < length; i += warp_size) {
      logit = fmaf(to_float(q[row * length + i]), to_float(k[key * length + i]), logit);
    }
    float gain = 0;
    for (int i = Warp::lane(); i < v_length; i += warp_size) {
      const float above = to_float(v[key * v_length + i]) - to_float(y[row * v_length + i]);
      gain = fmaf(to_float(dy[row * v_length + i]), above, gain);
    }
    logit = Warp::reduce(logit, Sum()) * scale;
    gain = Warp::reduce(gain, Sum()) * scale;
    if (shape.softcap > 0) {
      logit = capped(logit, shape.softcap);
      const float part = __fdividef(logit, shape.softcap);
      gain *= 1 - part * part;
    }
    const float share = exp2f((logit - lse[row]) * log2_of_e);
    return {share, share * gain};
  }
};

template <class T>
__global__ void queries_back(GradientInputs<T> in, std::int64_t rows, T* dq) {
  for (std::int64_t row = Warp::first(); row < rows; row += Warp::count()) {
    const std::int64_t first = in.by_group_rows.split(row).quotient * in.shape.kv_len;
    const KeyRange seen = in.shape.keys_of_query(in.by_queries.split(row).remainder);
    LaneSums sums;
    for (std::int64_t key = first + seen.begin; key < first + seen.end; ++key) {
      sums.add(in.factors(row, key).of_product, in.k + key * in.length, in.length);
    }
    sums.write(dq + row * in.length, in.length);
  }
}

template <class T>
__global__ void keys_back(GradientInputs<T> in, std::int64_t keys, T* dk, T* dv) {
  for (std::int64_t key = Warp::first(); key < keys; key += Warp::count()) {
    const auto [group, own] = in.by_keys.split(key);
    LaneSums of_key;
    LaneSums of_value;
    for (std::int64_t row = group * in.group_rows; row < (group + 1) * in.group_rows; ++row) {
      const KeyRange seen = in.shape.keys_of_query(in.by_queries.split(row).remainder);
      if (own >= seen.begin && own < seen.end) {
        const PairFactors pair = in.factors(row, key);
        of_key.add(pair.of_product, in.q + row * in.length, in.length);
        of_value.add(pair.share, in.dy + row * in.v_length, in.v_length);
      }
    }
    of_key.write(dk + key * in.length, in.length);
    of_value.write(dv + key * in.v_length, in.v_length);
  }
}

}  // namespace

Candidate attention_gradient(const Queue& queue, const AttentionShape& shape, Dtype dtype) {
  return {"plain", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              const GradientInputs<T> in{shape,
                                         Divisor(shape.q_len),
                                         Divisor(shape.rows_of_a_group()),
                                         Divisor(shape.kv_len),
                                         shape.rows_of_a_group(),
                                         static_cast<int>(shape.head_dim),
                                         static_cast<int>(shape.v_head_dim),
                                         1 / std::sqrt(static_cast<float>(shape.head_dim)),
                                         on.input<T>(0),
                                         on.input<T>(1),
                                         on.input<T>(2),
                                         on.input<T>(3),
                                         on.input<T>(4),
                                         on.input<float>(5)};
              const std::int64_t rows = shape.batch * shape.heads * shape.q_len;
              const std::int64_t keys = shape.batch * shape.kv_heads * shape.kv_len;
              launch(queue, Warp::blocks_for(rows), queries_back<T>, in, rows, on.output_as<T>());
              launch(queue, Warp::blocks_for(keys), keys_back<T>, in, keys, on.further_output<T>(0),
                     on.further_output<T>(1));
            });
          }};
}

}  // namespace opscope::cuda
