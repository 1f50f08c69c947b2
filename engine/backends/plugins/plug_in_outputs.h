#pragma once

#include <span>

#include "engine/backends/plugins/plug_in_tensor.h"

namespace opscope {

/// A plug-in's outputs, and where its last launch has left each: in the tensor that it was given,
/// or in one of its own that is laid out alike.
struct PlugInOutputs {
  std::vector<PlugInTensor> given;
  std::vector<std::byte*> made;
  std::span<const PlugInTensor> inputs;

  /// Takes each to be in the tensor that was given.
  void forget_made();
  /// Copies each into that tensor, before the plug-in frees its own.
  void put_away();
  /// Null if a function has returned one of its inputs, which is not ours to spoil.
  std::byte* writable(std::size_t number) const;
  /// Fills each with its byte.
  void spoil(std::span<const std::uint8_t> bytes) const;

  // These are on the host, and in the kernel's order.
  Tensors blank() const;
  void read_into(Tensors& copies) const;
  Tensors copy() const;
};

}  // namespace opscope
