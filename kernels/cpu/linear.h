#pragma once

#include "kernels/transformer_shapes.h"

namespace opscope::cpu {

/// y = x·wᵀ, with sums in f32. Weights in blocks are widened exactly, and x is not rounded.
class Linear {
 public:
  /// For as many threads as OpenMP has now, and for the instruction set in use.
  Linear(const LinearShape& shape, Dtype dtype);

  std::int64_t packed_bytes() const;
  std::int64_t workspace_bytes() const;
  void pack(const void* w, void* packed) const;
  /// The second tensor is the packed weights.
  void run(const FloatTensors& tensors, void* workspace) const;

 private:
  std::int64_t panels() const;
  std::int64_t x_floats() const;
  std::int64_t floats_of_a_thread() const;

  LinearShape shape_;
  Dtype dtype_;
  std::int64_t panel_width_;
  int threads_;
};

}  // namespace opscope::cpu
