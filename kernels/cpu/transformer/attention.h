#pragma once

#include "kernels/cpu/transformer/attention_tiles.h"

namespace opscope::cpu {

/// Attention in tiles, with a running softmax. Its scratch does not grow with either length.
class Attention {
 public:
  /// For as many threads as OpenMP has now, and for the instruction set in use.
  explicit Attention(const AttentionShape& shape);

  std::int64_t workspace_bytes() const;
  void run(const FloatTensors& tensors, void* workspace) const;

 private:
  std::int64_t choose_shares() const;
  int choose_threads() const;
  std::int64_t floats_of_a_thread() const;
  QueryRows rows_of(std::int64_t tile) const;

  AttentionShape shape_;
  bool decodes_;  ///< Whether the rows of a group are too few to fill a prefill tile's lanes.
  std::int64_t tile_rows_;
  std::int64_t tiles_;   ///< In all groups of heads.
  std::int64_t shares_;  ///< Of a tile's keys, where the tiles alone would leave threads idle.
  int threads_;
};

}  // namespace opscope::cpu
