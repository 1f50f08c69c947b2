// A job is a run of positions in one sequence. The sequences are the inner count, so that the run's
// cosines and sines stay in the cache.

#include "kernels/cpu/transformer/transformer.h"

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/rope.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

void rotate_positions(const RopeShape& shape, const FloatTensors& tensors, std::int64_t sequence,
                      std::int64_t begin, std::int64_t end) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    const std::int64_t half = shape.head_dim / 2;
    const std::int64_t first = (sequence * shape.len + begin) * 2 * half;
    const T* x = static_cast<const T*>(tensors.first) + first;
    T* y = static_cast<T*>(tensors.output) + first;
    const float* cosines = static_cast<const float*>(tensors.second) + begin * half;
    const float* sines = static_cast<const float*>(tensors.third) + begin * half;
    for (std::int64_t left = end - begin; left > 0; --left) {
      for (std::int64_t i = 0; i < half; i += lanes) {
        for (std::int64_t at = 0; at < 2 * lanes; at += cache_line / sizeof(T)) {
          prefetch_near(x + 2 * i, prefetch_distance + at * sizeof(T));
          prefetch_near(y + 2 * i, prefetch_distance + at * sizeof(T));
        }
        const std::int64_t count = half - i;
        const Floats a = load_floats(x + i, count);
        const Floats b = load_floats(x + half + i, count);
        const Floats cosine = load_floats(cosines + i, count);
        const Floats sine = load_floats(sines + i, count);
        store_floats(hn::NegMulAdd(b, sine, hn::Mul(a, cosine)), y + i, count);
        store_floats(hn::MulAdd(a, sine, hn::Mul(b, cosine)), y + half + i, count);
      }
      x += 2 * half;
      y += 2 * half;
      cosines += half;
      sines += half;
    }
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(rotate_positions);

void rope(const RopeShape& shape, const FloatTensors& tensors) {
  constexpr std::int64_t table_floats = 1 << 15;
  const std::int64_t run = even_part(shape.len, divide_up(table_floats, shape.head_dim), 1);
  const std::int64_t elements = shape.sequences * shape.len * shape.head_dim;
  share_out(divide_up(shape.len, run) * shape.sequences, 1,
            threads_for(elements * size_of(tensors.dtype)),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              for (std::int64_t job = begin; job < end; ++job) {
                const std::int64_t first = job / shape.sequences * run;
                HWY_DYNAMIC_DISPATCH(rotate_positions)(shape, tensors, job % shape.sequences, first,
                                                       std::min(first + run, shape.len));
              }
            });
}

}  // namespace opscope::cpu
#endif
