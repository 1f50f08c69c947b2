#include "engine/problem/conv_projection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/random.h"
#include "kernels/reference/conv.h"

namespace opscope {
namespace {

/// Integers are summed modulo 2⁶⁴. The weights are odd, so no single error can vanish.
using Modular = std::uint64_t;

template <class Sum>
Sum random_weight(std::uint64_t axis, std::int64_t index) {
  const std::uint64_t bits = random_bits(axis, index);
  if constexpr (std::is_same_v<Sum, Modular>) {
    return bits | 1U;
  } else {
    const double magnitude = 0.5 + static_cast<double>(bits >> 12U) * 0x1p-53;  // In [0.5, 1).
    return (bits & 1U) != 0 ? magnitude : -magnitude;
  }
}

/// A tensor seen as outer × middle × inner, to be summed along the middle.
template <class Sum>
struct Folding {
  std::int64_t outer;
  std::int64_t middle;
  std::function<Sum(std::int64_t outer, std::int64_t middle)> weight;
};

template <class Sum>
struct Folded {
  std::vector<Sum> sums;
  std::vector<float> squares;  ///< Of the weighted elements, for the tolerance. Floats only.
};

template <class Sum, class T>
void add_row(const T* row, Sum weight, std::int64_t length, std::int64_t at, Folded<Sum>& folded) {
  Sum* const sums = folded.sums.data() + at;
  if constexpr (std::is_same_v<Sum, Modular> && std::is_integral_v<T>) {
    for (std::int64_t i = 0; i < length; ++i) {
      sums[i] += weight * static_cast<Modular>(std::int64_t{row[i]});
    }
  } else if constexpr (std::is_same_v<Sum, double>) {
    float* const squares = folded.squares.data() + at;
    for (std::int64_t i = 0; i < length; ++i) {
      const double term = weight * static_cast<double>(row[i]);
      sums[i] += term;
      squares[i] += static_cast<float>(term * term);
    }
  }
}

template <class Sum>
Folded<Sum> fold(const Tensor& tensor, const Folding<Sum>& folding) {
  constexpr std::int64_t block = 1024;
  const std::int64_t inner = tensor.spec().size() / (folding.outer * folding.middle);
  Folded<Sum> folded;
  folded.sums.resize(folding.outer * inner);
  folded.squares.resize(std::is_same_v<Sum, double> ? folded.sums.size() : 0);
  visit_dtype(tensor.spec().dtype, [&]<class T>(std::type_identity<T>) {
    const T* const data = tensor.as<T>().data();
#pragma omp parallel for collapse(2)
    for (std::int64_t outer = 0; outer < folding.outer; ++outer) {
      for (std::int64_t first = 0; first < inner; first += block) {
        for (std::int64_t middle = 0; middle < folding.middle; ++middle) {
          add_row(data + (outer * folding.middle + middle) * inner + first,
                  folding.weight(outer, middle), std::min(block, inner - first),
                  outer * inner + first, folded);
        }
      }
    }
  });
  return folded;
}

/// How to fold the three tensors, and the small convolution that then relates them.
template <class Sum>
struct Plan {
  ConvShape shape;
  Folding<Sum> first;
  Folding<Sum> second;
  Folding<Sum> result;
};

template <class Sum>
Plan<Sum> make_plan(const ConvShape& s, ConvPass pass) {
  using Index = std::int64_t;
  const auto a = [](Index i) { return random_weight<Sum>(1, i); };
  const auto b = [](Index i) { return random_weight<Sum>(2, i); };
  const Index channels = s.c / s.groups;
  const Index filters = s.k / s.groups;
  const Folding<Sum> over_batch{1, s.n, [=](Index, Index n) { return a(n); }};
  if (pass == ConvPass::forward) {
    return {{1, s.c, 1, 1, s.is_3d, s.axes},
            over_batch,
            {s.groups, filters, [=](Index group, Index k) { return b(group * filters + k); }},
            {1, s.n * s.k, [=](Index, Index i) { return a(i / s.k) * b(i % s.k); }}};
  }
  if (pass == ConvPass::backward_data) {
    return {{1, 1, s.k, 1, s.is_3d, s.axes},
            over_batch,
            {s.k, channels, [=](Index k, Index c) { return b(k / filters * channels + c); }},
            {1, s.n * s.c, [=](Index, Index i) { return a(i / s.c) * b(i % s.c); }}};
  }
  return {{s.n, s.groups, s.groups, s.groups, s.is_3d, s.axes},
          {s.n * s.groups, channels, [=](Index, Index c) { return a(c); }},
          {s.n * s.groups, filters, [=](Index, Index k) { return b(k); }},
          {s.groups, filters * channels,
           [=](Index, Index i) { return a(i % channels) * b(i / channels); }}};
}

template <class Number, class T>
Number convolve(const ConvShape& shape, ConvPass pass, const std::vector<T>& first,
                const std::vector<T>& second, std::int64_t index) {
  Number sum = 0;
  reference::for_each_conv_term(shape, pass, index, [&](std::int64_t i, std::int64_t j) {
    sum += Number{first[i]} * Number{second[j]};
  });
  return sum;
}

template <class Sum>
Projection project_as(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                      const Numerics& numerics, const Tensor& output) {
  const Plan<Sum> plan = make_plan<Sum>(shape, pass);
  const Folded<Sum> first = fold(operands.first, plan.first);
  const Folded<Sum> second = fold(operands.second, plan.second);
  const Folded<Sum> result = fold(output, plan.result);
  const std::int64_t count = std::ssize(result.sums);
  std::int64_t faults = 0;
#pragma omp parallel for reduction(+ : faults)
  for (std::int64_t i = 0; i < count; ++i) {
    const Sum want = convolve<Sum>(plan.shape, pass, first.sums, second.sums, i);
    bool agrees = result.sums[i] == want;
    if constexpr (std::is_same_v<Sum, double>) {
      // The elements' errors get random signs, so their scales add in quadrature.
      const SumScale scale{
          reduction_length(shape, pass),
          std::sqrt(convolve<double>(plan.shape, pass, first.squares, second.squares, i)),
          std::sqrt(result.squares[i])};
      const double tolerance = sum_tolerance(operands.first.spec().dtype, numerics, scale);
      agrees = std::isfinite(tolerance) && std::abs(result.sums[i] - want) <= tolerance;
    }
    faults += agrees ? 0 : 1;
  }
  if (faults == 0) {
    return {true, ""};
  }
  return {true, fmt::format("a random projection of all of {} is off at {} of {} positions",
                            output.spec().name, faults, count)};
}

bool any_above_2p24(const Tensor& sums) {
  return std::ranges::any_of(sums.as<std::int32_t>(), [](std::int32_t sum) {
    return sum >= (1 << 24) || sum <= -(1 << 24);
  });
}

}  // namespace

Projection project_conv(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                        const Numerics& numerics, const Tensor& output) {
  if (!is_integer(output.spec().dtype)) {
    return project_as<double>(shape, pass, operands, numerics, output);
  }
  Projection projection = project_as<Modular>(shape, pass, operands, numerics, output);
  if (!projection.fault.empty() && numerics.sums_through_f32 && any_above_2p24(output)) {
    return {};  // Some sums were rightly rounded, which an exact comparison cannot allow for.
  }
  return projection;
}

}  // namespace opscope
