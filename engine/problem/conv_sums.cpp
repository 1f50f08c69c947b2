#include "engine/problem/conv_sums.h"

#include <algorithm>
#include <cmath>

#include "kernels/reference/conv.h"

namespace opscope {
namespace {

/// Doubles hold sums of 8-bit products exactly, so one reference serves floats and integers.
template <class First, class Second>
Expected expected_element(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                          const Numerics& numerics, std::int64_t index) {
  const auto first = operands.first.as<First>();
  const auto second = operands.second.as<Second>();
  double sum = 0;
  double squares = 0;
  const auto add = [&](double term) {
    sum += term;
    squares += term * term;
  };
  reference::for_each_conv_term(shape, pass, index, [&](std::int64_t i, std::int64_t j) {
    add(static_cast<double>(first[i]) * static_cast<double>(second[j]));
  });
  if (operands.bias) {
    add(operands.bias->at(index / shape.out_size() % shape.k));
  }
  const SumScale scale{reduction_length(shape, pass), std::sqrt(squares), std::abs(sum)};
  return {operands.bias ? std::max(sum, 0.0) : sum,
          sum_tolerance(operands.first.spec().dtype, numerics, scale)};
}

}  // namespace

std::vector<Expected> expected_sums(const ConvShape& shape, ConvPass pass,
                                    const ConvOperands& operands, const Numerics& numerics,
                                    std::span<const std::int64_t> indices) {
  std::vector<Expected> answers(indices.size());
  const auto element =
      visit_dtype(operands.first.spec().dtype, [&]<class T>(std::type_identity<T>) {
        // A known loss may have widened the second operand.
        const bool widened = operands.second.spec().dtype == Dtype::s16;
        return widened ? expected_element<T, std::int16_t> : expected_element<T, T>;
      });
#pragma omp parallel for
  for (std::size_t i = 0; i < indices.size(); ++i) {
    answers[i] = element(shape, pass, operands, numerics, indices[i]);
  }
  return answers;
}

}  // namespace opscope
