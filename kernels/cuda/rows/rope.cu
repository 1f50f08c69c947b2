#include "kernels/cuda/common/float_packs.h"
#include "kernels/cuda/rows/rows.h"

namespace opscope::cuda {
namespace {

/// A thread takes `Width` angles, and uses them for a few sequences.
template <class T, int Width, int Sequences>
__global__ void rotate_pairs(RopeShape shape, Divisor by_half, Divisor by_angles, const T* x,
                             const float* cosines, const float* sines, T* y) {
  using Elements = FloatPack<T, Width>;
  const std::int64_t half = shape.head_dim / 2;
  const std::int64_t stride = shape.len * shape.head_dim;
  const auto [group, angle] = by_angles.split(Thread::first() * Width);
  const std::int64_t left = shape.sequences - group * Sequences;
  const std::int64_t at = group * Sequences * stride + angle + by_half.split(angle).quotient * half;
  const auto cosine = Pack<float, Width>::load(cosines + angle);
  const auto sine = Pack<float, Width>::load(sines + angle);
  std::array<Elements, Sequences> a{};
  std::array<Elements, Sequences> b{};
#pragma unroll
  for (int i = 0; i < Sequences; ++i) {
    if (i < left) {
      a[i] = Elements::load(x + at + i * stride);
      b[i] = Elements::load(x + at + i * stride + half);
    }
  }
#pragma unroll
  for (int i = 0; i < Sequences; ++i) {
    if (i < left) {
      T* const to = y + at + i * stride;
      Elements::of([&](int j) { return a[i][j] * cosine[j] - b[i][j] * sine[j]; }).store(to);
      Elements::of([&](int j) { return b[i][j] * cosine[j] + a[i][j] * sine[j]; }).store(to + half);
    }
  }
}

template <class T, int Width, int Sequences = 2>
void launch_rope(const Queue& queue, const RopeShape& shape, const Operands& on) {
  const std::int64_t half = shape.head_dim / 2;
  const std::int64_t angles = shape.len * half;
  launch_grid(queue, {Thread::blocks_for(divide_up(shape.sequences, Sequences) * angles / Width)},
              rotate_pairs<T, Width, Sequences>, shape, Divisor(half), Divisor(angles),
              on.input<T>(0), on.input<float>(1), on.input<float>(2), on.output_as<T>());
}

}  // namespace

Candidate rope(const Queue& queue, const RopeShape& shape, Dtype dtype) {
  return {"halves", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              (shape.head_dim % 8 == 0 ? launch_rope<T, 4> : launch_rope<T, 1>)(queue, shape, on);
            });
          }};
}

}  // namespace opscope::cuda
