#include "kernels/cuda/common/symmetric.h"
#include "kernels/cuda/quantization/quantization.h"
#include "kernels/rowwise_format.h"

namespace opscope::cuda {
namespace {

constexpr int floats_per_load = widest<float>;
constexpr int float_loads_at_once = 4;
/// That run at once on a multiprocessor of any card.
constexpr std::int64_t blocks_per_multiprocessor = 4;

/// A pass that runs against the one before it starts on what that one has left in the cache.
enum class Sweep : std::uint8_t { forwards, backwards };

std::int64_t blocks_for_floats(std::int64_t count) {
  return Thread::blocks_for(divide_up(count, std::int64_t{floats_per_load} * float_loads_at_once));
}

/// Calls `use(i, load(i, width))` across the grid: for whole packs, then for the elements left
/// over. A thread has all its loads of a tile under way before it uses the first.
template <class Load, class Use>
__device__ void for_each_pack(std::int64_t count, Sweep sweep, const Load& load, const Use& use) {
  constexpr std::integral_constant<int, floats_per_load> wide;
  constexpr std::int64_t apart = std::int64_t{block_size} * wide;
  const std::int64_t whole = count / wide * wide;
  const std::int64_t tiles = divide_up(whole, float_loads_at_once * apart);
#pragma unroll 1
  for (std::int64_t tile = Block::first(); tile < tiles; tile += Block::count()) {
    const std::int64_t place = sweep == Sweep::forwards ? tile : tiles - 1 - tile;
    const std::int64_t first = (place * float_loads_at_once * block_size + Block::lane()) * wide;
    std::array<decltype(load(0, wide)), float_loads_at_once> held{};
#pragma unroll
    for (int i = 0; i < float_loads_at_once; ++i) {
      if (first + i * apart < whole) {
        held[i] = load(first + i * apart, wide);
      }
    }
#pragma unroll
    for (int i = 0; i < float_loads_at_once; ++i) {
      if (first + i * apart < whole) {
        use(first + i * apart, held[i]);
      }
    }
  }
  if (const std::int64_t i = whole + Thread::first(); i < count) {
    use(i, load(i, std::integral_constant<int, 1>()));
  }
}

__device__ auto packs_of(const float* values) {
  return [values](std::int64_t i, auto width) { return Pack<float, width>::load(values + i); };
}

__global__ void find_magnitudes(const float* values, std::int64_t count, float* partial) {
  float largest = 0;
  for_each_pack(count, Sweep::forwards, packs_of(values), [&](std::int64_t, const auto& x) {
    for (const float value : x) {
      largest = fmaxf(largest, fabsf(value));
    }
  });
  leave_magnitude(largest, partial);
}

__global__ void quantize_values(const float* __restrict__ values, std::int64_t count, float given,
                                const float* partial, int partials,
                                std::int8_t* __restrict__ codes) {
  const float largest = partials > 0 ? combined_magnitude(partial, partials) : given;
  const float scale = largest == 0 ? 0 : 127 / largest;
  const auto quantize = [&]<int Width>(std::int64_t i, const Pack<float, Width>& x) {
    Pack<std::int8_t, Width> y;
    for (int j = 0; j < Width; ++j) {
      y[j] = static_cast<std::int8_t>(quantize_symmetric(x[j], scale, 127));
    }
    y.store(codes + i);
  };
  for_each_pack(count, partials > 0 ? Sweep::backwards : Sweep::forwards, packs_of(values),
                quantize);
}

enum class Pass : std::uint8_t { subtract, scale, add };

/// `result` may be `a`. Scaling does not read `b`.
template <Pass Kind>
__global__ void combine_values(const float* a, const float* b, float* result, std::int64_t count) {
  const auto load = [&](std::int64_t i, auto width) {
    const auto x = Pack<float, width>::load(a + i);
    return std::array{x, Kind == Pass::scale ? x : Pack<float, width>::load(b + i)};
  };
  const auto combine = [&](std::int64_t i, const auto& operands) {
    auto [x, y] = operands;
    for (std::size_t j = 0; j < x.size(); ++j) {
      if constexpr (Kind == Pass::scale) {
        x[j] *= sub_scale_sum_factor;
      } else {
        x[j] += Kind == Pass::add ? y[j] : -y[j];
      }
    }
    x.store(result + i);
  };
  for_each_pack(count, Kind == Pass::scale ? Sweep::backwards : Sweep::forwards, load, combine);
}

}  // namespace

Candidate quantize_int8(const Queue& queue, std::int64_t count) {
  const std::int64_t blocks = blocks_for_floats(count);
  // Blocks that all run at once sweep the tensor once, and combine the magnitudes once.
  const int partials = partial_magnitudes(
      queue, std::min(blocks, blocks_per_multiprocessor * queue.multiprocessors));
  return {"quantize", max_partial_magnitudes * sizeof(float), [=](const Operands& on) {
            const auto* const values = on.input<float>(0);
            auto* const partial = static_cast<float*>(on.workspace);
            auto* const codes = on.output_as<std::int8_t>();
            if (on.given_range) {
              launch(queue, blocks, quantize_values, values, count,
                     on.given_range->largest_magnitude(), partial, 0, codes);
            } else {
              launch(queue, partials, find_magnitudes, values, count, partial);
              launch(queue, partials, quantize_values, values, count, 0, partial, partials, codes);
            }
          }};
}

Candidate sub_scale_sum(const Queue& queue, std::int64_t count) {
  const std::int64_t blocks = blocks_for_floats(count);
  return {"three-passes", count * std::int64_t{sizeof(float)}, [=](const Operands& on) {
            auto* const x2 = on.output_as<float>();
            auto* const dx = static_cast<float*>(on.workspace);
            launch(queue, blocks, combine_values<Pass::subtract>, on.input<float>(0), x2, dx,
                   count);
            launch(queue, blocks, combine_values<Pass::scale>, dx, nullptr, dx, count);
            launch(queue, blocks, combine_values<Pass::add>, x2, dx, x2, count);
          }};
}

}  // namespace opscope::cuda
