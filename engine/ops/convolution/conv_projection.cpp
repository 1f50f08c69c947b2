#include "engine/ops/convolution/conv_projection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/model/device_data.h"
#include "engine/ops/tensor_queries.h"
#include "engine/ops/tolerance.h"
#include "kernels/reference/conv.h"

namespace opscope {
namespace {

using reference::Folding;
using reference::ProjectionPlan;
using reference::Tally;

/// Integers are summed modulo 2⁶⁴.
using Modular = std::uint64_t;

/// The part of each Tally that the type needs, laid out for vector instructions.
template <class Sum>
struct Folded {
  std::vector<Sum> sums;
  std::vector<float> squares;  ///< Floats only.

  Tally operator[](std::int64_t i) const {
    if constexpr (std::is_same_v<Sum, Modular>) {
      return {.exact = sums[i]};
    } else {
      return {sums[i], squares[i]};
    }
  }
};

template <class Sum, class T>
void add_row(const T* row, const Tally& weight, std::int64_t length, std::int64_t at,
             Folded<Sum>& folded) {
  Sum* const sums = folded.sums.data() + at;
  if constexpr (std::is_same_v<Sum, Modular> && std::is_integral_v<T>) {
    const Modular factor = weight.exact;
    for (std::int64_t i = 0; i < length; ++i) {
      sums[i] += factor * static_cast<Modular>(std::int64_t{row[i]});
    }
  } else if constexpr (std::is_same_v<Sum, double>) {
    const double factor = weight.sum;
    float* const squares = folded.squares.data() + at;
    for (std::int64_t i = 0; i < length; ++i) {
      const double term = factor * static_cast<double>(row[i]);
      sums[i] += term;
      squares[i] += static_cast<float>(term * term);
    }
  }
}

template <class Sum>
Folded<Sum> fold(const Tensor& tensor, const Folding& folding) {
  constexpr std::int64_t block = 1024;
  const std::int64_t inner = folding.inner;
  Folded<Sum> folded;
  folded.sums.resize(folding.folded_size());
  folded.squares.resize(std::is_same_v<Sum, double> ? folded.sums.size() : 0);
  const HostView view(tensor);
  visit_dtype(tensor.spec().dtype, [&]<class T>(std::type_identity<T>) {
    const T* const data = view->as<T>().data();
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

/// Says whether one position of a folded result is what it should be.
struct Agreement {
  Dtype dtype;
  const Numerics& numerics;
  std::int64_t length;

  bool operator()(const Tally& got, const Tally& want) const {
    if (is_integer(dtype)) {
      return got.exact == want.exact;
    }
    // The elements' errors get random signs, so their scales add in quadrature.
    const double tolerance =
        sum_tolerance(dtype, numerics, {length, std::sqrt(want.squares), std::sqrt(got.squares)});
    return std::isfinite(tolerance) && std::abs(got.sum - want.sum) <= tolerance;
  }
};

template <class Sum>
std::int64_t faults_on_host(const ProjectionPlan& plan, const ConvOperands& operands,
                            const Tensor& output, const Agreement& agrees) {
  const Folded<Sum> first = fold<Sum>(operands.first, plan.first);
  const Folded<Sum> second = fold<Sum>(operands.second, plan.second);
  const Folded<Sum> result = fold<Sum>(output, plan.result);
  const std::int64_t count = plan.result.folded_size();
  std::int64_t faults = 0;
#pragma omp parallel for reduction(+ : faults)
  for (std::int64_t position = 0; position < count; ++position) {
    Tally want;
    reference::for_each_conv_term(plan.shape, plan.pass, position,
                                  [&](auto i, auto j) { want += first[i] * second[j]; });
    faults += agrees(result[position], want) ? 0 : 1;
  }
  return faults;
}

std::int64_t count_faults(const ProjectionPlan& plan, const ConvOperands& operands,
                          const Tensor& output, const Agreement& agrees) {
  const DeviceData* const first = operands.first.device_data();
  const DeviceData* const second = operands.second.device_data();
  if (!first || !second || !output.device_data()) {
    return (is_integer(agrees.dtype) ? faults_on_host<Modular>
                                     : faults_on_host<double>)(plan, operands, output, agrees);
  }
  const auto [got, want] = first->project(plan, *second, *output.device_data());
  std::int64_t faults = 0;
  for (std::size_t position = 0; position < got.size(); ++position) {
    faults += agrees(got[position], want[position]) ? 0 : 1;
  }
  return faults;
}

}  // namespace

Projection project_conv(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                        const Numerics& numerics, const Tensor& output) {
  const ProjectionPlan plan = reference::plan_projection(shape, pass);
  const Dtype dtype = operands.first.spec().dtype;
  const std::int64_t faults =
      count_faults(plan, operands, output, {dtype, numerics, reduction_length(shape, pass)});
  if (faults == 0) {
    return {true, ""};
  }
  if (is_integer(dtype) && numerics.sums_through_f32 && largest_magnitude(output) >= 0x1p24) {
    return {};  // Some sums were rightly rounded, which an exact comparison cannot allow for.
  }
  return {true, fmt::format("a random projection of all of {} is off at {} of {} positions",
                            output.spec().name, faults, plan.result.folded_size())};
}

SumSizes conv_sum_sizes(const ConvShape& shape, ConvPass pass) {
  return {reduction_length(shape, pass), reference::plan_projection(shape, pass).folded_size()};
}

}  // namespace opscope
