#pragma once

// The definition of convolution, one result element at a time. All tensors are row-major:
// NCDHW activations and KCTRS filters.

#include <array>
#include <cstdint>

#include "kernels/conv_shape.h"

namespace opscope::reference {

/// One worker's part of a sum: every `workers`th of its shareable steps, from number `worker` on.
struct TermShare {
  std::int64_t worker = 0;
  std::int64_t workers = 1;
};

/// How many turns a sum's outer loop takes.
constexpr std::int64_t shareable_steps(const ConvShape& shape, ConvPass pass) {
  if (pass == ConvPass::backward_weights) {
    return shape.out_size();
  }
  return shape.taps() * (pass == ConvPass::backward_data ? shape.copies() : 1);
}

namespace detail {

using Point = std::array<std::int64_t, 3>;

constexpr Point unflatten(std::int64_t index, std::int64_t rows, std::int64_t columns) {
  return {index / (rows * columns), index / columns % rows, index % columns};
}

/// The flat input position that a flat tap reads for a flat output position, or -1 in the padding.
constexpr std::int64_t source(const ConvShape& shape, const Point& output, const Point& tap) {
  std::int64_t flat = 0;
  for (std::size_t i = 0; i < shape.axes.size(); ++i) {
    const std::int64_t position = shape.axes[i].source(output[i], tap[i]);
    if (position < 0) {
      return -1;
    }
    flat = flat * shape.axes[i].in + position;
  }
  return flat;
}

/// The flat output position for which `tap` reads one copy of `input`, or -1 if there is none.
constexpr std::int64_t reader(const ConvShape& shape, const Point& input, const Point& copy,
                              const Point& tap) {
  std::int64_t flat = 0;
  for (std::size_t i = 0; i < shape.axes.size(); ++i) {
    const ConvAxis& axis = shape.axes[i];
    const std::int64_t offset =
        input[i] * axis.upscale + copy[i] + axis.pad_begin - tap[i] * axis.dilation;
    if (offset < 0 || offset % axis.stride != 0 || offset / axis.stride >= axis.out()) {
      return -1;
    }
    flat = flat * axis.out() + offset / axis.stride;
  }
  return flat;
}

template <class Visit>
constexpr void forward_terms(const ConvShape& shape, std::int64_t index, const Visit& visit,
                             const TermShare& share) {
  const auto& [depth, height, width] = shape.axes;
  const std::int64_t channels = shape.c / shape.groups;
  const Point output = unflatten(index % shape.out_size(), height.out(), width.out());
  const std::int64_t k = index / shape.out_size() % shape.k;
  const std::int64_t n = index / shape.out_size() / shape.k;
  const std::int64_t first_plane = n * shape.c + k / (shape.k / shape.groups) * channels;
  for (std::int64_t tap = share.worker; tap < shape.taps(); tap += share.workers) {
    const std::int64_t input = source(shape, output, unflatten(tap, height.taps, width.taps));
    for (std::int64_t c = 0; input >= 0 && c < channels; ++c) {
      visit((first_plane + c) * shape.in_size() + input, (k * channels + c) * shape.taps() + tap);
    }
  }
}

template <class Visit>
constexpr void backward_data_terms(const ConvShape& shape, std::int64_t index, const Visit& visit,
                                   const TermShare& share) {
  const auto& [depth, height, width] = shape.axes;
  const std::int64_t channels = shape.c / shape.groups;
  const std::int64_t filters = shape.k / shape.groups;
  const std::int64_t out_size = shape.out_size();
  const Point input = unflatten(index % shape.in_size(), height.in, width.in);
  const std::int64_t c = index / shape.in_size() % shape.c;
  const std::int64_t n = index / shape.in_size() / shape.c;
  const std::int64_t first = c / channels * filters;
  for (std::int64_t i = share.worker; i < shape.copies() * shape.taps(); i += share.workers) {
    const std::int64_t tap = i % shape.taps();
    const Point copy = unflatten(i / shape.taps(), height.upscale, width.upscale);
    const std::int64_t output = reader(shape, input, copy, unflatten(tap, height.taps, width.taps));
    for (std::int64_t k = first; output >= 0 && k < first + filters; ++k) {
      visit((n * shape.k + k) * out_size + output,
            (k * channels + c % channels) * shape.taps() + tap);
    }
  }
}

template <class Visit>
constexpr void backward_weights_terms(const ConvShape& shape, std::int64_t index,
                                      const Visit& visit, const TermShare& share) {
  const auto& [depth, height, width] = shape.axes;
  const std::int64_t channels = shape.c / shape.groups;
  const std::int64_t out_size = shape.out_size();
  const Point tap = unflatten(index % shape.taps(), height.taps, width.taps);
  const std::int64_t k = index / shape.taps() / channels;
  const std::int64_t c = k / (shape.k / shape.groups) * channels + index / shape.taps() % channels;
  for (std::int64_t output = share.worker; output < out_size; output += share.workers) {
    const std::int64_t input = source(shape, unflatten(output, height.out(), width.out()), tap);
    for (std::int64_t n = 0; input >= 0 && n < shape.n; ++n) {
      visit((n * shape.c + c) * shape.in_size() + input, (n * shape.k + k) * out_size + output);
    }
  }
}

}  // namespace detail

/// Calls `visit(i, j)` for each product `first[i] * second[j]` of the pass's two operands that
/// result element `index` sums. The caller chooses the arithmetic.
template <class Visit>
constexpr void for_each_conv_term(const ConvShape& shape, ConvPass pass, std::int64_t index,
                                  const Visit& visit, const TermShare& share = {}) {
  switch (pass) {
    case ConvPass::forward:
      detail::forward_terms(shape, index, visit, share);
      break;
    case ConvPass::backward_data:
      detail::backward_data_terms(shape, index, visit, share);
      break;
    case ConvPass::backward_weights:
      detail::backward_weights_terms(shape, index, visit, share);
      break;
  }
}

}  // namespace opscope::reference
