
#include <limits>
#include <numbers>

#include "kernels/cuda/common/floats.h"
#include "kernels/cuda/common/symmetric.h"
#include "kernels/cuda/harness/tensors.h"
#include "kernels/random.h"

namespace opscope::cuda {
namespace {

using Kind = Distribution::Kind;

constexpr int drawn_at_once = Distribution::block_size;
using Drawn = std::array<float, drawn_at_once>;

static_assert(fill_workspace_bytes == (1 + max_partial_magnitudes) * sizeof(float));

/// In [-1, 1].
__device__ float to_uniform(std::uint32_t word) {
  return static_cast<float>(static_cast<std::int32_t>(word)) * 0x1p-31F;
}

/// Number `i` of `count` standard normals, by Box and Muller's transform.
__device__ float normal(std::uint64_t key, std::uint32_t i, std::uint32_t count) {
  const std::uint32_t half = count / 2;
  const float chance = fmaxf(fabsf(to_uniform(random_word(key, i % half))), 0x1p-31F);
  const float radius = sqrtf(fabsf(2 * logf(chance)));
  // The angle covers half the circle, and the word's lowest bit picks the half.
  const std::uint32_t word = random_word(key, half + i % half);
  const float angle = to_uniform(word) * (std::numbers::pi_v<float> / 2);
  const float side = (word & 1U) != 0 ? -radius : radius;
  return i < half ? radius * __sinf(angle) : side * __cosf(angle);
}

__device__ float draw_unscaled(Kind kind, std::uint64_t key, std::uint32_t i) {
  if (kind == Kind::constant) {
    return 1;
  }
  if (kind == Kind::positive) {
    return static_cast<float>(random_word(key, i) >> 8U) * 0x1p-24F;
  }
  const bool uniform = kind == Kind::uniform || kind == Kind::integers;
  return uniform ? to_uniform(random_word(key, i)) : normal(key, i, drawn_at_once);
}

/// One after another, since each takes the next spare value that is left.
__device__ void redraw_beyond_two(std::uint64_t key, Drawn& values) {
  constexpr std::uint32_t batch = Distribution::spare_size;
  std::uint32_t used = 0;
  for (float& value : values) {
    for (; fabsf(value) > 2; ++used) {
      value = normal(random_bits(key, used - used % batch), used % batch, batch);
    }
  }
}

/// Calls `take(i, value)` for the elements below `count`, across the grid.
template <class Take>
__device__ void draw_all(const Distribution& distribution, std::uint64_t seed, std::int64_t count,
                         const Take& take) {
  __shared__ Drawn values;
  for (std::int64_t block = Block::first(); block * drawn_at_once < count;
       block += Block::count()) {
    const std::uint64_t key = random_bits(seed, block);
    for (int i = Block::lane(); i < drawn_at_once; i += block_size) {
      values[i] = draw_unscaled(distribution.kind, key, i);
    }
    if (distribution.kind == Kind::truncated_normal) {
      __syncthreads();
      if (threadIdx.x == 0) {
        redraw_beyond_two(key, values);
      }
      __syncthreads();
    }
    const std::int64_t first = block * drawn_at_once;
    for (int i = Block::lane(); i < drawn_at_once && first + i < count; i += block_size) {
      const float scaled = values[i] * distribution.scale;
      take(first + i, distribution.kind == Kind::integers ? rintf(scaled) : scaled);
    }
  }
}

__global__ void find_drawn_magnitudes(Distribution distribution, std::uint64_t seed,
                                      std::int64_t count, float* partial) {
  float largest = 0;
  draw_all(distribution, seed, count,
           [&](std::int64_t, float value) { largest = fmaxf(largest, fabsf(value)); });
  leave_magnitude(largest, partial);
}

/// With `partials` above 0 it quantizes, and finds `step` itself.
template <class T>
__global__ void write_drawn(Distribution distribution, std::uint64_t seed, T* data,
                            std::int64_t count, float step, int partials, float* workspace) {
  constexpr float limit = fill_limit(sizeof(T));
  const float largest = combined_magnitude(workspace + 1, partials);
  if (Thread::first() == 0) {
    workspace[0] = partials > 0 ? largest / limit : step;
  }
  draw_all(distribution, seed, count, [&](std::int64_t i, float value) {
    if constexpr (std::is_integral_v<T>) {
      constexpr int centre = std::is_signed_v<T> ? 0 : 128;
      const int code = partials > 0 ? centre + quantize_symmetric(value, limit / largest, limit)
                                    : static_cast<int>(value);
      data[i] = static_cast<T>(
          std::clamp<int>(code, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    } else {
      data[i] = T(value);
    }
  });
}

}  // namespace

void fill(const Queue& queue, const Distribution& distribution, std::uint64_t seed, Dtype dtype,
          void* data, std::int64_t count, void* workspace) {
  auto* const floats = static_cast<float*>(workspace);
  const std::int64_t blocks = divide_up(count, drawn_at_once);
  Distribution drawn = distribution;
  int partials = 0;
  float step = 1;
  if (is_integer(dtype) && distribution.is_quantized()) {
    partials = partial_magnitudes(queue, blocks);
    launch(queue, partials, find_drawn_magnitudes, drawn, seed, count, floats + 1);
  } else if (is_integer(dtype) && distribution.kind == Kind::positive) {
    drawn.scale = fill_limit(size_of(dtype));
    step = distribution.scale / drawn.scale;
  }
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    launch(queue, blocks, write_drawn<Stored<T>>, drawn, seed, static_cast<Stored<T>*>(data), count,
           step, partials, floats);
  });
}

}  // namespace opscope::cuda
