#pragma once

#include "kernels/cpu/dot_step.h"
#include "kernels/transformer_shapes.h"

namespace opscope::cpu {

/// y = x·wᵀ for weights in blocks, with x rounded to q8_0 blocks as ggml rounds it. The products
/// within a block are then of integers.
class RoundedLinear {
 public:
  /// For as many threads as OpenMP has now, and for the instruction set in use.
  RoundedLinear(const LinearShape& shape, DotStep step);

  std::int64_t packed_bytes() const;
  std::int64_t workspace_bytes() const;
  void pack(const void* w, void* packed) const;
  /// The second tensor is the packed weights.
  void run(const FloatTensors& tensors, void* workspace) const;

 private:
  LinearShape shape_;
  DotStep step_;
  std::int64_t strip_width_;
  int threads_;
};

}  // namespace opscope::cpu
