#pragma once

#include <functional>

#include "engine/base/errors.h"
#include "engine/model/operator.h"
#include "engine/ops/tolerance.h"

namespace opscope {

/// An operator whose reference works out a row of the output at a time. Beyond the usual sample,
/// its check compares whole rows.
class RowCheckedOperator : public Operator {
 public:
  explicit RowCheckedOperator(OperatorTraits traits) : Operator(std::move(traits)) {
    stays_in_floats = true;
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override;
  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics, std::span<const std::int64_t> indices,
                                 std::size_t output) const override;
  Projection project(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                     const Tensor& output) const override;

 protected:
  /// The output's last row may be shorter.
  virtual std::int64_t row_length(const Problem& problem, std::size_t output) const = 0;
  /// Fills `answers` for a row of the output. It is called from several threads.
  using RowReference = std::function<void(std::int64_t row, std::span<Expected> answers)>;
  virtual RowReference reference(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics, std::size_t output) const = 0;
  /// One row of each this many is compared. Which one moves on from each such group to the next.
  virtual std::int64_t rows_to_a_checked_one(const Problem& problem) const;
};

inline constexpr std::int64_t longest_head = 4096;

/// What three roundings to `dtype` may do to a number of this size, flushing to zero included.
double narrowing_tolerance(Dtype dtype, double size);

/// Converts `values.size()` elements from `start` on.
void read_values(const Tensor& tensor, std::int64_t start, std::span<double> values);

/// The power of two that brings a fill of large integers into [-1, 1]. 1 for any other.
double shrinking_factor(const Tensor& tensor);

struct RowChange {
  double gain = 1;
  double offset = 0;
};

/// Scales and shifts each row of a tensor's last axis. A tensor of zeros stays as it is.
void change_rows(Tensor& tensor, const std::function<RowChange(std::int64_t row)>& change);

}  // namespace opscope
