#include "engine/ops/transformer/row_checked.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/ops/tensor_queries.h"
#include "kernels/arithmetic.h"

namespace opscope {

std::vector<TensorSpec> RowCheckedOperator::outputs(const Problem& problem) const {
  return {
      TensorSpec{"y", TensorRole::activation, problem.types.input, inputs(problem).front().dims}};
}

std::int64_t RowCheckedOperator::rows_to_a_checked_one(const Problem& problem) const {
  constexpr std::int64_t most_elements = 1 << 24;
  return divide_up(problem.first_output().size(), most_elements);
}

std::vector<Expected> RowCheckedOperator::expected(const Problem& problem, const Tensors& inputs,
                                                   const Numerics& numerics,
                                                   std::span<const std::int64_t> indices,
                                                   std::size_t output) const {
  const std::int64_t length = row_length(problem, output);
  const std::int64_t size = problem.outputs().at(output).size();
  const RowReference work_out = reference(problem, inputs, numerics, output);
  std::vector<Expected> answers(indices.size());
#pragma omp parallel
  {
    std::vector<Expected> row_answers;
    std::int64_t known_row = -1;
#pragma omp for schedule(static)
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (const std::int64_t row = indices[i] / length; row != known_row) {
        row_answers.resize(std::min(length, size - row * length));
        work_out(known_row = row, row_answers);
      }
      answers[i] = row_answers[indices[i] % length];
    }
  }
  return answers;
}

Projection RowCheckedOperator::project(const Problem& problem, const Tensors& inputs,
                                       const Numerics& numerics, const Tensor& output) const {
  const std::vector<TensorSpec> specs = problem.outputs();
  const std::size_t number =
      std::ranges::find(specs, output.spec().name, &TensorSpec::name) - specs.begin();
  const std::int64_t length = row_length(problem, number);
  const std::int64_t size = output.spec().size();
  const std::int64_t rows = divide_up(size, length);
  const std::int64_t step = rows_to_a_checked_one(problem);
  const std::int64_t groups = divide_up(rows, step);
  const RowReference work_out = reference(problem, inputs, numerics, number);
  const HostView got(output);
  // The data decides where to begin, so that a kernel cannot know which rows are left out.
  const auto shift = static_cast<std::int64_t>(std::hash<double>()(inputs[0].at(0)) % step);
  std::int64_t faults = 0;
  std::int64_t first_fault = size;
#pragma omp parallel reduction(+ : faults) reduction(min : first_fault)
  {
    std::vector<Expected> answers;
    std::vector<double> values;
#pragma omp for schedule(guided)
    for (std::int64_t group = 0; group < groups; ++group) {
      constexpr std::int64_t stride = 7919;  // A prime, which meets every place in a group.
      const std::int64_t row = std::min(group * step + (shift + group * stride) % step, rows - 1);
      answers.resize(std::min(length, size - row * length));
      values.resize(answers.size());
      work_out(row, answers);
      read_values(*got, row * length, values);
      for (std::int64_t i = 0; i < std::ssize(answers); ++i) {
        if (!(std::abs(values[i] - answers[i].value) <= answers[i].tolerance)) {
          ++faults;
          first_fault = std::min(first_fault, row * length + i);
        }
      }
    }
  }
  Projection projection{.applies = true, .kind = step == 1 ? "full" : "sampled+rows"};
  if (faults > 0) {
    projection.fault = fmt::format("{} elements are off in whole rows; the first is {}", faults,
                                   output.spec().element_name(first_fault));
  }
  return projection;
}

double narrowing_tolerance(Dtype dtype, double size) {
  return 3 * narrowing_error(dtype) * size + (dtype == Dtype::f16 ? 0x1p-14 : 0x1p-99);
}

void read_values(const Tensor& tensor, std::int64_t start, std::span<double> values) {
  visit_dtype(tensor.spec().dtype, [&]<class T>(std::type_identity<T>) {
    const T* const first = static_cast<const T*>(tensor.data()) + start;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if constexpr (std::is_same_v<T, Half>) {
        // A branch on the sign of random data is mispredicted half of the time.
        const auto size = std::bit_cast<Half>(static_cast<std::uint16_t>(first[i].bits & 0x7FFFU));
        values[i] = static_cast<double>(size) * (1 - 2 * (first[i].bits >> 15U));
      } else {
        values[i] = static_cast<double>(first[i]);
      }
    }
  });
}

double shrinking_factor(const Tensor& tensor) {
  const double largest = largest_magnitude(tensor);
  return largest > 16 ? std::exp2(-std::ceil(std::log2(largest))) : 1;
}

void change_rows(Tensor& tensor, const std::function<RowChange(std::int64_t row)>& change) {
  if (largest_magnitude(tensor) == 0) {
    return;
  }
  const std::int64_t length = tensor.spec().dims.back();
  const std::int64_t rows = tensor.spec().size() / length;
  visit_dtype(tensor.spec().dtype, [&]<class T>(std::type_identity<T>) {
    T* const values = tensor.as<T>().data();
#pragma omp parallel for
    for (std::int64_t row = 0; row < rows; ++row) {
      const RowChange own = change(row);
      for (std::int64_t i = row * length; i < (row + 1) * length; ++i) {
        values[i] = static_cast<T>(static_cast<double>(values[i]) * own.gain + own.offset);
      }
    }
  });
}

}  // namespace opscope
