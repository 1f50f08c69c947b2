#include <cmath>

#include "kernels/cuda/floats.h"
#include "kernels/cuda/threads.h"
#include "kernels/cuda/transformer.h"

namespace opscope::cuda {
namespace {

/// A longer row gets a whole block.
constexpr std::int64_t longest_warp_row = 1024;

__device__ float activate(RowFunction function, float x, float other) {
  if (function == RowFunction::add) {
    return x + other;
  }
  if (function == RowFunction::relu) {
    return fmaxf(x, 0.0F);
  }
  if (function == RowFunction::gelu_erf) {
    return 0.5F * x * (1 + erff(x * 0.70710678F));
  }
  const float logit =
      function == RowFunction::gelu_tanh ? 1.5957691F * (x + 0.044715F * x * x * x) : x;
  return (function == RowFunction::swiglu ? x * other : x) / (1 + expf(-logit));
}

/// `second` is null for a function of one tensor.
template <class T, int Width>
__global__ void map_elements(RowFunction function, std::int64_t count, const T* first,
                             const T* second, T* result) {
  for (std::int64_t i = Thread::first() * Width; i < count; i += Thread::count() * Width) {
    auto x = Pack<T, Width>::load(first + i);
    const auto other = second == nullptr ? x : Pack<T, Width>::load(second + i);
#pragma unroll
    for (int j = 0; j < Width; ++j) {
      x[j] = T(activate(function, to_float(x[j]), to_float(other[j])));
    }
    x.store(result + i);
  }
}

/// Combines `term(x)` over a row.
template <class Crew, int Width, class T, class Combine, class Term>
__device__ float over_row(const T* row, std::int64_t length, float start, const Combine& combine,
                          const Term& term) {
  for (std::int64_t i = std::int64_t{Crew::lane()} * Width; i < length;
       i += std::int64_t{Crew::size} * Width) {
    const auto x = Pack<T, Width>::load(row + i);
#pragma unroll
    for (int j = 0; j < Width; ++j) {
      start = combine(start, term(to_float(x[j])));
    }
  }
  return Crew::reduce(start, combine);
}

/// The softmax has no `weights`, and only the layer norm has `biases`.
template <class Crew, int Width, class T>
__device__ void mix_row(RowFunction function, std::int64_t length, const T* row, const T* weights,
                        const T* biases, T* result) {
  const bool is_softmax = function == RowFunction::softmax;
  const auto count = static_cast<float>(length);
  const auto itself = [](float x) { return x; };
  float centre = 0;
  if (is_softmax) {
    centre = over_row<Crew, Width>(row, length, -INFINITY, Greatest(), itself);
  } else if (function == RowFunction::layer_norm) {
    centre = over_row<Crew, Width>(row, length, 0, Sum(), itself) / count;
  }
  const float total = over_row<Crew, Width>(row, length, 0, Sum(), [=](float x) {
    return is_softmax ? expf(x - centre) : (x - centre) * (x - centre);
  });
  const float scale = 1 / (is_softmax ? total : sqrtf(total / count + norm_epsilon));
  for (std::int64_t i = std::int64_t{Crew::lane()} * Width; i < length;
       i += std::int64_t{Crew::size} * Width) {
    auto x = Pack<T, Width>::load(row + i);
    const auto weight = is_softmax ? x : Pack<T, Width>::load(weights + i);
    const auto bias = biases == nullptr ? x : Pack<T, Width>::load(biases + i);
#pragma unroll
    for (int j = 0; j < Width; ++j) {
      const float centred = to_float(x[j]) - centre;
      const float y = scale * (is_softmax ? expf(centred) : centred * to_float(weight[j]));
      x[j] = T(biases == nullptr ? y : y + to_float(bias[j]));
    }
    x.store(result + i);
  }
}

template <class Crew, int Width, class T>
__global__ void mix_rows(RowShape shape, const T* x, const T* weights, const T* biases, T* y) {
  for (std::int64_t row = Crew::first(); row < shape.rows; row += Crew::count()) {
    mix_row<Crew, Width>(shape.function, shape.cols, x + row * shape.cols, weights, biases,
                         y + row * shape.cols);
  }
}

template <class T, int Width>
void launch_row_function(const Queue& queue, const RowShape& shape, const FloatTensors& tensors) {
  const auto* const x = static_cast<const T*>(tensors.first);
  const auto* const second = static_cast<const T*>(tensors.second);
  const auto* const third = static_cast<const T*>(tensors.third);
  auto* const y = static_cast<T*>(tensors.output);
  if (!shape.mixes_columns()) {
    const std::int64_t count = shape.rows * shape.cols;
    launch(queue, Thread::blocks_for(count / Width), map_elements<T, Width>, shape.function, count,
           x, second, y);
  } else if (shape.cols <= longest_warp_row) {
    launch(queue, Warp::blocks_for(shape.rows), mix_rows<Warp, Width, T>, shape, x, second, third,
           y);
  } else {
    launch(queue, shape.rows, mix_rows<Block, Width, T>, shape, x, second, third, y);
  }
}

template <class T>
__global__ void rotate_pairs(std::int64_t pairs, Divisor by_half, Divisor by_angles,
                             std::int64_t half, const T* x, const float* cosines,
                             const float* sines, T* y) {
  for (std::int64_t pair = Thread::first(); pair < pairs; pair += Thread::count()) {
    const std::int64_t at = pair + by_half.split(pair).quotient * half;
    const std::int64_t angle = by_angles.split(pair).remainder;
    const float a = to_float(x[at]);
    const float b = to_float(x[at + half]);
    y[at] = T(a * cosines[angle] - b * sines[angle]);
    y[at + half] = T(b * cosines[angle] + a * sines[angle]);
  }
}

}  // namespace

void row_function(const Queue& queue, const RowShape& shape, const FloatTensors& tensors) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) {
    const std::int64_t run = shape.mixes_columns() ? shape.cols : shape.rows * shape.cols;
    (run % widest<T> == 0 ? launch_row_function<T, widest<T>>
                          : launch_row_function<T, 1>)(queue, shape, tensors);
  });
}

void rope(const Queue& queue, const RopeShape& shape, const FloatTensors& tensors) {
  const std::int64_t half = shape.head_dim / 2;
  const std::int64_t pairs = shape.sequences * shape.len * half;
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) {
    launch(queue, Thread::blocks_for(pairs), rotate_pairs<T>, pairs, Divisor(half),
           Divisor(shape.len * half), half, static_cast<const T*>(tensors.first),
           static_cast<const float*>(tensors.second), static_cast<const float*>(tensors.third),
           static_cast<T*>(tensors.output));
  });
}

}  // namespace opscope::cuda
