#pragma once

#include <dlpack/dlpack.h>

#include "engine/backends/plugins/arena.h"
#include "engine/model/problem.h"

namespace opscope {

/// One of a plug-in's tensors in its arena, with a pattern in the bands around it.
class PlugInTensor {
 public:
  /// `layout` binds only activations. Throws as Arena::allocate does.
  PlugInTensor(Arena& arena, const Problem& problem, TensorSpec spec, Layout layout,
               Arena::TightEnd tight);

  const TensorSpec& spec() const { return spec_; }
  /// As its memory holds it, where a 64-bit integer is two of 32 bits.
  TensorSpec own_spec() const;
  bool is_weight() const;
  Arena& arena() const { return *arena_; }
  const FencedMemory& memory() const { return memory_; }
  /// It points into this, and so is good until this moves.
  DLTensor described();

  // These two convert a host tensor between the canonical order and this one's.
  Tensor in_kernel_order(const Tensor& canonical) const;
  /// The copy is in shared memory.
  Tensor in_canonical_order(const Tensor& own) const;

  /// Throws std::runtime_error if a band has changed.
  void require_bands_intact() const;

 private:
  Arena* arena_;
  TensorSpec spec_;
  bool channels_last_;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
  FencedMemory memory_;
};

}  // namespace opscope
