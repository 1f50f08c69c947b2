#include <cmath>

#include "kernels/cuda/floats.h"
#include "kernels/cuda/threads.h"
#include "kernels/cuda/transformer.h"

namespace opscope::cuda {
namespace {

/// A lane holds every 32nd element of a head.
constexpr int head_slots = longest_attention_head / warp_size;
using HeadSlots = std::array<float, head_slots>;

/// The softmax so far, over the keys that one warp has met.
struct RunningSoftmax {
  float largest = -INFINITY;
  float total = 0;
  HeadSlots sums{};
};

template <class T>
__device__ HeadSlots load_head(const T* head, std::int64_t length) {
  HeadSlots slots;
#pragma unroll
  for (int slot = 0; slot < head_slots; ++slot) {
    const int i = slot * warp_size + Warp::lane();
    slots[slot] = i < length ? to_float(head[i]) : 0.0F;
  }
  return slots;
}

__device__ void meet_key(const HeadSlots& query, const HeadSlots& key, const HeadSlots& value,
                         float scale, RunningSoftmax& running) {
  float product = 0;
#pragma unroll
  for (int slot = 0; slot < head_slots; ++slot) {
    product = fmaf(query[slot], key[slot], product);
  }
  const float logit = scale * Warp::reduce(product, Sum());
  const float largest = fmaxf(running.largest, logit);
  const float fading = expf(running.largest - largest);
  const float share = expf(logit - largest);
  running.largest = largest;
  running.total = fmaf(running.total, fading, share);
#pragma unroll
  for (int slot = 0; slot < head_slots; ++slot) {
    running.sums[slot] = fmaf(running.sums[slot], fading, share * value[slot]);
  }
}

/// A block takes one query at a time, and its warps share out the keys.
template <class T>
__global__ void attend(AttentionShape shape, float scale, const T* q, const T* k, const T* v,
                       T* y) {
  __shared__ std::array<std::array<float, longest_attention_head>, Warp::per_block> parts;
  const std::int64_t length = shape.head_dim;
  const int warp = Block::lane() / warp_size;
  for (std::int64_t row = Block::first(); row < shape.batch * shape.heads * shape.q_len;
       row += Block::count()) {
    const KeyRange keys = shape.keys_of(row);
    const std::int64_t first_key = row / shape.rows_of_a_group() * shape.kv_len;
    const HeadSlots query = load_head(q + row * length, length);
    RunningSoftmax running;
    for (std::int64_t key = keys.begin + warp; key < keys.end; key += Warp::per_block) {
      const std::int64_t at = (first_key + key) * length;
      meet_key(query, load_head(k + at, length), load_head(v + at, length), scale, running);
    }
    const float weight = expf(running.largest - Block::reduce(running.largest, Greatest()));
    const float total = Block::reduce(Warp::lane() == 0 ? weight * running.total : 0.0F, Sum());
#pragma unroll
    for (int slot = 0; slot < head_slots; ++slot) {
      parts[warp][slot * warp_size + Warp::lane()] = weight * running.sums[slot];
    }
    __syncthreads();
    if (Block::lane() < length) {
      float sum = 0;
      for (const auto& part : parts) {
        sum += part[Block::lane()];
      }
      y[row * length + Block::lane()] = T(sum / total);
    }
  }
}

}  // namespace

void attention(const Queue& queue, const AttentionShape& shape, const FloatTensors& tensors) {
  static_assert(longest_attention_head <= block_size);
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) {
    launch(queue, shape.batch * shape.heads * shape.q_len, attend<T>, shape,
           1 / std::sqrt(static_cast<float>(shape.head_dim)), static_cast<const T*>(tensors.first),
           static_cast<const T*>(tensors.second), static_cast<const T*>(tensors.third),
           static_cast<T*>(tensors.output));
  });
}

}  // namespace opscope::cuda
