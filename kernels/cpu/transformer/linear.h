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
  std::int64_t choose_slab() const;
  std::int64_t x_floats() const;
  std::int64_t floats_of_a_thread() const;
  void run_slab(const LinearShape& slab, const FloatTensors& tensors, float* x) const;

  LinearShape shape_;
  Dtype dtype_;
  std::int64_t panel_width_;
  std::int64_t slab_;  ///< The rows of x that are widened to f32 at a time.
  int threads_;
};

}  // namespace opscope::cpu
