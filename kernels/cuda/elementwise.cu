#include "kernels/cuda/elementwise.h"
#include "kernels/cuda/symmetric.h"
#include "kernels/rowwise_format.h"

namespace opscope::cuda {
namespace {

static_assert(quantize_workspace_bytes == max_partial_magnitudes * sizeof(float));

constexpr int floats_per_load = widest<float>;

std::int64_t blocks_for_floats(std::int64_t count) {
  return Thread::blocks_for(divide_up(count, floats_per_load));
}

/// Calls `step(i, width)` across the grid: for whole packs, then for the elements left over.
template <class Step>
__device__ void for_each_pack(std::int64_t count, const Step& step) {
  const std::int64_t packs = count / floats_per_load;
#pragma unroll 4
  for (std::int64_t pack = Thread::first(); pack < packs; pack += Thread::count()) {
    step(pack * floats_per_load, std::integral_constant<int, floats_per_load>());
  }
  if (const std::int64_t i = packs * floats_per_load + Thread::first(); i < count) {
    step(i, std::integral_constant<int, 1>());
  }
}

__global__ void find_magnitudes(const float* values, std::int64_t count, float* partial) {
  float largest = 0;
  for_each_pack(count, [&](std::int64_t i, auto width) {
    for (const float value : Pack<float, width>::load(values + i)) {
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
  for_each_pack(count, [&](std::int64_t i, auto width) {
    const auto x = Pack<float, width>::load(values + i);
    Pack<std::int8_t, width> y;
    for (int j = 0; j < width; ++j) {
      y[j] = static_cast<std::int8_t>(quantize_symmetric(x[j], scale, 127));
    }
    y.store(codes + i);
  });
}

enum class Pass : std::uint8_t { subtract, scale, add };

/// `result` may be `a`. Scaling does not read `b`.
template <Pass Kind>
__global__ void combine_values(const float* a, const float* b, float* result, std::int64_t count) {
  for_each_pack(count, [&](std::int64_t i, auto width) {
    auto x = Pack<float, width>::load(a + i);
    const auto y = Kind == Pass::scale ? x : Pack<float, width>::load(b + i);
    for (int j = 0; j < width; ++j) {
      if constexpr (Kind == Pass::scale) {
        x[j] *= sub_scale_sum_factor;
      } else {
        x[j] += Kind == Pass::add ? y[j] : -y[j];
      }
    }
    x.store(result + i);
  });
}

}  // namespace

void quantize_int8(const Queue& queue, const float* values, std::int64_t count,
                   const std::optional<Range>& given, std::int8_t* codes, void* workspace) {
  auto* const partial = static_cast<float*>(workspace);
  const std::int64_t blocks = blocks_for_floats(count);
  const int partials = given ? 0 : partial_magnitudes(queue, blocks);
  if (!given) {
    launch(queue, partials, find_magnitudes, values, count, partial);
  }
  launch(queue, blocks, quantize_values, values, count, given ? given->largest_magnitude() : 0,
         partial, partials, codes);
}

void sub_scale_sum(const Queue& queue, const float* x1, float* x2, float* dx, std::int64_t count) {
  const std::int64_t blocks = blocks_for_floats(count);
  launch(queue, blocks, combine_values<Pass::subtract>, x1, x2, dx, count);
  launch(queue, blocks, combine_values<Pass::scale>, dx, nullptr, dx, count);
  launch(queue, blocks, combine_values<Pass::add>, x2, dx, x2, count);
}

}  // namespace opscope::cuda
