#pragma once

#include "kernels/cpu/row_functions.h"

namespace opscope::cpu {

/// Attention in tiles, with a running softmax. Its scratch does not grow with either length.
class Attention {
 public:
  /// For as many threads as OpenMP has now, and for the instruction set in use.
  explicit Attention(const AttentionShape& shape);

  std::int64_t workspace_bytes() const;
  void run(const FloatTensors& tensors, void* workspace) const;

 private:
  std::int64_t floats_of_a_thread() const;

  AttentionShape shape_;
  std::int64_t tile_rows_;
  std::int64_t tiles_;  ///< In all groups of heads.
  int threads_;
};

}  // namespace opscope::cpu
