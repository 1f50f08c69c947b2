#include "engine/backends/plugins/plug_in_outputs.h"

#include <algorithm>

namespace opscope {

void PlugInOutputs::forget_made() {
  made.resize(given.size());
  std::ranges::transform(given, made.begin(),
                         [](const PlugInTensor& one) { return one.memory().data; });
}

void PlugInOutputs::put_away() {
  Tensors copies;
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (const FencedMemory& memory = given[i].memory(); made[i] != memory.data) {
      if (copies.empty()) {
        copies = copy();
      }
      given[i].arena().write(memory.data, copies[i].data(), memory.bytes);
      made[i] = memory.data;
    }
  }
}

std::byte* PlugInOutputs::writable(std::size_t number) const {
  std::byte* const output = made[number];
  const auto holds_it = [&](const PlugInTensor& input) {
    const FencedMemory& memory = input.memory();
    return !std::less()(output, memory.data) && std::less()(output, memory.data + memory.bytes);
  };
  return std::ranges::any_of(inputs, holds_it) ? nullptr : output;
}

void PlugInOutputs::spoil(std::span<const std::uint8_t> bytes) const {
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (std::byte* const output = writable(i)) {
      given[i].arena().fill(output, bytes[i], given[i].memory().bytes);
    }
  }
}

Tensors PlugInOutputs::blank() const {
  Tensors copies;
  std::ranges::transform(given, std::back_inserter(copies),
                         [](const PlugInTensor& one) { return Tensor(one.own_spec()); });
  return copies;
}

void PlugInOutputs::read_into(Tensors& copies) const {
  for (std::size_t i = 0; i < made.size(); ++i) {
    given[i].arena().read(copies[i].data(), made[i], given[i].memory().bytes);
  }
}

Tensors PlugInOutputs::copy() const {
  Tensors copies = blank();
  read_into(copies);
  return copies;
}

}  // namespace opscope
