#pragma once

#include <optional>

#include "kernels/cuda/convolution/matrix_view.h"
#include "kernels/dtype.h"

// The tensor-core products read channels-last operands whose channels fill runs of 16 bytes. Any
// other operand is first packed into the workspace, at every launch.
namespace opscope::cuda::mma {

inline constexpr std::int64_t run_bytes = 16;

constexpr std::int64_t runs_for(std::int64_t elements, Dtype dtype) {
  return divide_up(elements * size_of(dtype), run_bytes);
}

/// Hands out the parts of a plan's workspace, and notes whether the plan fits its limits.
class Budget {
 public:
  explicit Budget(std::int64_t workspace_limit) : limit_(workspace_limit) {}

  /// Returns where the part starts.
  std::int64_t reserve(std::int64_t bytes);
  MatrixView view(const TensorOrder& order, const Walks& walks, bool images_inside = false);
  void require(bool condition) { fits_ = fits_ && condition; }

  std::int64_t bytes() const { return bytes_; }
  std::int64_t bytes_left() const { return limit_ - bytes_; }
  bool fits() const { return fits_; }

 private:
  std::int64_t limit_;
  std::int64_t bytes_ = 0;
  bool fits_ = true;
};

inline void* part_of(void* workspace, std::int64_t start) {
  return static_cast<std::byte*>(workspace) + start;
}

/// A tensor as a product reads it. The rows of `walks` become its pixels, and the columns join its
/// channels. Only a tensor that has to be packed may have columns.
class Operand {
 public:
  Operand(Budget& budget, Dtype dtype, const TensorOrder& given, const Walks& walks);

  /// With runs for channels.
  const TensorOrder& order() const { return order_; }
  /// Returns `data`, or its packed copy.
  const void* prepare(const Queue& queue, const void* data, void* workspace) const;

 private:
  Dtype dtype_;
  MatrixView view_;
  TensorOrder order_;
  std::optional<std::int64_t> start_;
};

}  // namespace opscope::cuda::mma
