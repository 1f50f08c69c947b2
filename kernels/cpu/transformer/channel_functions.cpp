#include "kernels/cpu/transformer/transformer.h"

#include <cmath>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/channel_functions.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/transformer/passes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

/// Where each channel has one element, the vectors run along a row of them.
template <class T>
void along_channels(const ChannelShape& shape, const T* x, const ChannelVectors<T>& vectors, T* y) {
  const Upcoming<2> upcoming{ahead_of(x), ahead_of(y)};
  if (shape.function == ChannelFunction::batch_norm) {
    const auto normalize = [eps = shape.eps](Floats value, Floats gain, Floats bias, Floats mean,
                                             Floats variance) HWY_ATTR {
      return hn::MulAdd(hn::Sub(value, mean),
                        hn::Div(gain, hn::Sqrt(hn::Add(variance, splat(eps)))), bias);
    };
    transform(y, shape.c, upcoming, normalize, x, vectors.first, vectors.bias, vectors.mean,
              vectors.variance);
    return;
  }
  const auto combine =
      [adds = shape.function == ChannelFunction::add](Floats value, Floats other)
          HWY_ATTR { return adds ? hn::Add(value, other) : hn::Mul(value, other); };
  transform(y, shape.c, upcoming, combine, x, vectors.first);
}

template <class T>
void within_channel(const ChannelShape& shape, std::int64_t channel, const T* x,
                    const ChannelVectors<T>& vectors, T* y) {
  const auto of_channel = [&](const T* vector)
                              HWY_ATTR { return hn::GetLane(load_floats(vector + channel, 1)); };
  const float first = of_channel(vectors.first);
  float mean = 0;
  float gain = shape.function == ChannelFunction::add ? 1 : first;
  float bias = shape.function == ChannelFunction::add ? first : 0;
  if (shape.function == ChannelFunction::batch_norm) {
    mean = of_channel(vectors.mean);
    gain /= std::sqrt(of_channel(vectors.variance) + shape.eps);
    bias = of_channel(vectors.bias);
  }
  transform(
      y, shape.size, Upcoming<2>{ahead_of(x), ahead_of(y)},
      [=](Floats value)
          HWY_ATTR { return hn::MulAdd(hn::Sub(value, splat(mean)), splat(gain), splat(bias)); },
      x);
}

}  // namespace

/// `begin` and `end` count channels over all n, or the n if a channel has one element.
void channel_function_part(const ChannelShape& shape, Dtype dtype, const void* input,
                           const ChannelVectors<void>& untyped, void* output, std::int64_t begin,
                           std::int64_t end) {
  visit_float(dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    const auto* const x = static_cast<const T*>(input);
    auto* const y = static_cast<T*>(output);
    const ChannelVectors<T> vectors{
        static_cast<const T*>(untyped.first), static_cast<const T*>(untyped.bias),
        static_cast<const T*>(untyped.mean), static_cast<const T*>(untyped.variance)};
    for (std::int64_t i = begin; i < end; ++i) {
      if (shape.size == 1) {
        along_channels(shape, x + i * shape.c, vectors, y + i * shape.c);
      } else {
        within_channel(shape, i % shape.c, x + i * shape.size, vectors, y + i * shape.size);
      }
    }
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(channel_function_part);

void channel_function(const ChannelShape& shape, Dtype dtype, const void* x,
                      const ChannelVectors<void>& vectors, void* y) {
  share_out(shape.size == 1 ? shape.n : shape.n * shape.c, 1,
            threads_for(shape.n * shape.c * shape.size * size_of(dtype)),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(channel_function_part)(shape, dtype, x, vectors, y, begin, end);
            });
}

}  // namespace opscope::cpu
#endif
