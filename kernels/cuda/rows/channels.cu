#include <cmath>

#include "kernels/cuda/common/float_packs.h"
#include "kernels/cuda/rows/rows.h"

namespace opscope::cuda {
namespace {

/// What all three functions do to an element.
struct ChannelStep {
  float mean = 0;
  float gain = 1;
  float bias = 0;
};

template <class T>
__device__ ChannelStep step_of(const ChannelShape& shape, const ChannelVectors<T>& vectors,
                               std::int64_t channel) {
  const float first = to_float(vectors.first[channel]);
  if (shape.function == ChannelFunction::batch_norm) {
    return {to_float(vectors.mean[channel]),
            first / sqrtf(to_float(vectors.variance[channel]) + shape.eps),
            to_float(vectors.bias[channel])};
  }
  return shape.function == ChannelFunction::add ? ChannelStep{0, 1, first}
                                                : ChannelStep{0, first, 0};
}

/// A thread takes one pack, which may reach into further channels, or what is left at the end.
template <class T>
__global__ void change_channels(ChannelShape shape, const T* x, ChannelVectors<T> vectors, T* y) {
  using Elements = FloatPack<T, widest<T>>;
  const std::int64_t count = shape.n * shape.c * shape.size;
  const std::int64_t start = (block_number() * block_size + Block::lane()) * widest<T>;
  if (start >= count) {
    return;
  }
  std::int64_t channel = start / shape.size % shape.c;
  std::int64_t left = shape.size - start % shape.size;
  ChannelStep step = step_of(shape, vectors, channel);
  const auto change_next = [&](float value) {
    if (left == 0) {
      left = shape.size;
      channel = channel + 1 < shape.c ? channel + 1 : 0;
      step = step_of(shape, vectors, channel);
    }
    --left;
    return fmaf(value - step.mean, step.gain, step.bias);
  };
  if (start + widest<T> > count) {
    for (std::int64_t i = start; i < count; ++i) {
      y[i] = T(change_next(to_float(x[i])));
    }
    return;
  }
  const Elements values = Elements::load(x + start);
  std::array<float, widest<T>> changed{};
#pragma unroll
  for (int j = 0; j < widest<T>; ++j) {
    changed[j] = change_next(values[j]);
  }
  Elements::of([&](int j) { return changed[j]; }).store(y + start);
}

}  // namespace

Candidate channel_function(const Queue& queue, const ChannelShape& shape, Dtype dtype) {
  return {"packs", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              launch_grid(
                  queue, {Thread::blocks_for(divide_up(shape.n * shape.c * shape.size, widest<T>))},
                  change_channels<T>, shape, on.input<T>(0),
                  ChannelVectors<T>{on.input<T>(1), on.input<T>(2), on.input<T>(3), on.input<T>(4)},
                  on.output_as<T>());
            });
          }};
}

}  // namespace opscope::cuda
