#include "engine/ops/convolution/conv_sums.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/base/errors.h"
#include "engine/model/device_data.h"
#include "engine/ops/tensor_queries.h"
#include "engine/ops/tolerance.h"
#include "kernels/reference/conv.h"

namespace opscope {
namespace {

using reference::Tally;

/// Bounds the memory that a check of every element takes.
constexpr std::size_t sums_at_once = 1 << 16;

template <class First, class Second>
Tally sum_on_host(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                  std::int64_t index) {
  const auto first = operands.first.as<First>();
  const auto second = operands.second.as<Second>();
  Tally total;
  reference::for_each_conv_term(shape, pass, index, [&](std::int64_t i, std::int64_t j) {
    if constexpr (std::is_integral_v<First>) {
      total += Tally::of_integer(std::int64_t{first[i]} * second[j]);
    } else {
      total += Tally::of_real(static_cast<double>(first[i]) * static_cast<double>(second[j]));
    }
  });
  return total;
}

}  // namespace

std::vector<Tally> sum_products(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                                std::span<const std::int64_t> indices) {
  if (operands.first.device_data() && operands.second.device_data()) {
    return operands.first.device_data()->sum_products(shape, pass, *operands.second.device_data(),
                                                      indices);
  }
  const HostView first(operands.first);
  const HostView second(operands.second);
  const auto sum = visit_dtype(first->spec().dtype, [&]<class T>(std::type_identity<T>) {
    // A known loss may have widened the second operand.
    const bool widened = second->spec().dtype == Dtype::s16;
    return widened ? sum_on_host<T, std::int16_t> : sum_on_host<T, T>;
  });
  std::vector<Tally> sums(indices.size());
#pragma omp parallel for
  for (std::size_t i = 0; i < indices.size(); ++i) {
    sums[i] = sum(shape, pass, {*first, *second}, indices[i]);
  }
  return sums;
}

/// Doubles hold sums of 8-bit products exactly, so one reference serves floats and integers.
std::vector<Expected> expected_sums(const ConvShape& shape, ConvPass pass,
                                    const ConvOperands& operands, const Numerics& numerics,
                                    std::span<const std::int64_t> indices) {
  const std::optional<HostView> bias =
      operands.bias ? std::optional(HostView(*operands.bias)) : std::nullopt;
  std::vector<Expected> answers;
  answers.reserve(indices.size());
  for (std::size_t done = 0; done < indices.size(); done += sums_at_once) {
    const auto some = indices.subspan(done, std::min(sums_at_once, indices.size() - done));
    for (Tally total : sum_products(shape, pass, operands, some)) {
      if (bias) {
        total += Tally::of_real((*bias)->at(indices[answers.size()] / shape.out_size() % shape.k));
      }
      if (is_integer(operands.first.spec().dtype) &&
          std::abs(total.sum) > std::numeric_limits<std::int32_t>::max()) {
        throw Unsupported("on this data, its sums of s8 products do not fit in s32");
      }
      const SumScale scale{reduction_length(shape, pass), std::sqrt(total.squares),
                           std::abs(total.sum)};
      answers.push_back({bias ? std::max(total.sum, 0.0) : total.sum,
                         sum_tolerance(operands.first.spec().dtype, numerics, scale)});
    }
  }
  return answers;
}

}  // namespace opscope
