#pragma once

#include "kernels/channel_shape.h"
#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/transformer_shapes.h"

// A transformer's operators, each in the file of its name. A linear may have several experts.
namespace opscope::cpu {

/// y = x·wᵀ, with sums in f32. Weights in blocks are widened exactly, and x is not rounded.
class Linear {
 public:
  /// For as many threads as OpenMP has now, and for the instruction set in use.
  Linear(const LinearShape& shape, Dtype dtype, Streams streams = best_streams());

  std::int64_t packed_bytes() const;
  std::int64_t workspace_bytes() const;
  void pack(const void* w, void* packed) const;
  /// The second tensor is the packed weights.
  void run(const FloatTensors& tensors, void* workspace) const;

 private:
  std::int64_t panels() const;  ///< Of one expert.
  std::int64_t choose_slab() const;
  std::int64_t x_floats() const;
  std::int64_t floats_of_a_thread() const;
  void run_slab(std::int64_t first, std::int64_t rows, const FloatTensors& tensors, float* x) const;

  LinearShape shape_;
  Dtype dtype_;
  Streams streams_;
  std::int64_t panel_width_;
  std::int64_t slab_;  ///< The rows of x that are widened to f32 at a time.
  int threads_;
};

/// y = x·wᵀ for weights in blocks, with x rounded to 8 bits in blocks as long, as ggml rounds it.
/// The products within a block are then of integers.
class RoundedLinear {
 public:
  /// For as many threads as OpenMP has now, and for the instruction set in use.
  RoundedLinear(const LinearShape& shape, DotStep step, Streams streams = best_streams());

  std::int64_t packed_bytes() const;
  std::int64_t workspace_bytes() const;
  void pack(const void* w, void* packed) const;
  /// The second tensor is the packed weights.
  void run(const FloatTensors& tensors, void* workspace) const;

 private:
  LinearShape shape_;
  DotStep step_;
  Streams streams_;
  std::int64_t strips_;  ///< Of one expert.
  int threads_;
};

struct QueryRows;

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

/// The gradients for q, k and v. A thread takes a whole group of heads, a tile of its keys at a
/// time.
class AttentionGradient {
 public:
  /// For as many threads as OpenMP has now, and for the instruction set in use.
  explicit AttentionGradient(const AttentionShape& shape);

  std::int64_t workspace_bytes() const;
  void run(const GradientTensors& tensors, void* workspace) const;

 private:
  AttentionShape shape_;
  std::int64_t floats_of_a_thread_;
  int threads_;
};

/// The gradients of a norm or of an activation.
class RowGradient {
 public:
  /// For as many threads as OpenMP has now.
  RowGradient(const RowShape& shape, Dtype dtype);

  std::int64_t workspace_bytes() const;
  void run(const GradientTensors& tensors, void* workspace) const;

 private:
  RowShape shape_;
  int threads_;
};

void rope(const RopeShape& shape, const FloatTensors& tensors);
void row_function(const RowShape& shape, const FloatTensors& tensors);
void channel_function(const ChannelShape& shape, Dtype dtype, const void* x,
                      const ChannelVectors<void>& vectors, void* y);

}  // namespace opscope::cpu
